//! Which notifier has a channel. One holds it at a time, and only that one may store its state.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Limits;
use crate::form::clipped;
use crate::model::{Error, HoldChannelsRequest, HoldChannelsResponse, NoticeChannel, Reason, Result, Time};

/// How long a lease lasts.
pub const LEASE: Duration = Duration::from_secs(12);
/// The most channels of one ledger.
pub const MOST_CHANNELS: usize = 100;
/// The most bytes in a channel's state.
pub const STATE_BYTES: usize = 2 << 20;

const FAULT_CHARS: usize = 500;

/// A ledger's channels, by name.
pub type Channels = BTreeMap<String, NoticeChannel>;

/// A change to them.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum ChannelChange {
    /// Takes, renews or ends a lease.
    Hold(HoldChannelsRequest),
    /// Forgets the channel of this name.
    Forget(String),
}

impl ChannelChange {
    /// The channels that it concerns.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Hold(request) => request.channels.iter().map(|channel| channel.name.as_str()).collect(),
            Self::Forget(name) => vec![name],
        }
    }

    /// Whether its reply has the stored states. If not, [`ChannelChange::apply`] can do without them.
    pub const fn reads_states(&self) -> bool {
        matches!(self, Self::Hold(HoldChannelsRequest { renew: false, .. }))
    }

    /// Checks all that needs no stored channel.
    pub fn check(&self, limits: &Limits) -> Result<()> {
        self.names().into_iter().try_for_each(|name| limits.check_name("channel", name))?;
        let Self::Hold(request) = self else { return Ok(()) };
        limits.check_name("holder", &request.holder)?;
        if request.channels.len() > MOST_CHANNELS {
            return Err(too_many());
        }
        if request.channels.iter().flat_map(|channel| &channel.state).any(|state| state.len() > STATE_BYTES) {
            let fault = format!("has more than the limit of {STATE_BYTES} bytes");
            return Err(Error::field(Reason::TooLarge, "state", fault));
        }
        Ok(())
    }

    /// Makes the change whole, or not at all.
    pub fn apply(self, channels: &mut Channels, now: Time) -> Result<HoldChannelsResponse> {
        match self {
            Self::Hold(request) => hold(request, channels, now),
            Self::Forget(name) => forget(&name, channels, now).map(|()| HoldChannelsResponse::default()),
        }
    }
}

impl NoticeChannel {
    /// Whether a notifier has it. A lease that ends far ahead is of a clock that has since gone back.
    pub fn is_held(&self, now: Time) -> bool {
        self.held_until.is_some_and(|end| now < end && end <= lease_end(lease_end(now)))
    }

    /// All of it but its state.
    #[must_use]
    pub fn without_state(&self) -> Self {
        let (name, holder, fault) = (self.name.clone(), self.holder.clone(), self.fault.clone());
        Self { name, holder, fault, state: None, ..*self }
    }
}

fn hold(request: HoldChannelsRequest, channels: &mut Channels, now: Time) -> Result<HoldChannelsResponse> {
    let HoldChannelsRequest { holder, channels: wanted, renew, release, .. } = request;
    let stored = || wanted.iter().map(|channel| channels.get(&channel.name));
    let is_free = |channel: Option<&NoticeChannel>| match channel {
        Some(channel) => channel.holder == holder || !renew && !channel.is_held(now),
        None => !renew,
    };
    if !stored().all(is_free) {
        let channels = stored().flatten().map(NoticeChannel::without_state).collect();
        return Ok(HoldChannelsResponse { held: false, channels, ..Default::default() });
    }
    if channels.len() + stored().filter(Option::is_none).count() > MOST_CHANNELS {
        return Err(too_many());
    }
    let mut response = HoldChannelsResponse { held: true, ..Default::default() };
    for given in wanted {
        let name = given.name.clone();
        let channel = channels.entry(name.clone()).or_insert(NoticeChannel { name, ..Default::default() });
        if renew && given.state.is_some() {
            let fault = given.fault.as_deref().map(|fault| clipped(fault, FAULT_CHARS).into_owned());
            *channel = NoticeChannel { fault, ..given };
        }
        channel.holder.clone_from(&holder);
        channel.held_until = (!release).then(|| lease_end(now));
        response.channels.push(if renew { channel.without_state() } else { channel.clone() });
    }
    Ok(response)
}

fn forget(name: &str, channels: &mut Channels, now: Time) -> Result<()> {
    if channels.get(name).is_some_and(|channel| channel.is_held(now)) {
        let message = format!("a notifier holds the channel {name:?}; take it out of that one's file first");
        return Err(Error::new(Reason::InvalidRequest, message));
    }
    let unknown = || Error::new(Reason::NotFound, format!("there is no channel {name:?}"));
    channels.remove(name).map(drop).ok_or_else(unknown)
}

fn lease_end(from: Time) -> Time {
    from.plus_millis(LEASE.as_secs() * 1_000)
}

fn too_many() -> Error {
    let fault = format!("a ledger has at most {MOST_CHANNELS}; forget those that are no longer used");
    Error::field(Reason::TooLarge, "channels", fault)
}
