//! What a button carries: enough for any notifier to act on it, in the 64 bytes that Telegram allows.

use std::fmt;

use interlog_core::model::Part;

use crate::fingerprint;

/// It comes back from a person's device, so it proves nothing.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Handle {
    pub act: Act,
    pub seen_seq: u64,
    /// From [`key_of`].
    pub key: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Act {
    Approve,
    /// Approve with the option at this index.
    Allow(usize),
    Reject,
    /// Reject with a typed reason.
    Explain,
    /// Answer with the choice at this index.
    Choose(usize),
    /// Answer with typed text.
    Write,
}

/// Names a part. It includes the time, since a restore can give a part's number to another.
pub(crate) fn key_of(part: &Part) -> String {
    fingerprint((&part.session, part.part, part.opened_at))
}

impl Handle {
    pub fn parse(text: &str) -> Option<Self> {
        let [act, seen_seq, key] = Vec::from_iter(text.split('.')).try_into().ok()?;
        let act = match act.split_once('-') {
            Some(("allow", index)) => Act::Allow(index.parse().ok()?),
            Some(("choose", index)) => Act::Choose(index.parse().ok()?),
            _ => [Act::Approve, Act::Reject, Act::Explain, Act::Write]
                .into_iter()
                .find(|it| it.to_string() == act)?,
        };
        Some(Self { act, seen_seq: seen_seq.parse().ok()?, key: key.to_owned() })
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.act, self.seen_seq, self.key)
    }
}

impl fmt::Display for Act {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Approve => f.write_str("approve"),
            Self::Allow(index) => write!(f, "allow-{index}"),
            Self::Reject => f.write_str("reject"),
            Self::Explain => f.write_str("explain"),
            Self::Choose(index) => write!(f, "choose-{index}"),
            Self::Write => f.write_str("write"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_handle_fits_and_comes_back() {
        let key = key_of(&Part { session: "s".repeat(256), ..Part::default() });
        for act in [Act::Approve, Act::Allow(99), Act::Reject, Act::Explain, Act::Choose(99), Act::Write] {
            let handle = Handle { act, seen_seq: u64::MAX, key: key.clone() };
            assert!(handle.to_string().len() <= 64);
            assert_eq!(Handle::parse(&handle.to_string()), Some(handle));
        }
        assert!(
            ["", "approve", "approve.x.k", "allow.1.k", "a.1.k.k"]
                .iter()
                .all(|it| Handle::parse(it).is_none())
        );
    }
}
