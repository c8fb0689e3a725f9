//! A module for each page.

pub mod audit;
pub mod command_line;
pub mod inbox;
pub mod lost;
pub mod part;
pub mod parts;
pub mod policy;
pub mod provider;
mod search;
pub mod session;
pub mod sessions;
pub mod sign_in;
pub mod stats;
pub mod tokens;

use interlog_core::model::{Part, Result, SessionInfo};

use crate::viewer::Viewer;
use crate::widgets::{Card, Why};

/// A part as it stands, with its session.
pub struct Current {
    pub info: SessionInfo,
    pub part: Part,
    why: Option<Why>,
}

impl Current {
    /// The session is read first, so that the person has seen all that happened up to its seq.
    pub async fn read(viewer: &Viewer, session: &str, part: u64) -> Result<Self> {
        let info = viewer.info(session).await?;
        Ok(Self { info, part: viewer.part(session, part).await?, why: None })
    }

    /// Also reads what led to it, if it waits.
    pub async fn explained(viewer: &Viewer, session: &str, part: u64) -> Result<Self> {
        let mut current = Self::read(viewer, session, part).await?;
        if current.part.is_waiting() {
            current.why = Some(Why::read(viewer, &current.part, current.info.last_seq).await?);
        }
        Ok(current)
    }

    /// Its card, for a page that is not its session's.
    pub fn card(&self, viewer: &Viewer) -> Card<'_> {
        let card = Card::new(&self.part, (&self.info).into(), viewer);
        Card { origin: Some(&self.info), why: self.why.as_ref(), is_open: true, ..card }
    }
}
