//! The server's tools: their schemas, for a person's edits, and the meta tools that join them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use interlog_core::model::Json;
use tokio::time::timeout;

use super::{Proxy, Sent, matches, output_schema};
use crate::mcp::job::{Halt, Job};
use crate::mcp::ledger::META_TOOLS;
use crate::mcp::tools;
use crate::mcp::wire::{Message, Object, json, method};

/// After this long a held call does without its schema.
const LISTING_TIME: Duration = Duration::from_secs(10);

/// What the server has listed.
#[derive(Default)]
pub struct Catalog {
    schemas: HashMap<String, Option<Json>>,
    /// The tools whose `outputSchema` the host was given with no room for a note.
    cramped: HashSet<String>,
    is_whole: bool,
    /// The bridge has asked for the list as it stands, for the sake of the policy.
    was_sought: bool,
    has_checked_globs: bool,
}

impl Catalog {
    pub fn has(&self, tool: &str) -> bool {
        self.schemas.contains_key(tool)
    }

    pub fn has_room(&self, tool: &str) -> bool {
        !self.cramped.contains(tool)
    }

    pub fn outdate(&mut self) {
        (self.is_whole, self.was_sought) = (false, false);
    }

    /// Takes in one page of the list. Returns the cursor of the next.
    fn learn(&mut self, request: &Message, page: &Object) -> Option<Json> {
        if request.params.get("cursor").is_none() {
            self.schemas.clear();
        }
        for tool in page.read::<Vec<Object>>("tools").unwrap_or_default() {
            self.schemas.extend(tool.text("name").map(|name| (name, tool.get("inputSchema").cloned())));
        }
        let next = page.get("nextCursor").cloned();
        self.is_whole = next.is_none();
        next
    }
}

impl Proxy {
    /// The server's page of tools, with the meta tools after the last. The server's own names win.
    pub(super) async fn list_tools(&self, job: &Arc<Job>, sent: Sent) -> Result<Message, Halt> {
        let (request, response) = (job.request(), self.pass_on(job, sent).await?);
        let page = response.result();
        let Some(mut listed) = page.read::<Vec<Json>>("tools") else { return Ok(response) };
        let servers_own = listed.len();
        let is_last = self.catalog.lock().learn(&request, &page).is_none();
        if is_last {
            self.check_globs();
        }
        if is_last && self.bridge.ledger.has_meta_tools {
            let offered = self.bridge.ledger.tools().await.unwrap_or_default();
            let is_added = |name: &str| META_TOOLS.contains(&name) && !self.catalog.lock().has(name);
            listed.extend(offered.iter().filter(|tool| is_added(&tool.name)).map(tools::definition));
        }
        for tool in listed.iter_mut().take(servers_own) {
            if let Some(roomy) = self.with_room_for_notes(tool).await {
                *tool = roomy;
            }
        }
        Ok(response.edit_result(|result| result.with("tools", &listed)))
    }

    /// None unless the tool may be held and has an `outputSchema`.
    async fn with_room_for_notes(&self, tool: &Json) -> Option<Json> {
        let tool = Object::of(tool)?;
        let (name, schema) = (tool.text("name")?, tool.get("outputSchema")?);
        if !self.is_gated(&name) && !self.bridge.ledger.expects_policy().await {
            self.catalog.lock().cramped.insert(name);
            return None;
        }
        self.catalog.lock().cramped.remove(&name);
        let schema = output_schema::with_room(schema);
        Some(json(&tool.with_optional("outputSchema", schema.as_ref())))
    }

    /// A misspelt glob gates nothing, and nobody would notice until it mattered.
    fn check_globs(&self) {
        let mut catalog = self.catalog.lock();
        if std::mem::replace(&mut catalog.has_checked_globs, true) {
            return;
        }
        for glob in self.confirm.iter().filter(|glob| !catalog.schemas.keys().any(|tool| matches(glob, tool)))
        {
            (self.bridge.note)(&format!("--confirm {:?} matches none of the server's tools.", glob.as_str()));
        }
    }

    /// The `inputSchema` of the tool that a request calls. A host need not have listed the tools first.
    pub(super) async fn input_schema(&self, call: &Message) -> Option<Json> {
        let name = call.params.text("name")?;
        let is_known = |catalog: &Catalog| catalog.is_whole && catalog.has(&name);
        if !is_known(&self.catalog.lock()) {
            let _ = timeout(LISTING_TIME, self.read_catalog(call)).await;
        }
        self.catalog.lock().schemas.get(&name)?.clone()
    }

    /// The same for a call that only the policy may hold. Most are not held, so the server is asked only once.
    pub(super) async fn listed_schema(&self, call: &Message) -> Option<Json> {
        let was_sought = std::mem::replace(&mut self.catalog.lock().was_sought, true);
        if !was_sought && !self.catalog.lock().is_whole {
            let _ = timeout(LISTING_TIME, self.read_catalog(call)).await;
        }
        self.catalog.lock().schemas.get(&call.params.text("name")?)?.clone()
    }

    async fn read_catalog(&self, call: &Message) -> Option<()> {
        let mut params = call.revision_params();
        loop {
            let request = Message::request(method::LIST_TOOLS, &params);
            let response = self.server.request(&request, None).await.response().await.ok()?;
            let page = Some(response.result()).filter(|page| page.has("tools"))?;
            params = params.with("cursor", &self.catalog.lock().learn(&request, &page)?);
        }
    }
}
