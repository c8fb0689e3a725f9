//! A module for each page.

pub mod audit;
pub mod command_line;
pub mod inbox;
pub mod part;
pub mod policy;
pub mod provider;
mod search;
pub mod session;
pub mod sessions;
pub mod sign_in;
pub mod stats;
pub mod tokens;

use interlog_core::model::{ListSessionsRequest, Part, Result, SessionInfo, WaitPartRequest};

use crate::viewer::Viewer;
use crate::widgets::Card;

/// A part as it stands, with its session.
pub struct Current {
    pub info: SessionInfo,
    pub part: Part,
}

impl Current {
    /// The session is read first, so that the person has seen all that happened up to its seq.
    pub async fn read(viewer: &Viewer, session: &str, part: u64) -> Result<Self> {
        let info = read_info(viewer, session).await?;
        Ok(Self { info, part: read_part(viewer, session, part).await? })
    }

    pub fn card(&self, viewer: &Viewer) -> Card<'_> {
        Card { origin: Some(&self.info), ..Card::new(&self.part, (&self.info).into(), viewer) }
    }
}

/// A part as it stands.
async fn read_part(viewer: &Viewer, session: &str, part: u64) -> Result<Part> {
    let request = WaitPartRequest { session: session.to_owned(), part, wait_ms: 0, ..Default::default() };
    viewer.engine.wait_part(&viewer.caller, request).await
}

/// A session's title, parent and length; blank if it is gone. By name, a session comes first among those that it
/// is a prefix of.
async fn read_info(viewer: &Viewer, session: &str) -> Result<SessionInfo> {
    let request =
        ListSessionsRequest { session_prefix: session.to_owned(), limit: Some(1), ..Default::default() };
    let listed = viewer.engine.list_sessions(&viewer.caller, request).await?;
    let found = listed.sessions.into_iter().find(|info| info.session == session);
    Ok(found.unwrap_or_else(|| SessionInfo { session: session.to_owned(), ..SessionInfo::default() }))
}

/// How many items to ask for: `wanted`, unless the ledger's limit is lower.
pub fn page_limit(viewer: &Viewer, wanted: usize) -> Option<u32> {
    wanted.min(viewer.engine.limits().page_items).try_into().ok()
}
