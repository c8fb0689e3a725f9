//! What notifiers keep in the ledger. Leases end with the process, so a renewal writes nothing.

use interlog_core::leases::{ChannelChange, Channels};
use interlog_core::model::{NoticeChannel, Time};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::folder::{Folder, JsonFile};
use crate::backend::ChannelsEdited;
use crate::error::StoreResult;

const FILE: &str = "channels.json";

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Stored {
    channels: Vec<NoticeChannel>,
}

impl JsonFile for Stored {}

/// Read on first use, so that a damaged file stops only the notices.
#[derive(Default)]
pub(super) struct ChannelFile(Mutex<Option<Channels>>);

impl ChannelFile {
    pub fn list(&self, data: &Folder) -> StoreResult<Vec<NoticeChannel>> {
        Ok(loaded(&mut self.0.lock(), data)?.values().map(NoticeChannel::without_state).collect())
    }

    pub fn edit(&self, data: &Folder, change: ChannelChange, now: Time) -> StoreResult<ChannelsEdited> {
        let mut kept = self.0.lock();
        let channels = loaded(&mut kept, data)?;
        let mut changed = channels.clone();
        let outcome = change.apply(&mut changed, now);
        let stored = Stored::of(&changed);
        if stored != Stored::of(channels) {
            data.write_json(FILE, &stored)?;
        }
        *channels = changed;
        Ok(outcome)
    }
}

impl Stored {
    fn of(channels: &Channels) -> Self {
        let unheld = |channel: &NoticeChannel| NoticeChannel { held_until: None, ..channel.clone() };
        Self { channels: channels.values().map(unheld).collect() }
    }
}

fn loaded<'a>(kept: &'a mut Option<Channels>, data: &Folder) -> StoreResult<&'a mut Channels> {
    if let Some(channels) = kept {
        return Ok(channels);
    }
    let stored: Stored = data.read_dispensable(FILE, "starts each channel anew, with what waits then")?;
    Ok(kept.insert(stored.channels.into_iter().map(|channel| (channel.name.clone(), channel)).collect()))
}
