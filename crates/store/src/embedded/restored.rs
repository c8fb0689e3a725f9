//! The sessions that may have gone further than the log shows. That cannot be derived, so it has a file of its own.

use std::time::SystemTime;

use interlog_core::Restored;
use serde::{Deserialize, Serialize};

use super::folder::{Folder, JsonFile};
use super::index::Index;
use super::index::keys::HOLDING;
use crate::backend::Restoration;
use crate::error::StoreResult;

const FILE: &str = "restored.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Doubts {
    pub restoration: Restoration,
    /// The position of the last hole of unknown sessions that has been taken into account.
    pub hole: Option<u64>,
    /// The log has just been restored, and its sessions are yet to be listed here.
    pub is_due: bool,
}

impl JsonFile for Doubts {}

impl Doubts {
    pub fn load(data: &Folder) -> StoreResult<Self> {
        data.read_dispensable(FILE, "forgets which waiting calls may have run before the last restore")
    }

    pub fn save(&self, data: &Folder) -> StoreResult<()> {
        data.write_json(FILE, self)
    }

    /// With each session that holds a part, and whose next events a restore or a hole may have taken.
    pub fn completed(&self, index: &Index) -> StoreResult<Self> {
        let hole = index.memory().doubtful_until;
        let until = if self.is_due { Some(u64::MAX) } else { hole };
        let (Restoration { time, mut sessions }, now) = (self.restoration.clone(), SystemTime::now().into());
        let time = if self.is_due || hole > self.hole { Some(now) } else { time };
        if let Some(until) = until {
            index.each_record(HOLDING, |record| {
                let (session, last_seq) = (&record.summary.session, record.summary.last_seq);
                if record.position <= until
                    && sessions.get(session).is_none_or(|known| known.last_seq < last_seq)
                {
                    let had_approvals = record.summary.held.values().any(|held| !held.waiting);
                    sessions.insert(session.clone(), Restored::new(last_seq, now, had_approvals));
                }
                Ok(())
            })?;
        }
        Ok(Self { restoration: Restoration { time, sessions }, hole, is_due: false })
    }
}
