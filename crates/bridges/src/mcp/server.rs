//! The bridge as a server of its own, for hosts with the `initialize` handshake and for those without.

use std::sync::Arc;

use rmcp::model::{
    CacheScope, DiscoverResult, ErrorCode, ErrorData, Implementation, InitializeResult, ProtocolVersion,
    ServerCapabilities, ToolsCapability,
};

use super::bridge::Bridge;
use super::job::{Halt, Job, Repeats};
use super::wire::{Message, Object, meta, method};
use super::{SERVER_NAME, tools};

/// Named here rather than taken from rmcp, whose next release may know one that this code does not.
pub const REVISIONS: [ProtocolVersion; 5] = [
    ProtocolVersion::V_2026_07_28,
    ProtocolVersion::V_2025_11_25,
    ProtocolVersion::V_2025_06_18,
    ProtocolVersion::V_2025_03_26,
    ProtocolVersion::V_2024_11_05,
];
const INSTRUCTIONS: &str = "These tools reach a person who may be elsewhere and may take a while. If a question \
                            times out, call the tool again with the same arguments: the person is not asked twice.";

/// Answers one message of the host's.
pub async fn handle(bridge: &Arc<Bridge>, request: Message) {
    if !request.is_request() {
        return;
    }
    if let Err(error) = check_revision(&request) {
        return bridge.host.send(&request.refuse(&error)).await;
    }
    let response = match request.method.as_deref().unwrap_or_default() {
        method::CALL_TOOL => return tools::call(bridge, request).await,
        method::LIST_TOOLS => {
            return bridge.start(request, Repeats::WhileStalled, |job| list_tools(bridge.clone(), job));
        }
        method::INITIALIZE => request.respond(&description().with_protocol_version(negotiate(&request))),
        method::DISCOVER => {
            request.respond(&DiscoverResult::from_server_info(REVISIONS.into(), description()))
        }
        method::PING => request.respond(&Object::new()),
        other => {
            let message = format!("this server has only tools, and no method {other:?}");
            request.refuse(&ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None))
        }
    };
    bridge.host.send(&response).await;
}

fn check_revision(request: &Message) -> Result<(), ErrorData> {
    let Some(revision) = request.meta().read::<ProtocolVersion>(meta::PROTOCOL_VERSION) else {
        return Ok(());
    };
    if !REVISIONS.contains(&revision) {
        return Err(ErrorData::unsupported_protocol_version(revision, &REVISIONS));
    }
    if !request.meta().has(meta::CLIENT_CAPABILITIES) {
        return Err(ErrorData::invalid_params(format!("`_meta` lacks {}", meta::CLIENT_CAPABILITIES), None));
    }
    Ok(())
}

fn negotiate(request: &Message) -> ProtocolVersion {
    let wanted = request.params.read::<ProtocolVersion>("protocolVersion");
    wanted
        .filter(|wanted| REVISIONS.contains(wanted) && wanted.has_initialize())
        .unwrap_or(ProtocolVersion::V_2025_11_25)
}

fn description() -> InitializeResult {
    let mut capabilities = ServerCapabilities::default();
    capabilities.tools = Some(ToolsCapability::default());
    InitializeResult::new(capabilities)
        .with_server_info(Implementation::new(SERVER_NAME, env!("CARGO_PKG_VERSION")))
        .with_instructions(INSTRUCTIONS)
}

async fn list_tools(bridge: Arc<Bridge>, job: Arc<Job>) -> Result<Message, Halt> {
    let definitions: Vec<_> = bridge.ledger.tools().await?.iter().map(tools::definition).collect();
    let (request, mut result) = (job.request(), Object::new().with("tools", &definitions));
    if request.revision().is_some() {
        // The list follows the session's mode, which may change at any time.
        result = result.with("ttlMs", &0).with("cacheScope", &CacheScope::Private);
    }
    Ok(request.respond(&result))
}
