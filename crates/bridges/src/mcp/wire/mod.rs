//! JSON-RPC on lines, kept as text.
//!
//! rmcp's router parses each message into its own types, which drops unknown fields and rounds big
//! numbers. A proxy must do neither, so only the messages that the bridge writes itself use those types.

mod message;
mod object;
mod outbox;
mod screen;

pub use message::{Id, Message, arguments, batch_items};
pub use object::{Object, fingerprint, json};
pub use outbox::Outbox;
pub use screen::screen;

/// The longest line that either peer may write.
pub const LINE_BYTES: usize = 256 << 20;

/// The methods that the bridge concerns itself with.
pub mod method {
    use rmcp::model::{self, ConstString};

    pub const INITIALIZE: &str = model::InitializeResultMethod::VALUE;
    pub const DISCOVER: &str = model::DiscoverRequestMethod::VALUE;
    pub const PING: &str = model::PingRequestMethod::VALUE;
    pub const LIST_TOOLS: &str = model::ListToolsRequestMethod::VALUE;
    pub const CALL_TOOL: &str = model::CallToolRequestMethod::VALUE;
    pub const GET_PROMPT: &str = model::GetPromptRequestMethod::VALUE;
    pub const READ_RESOURCE: &str = model::ReadResourceRequestMethod::VALUE;
    pub const ELICIT: &str = model::ElicitationCreateRequestMethod::VALUE;
    pub const CANCELLED: &str = model::CancelledNotificationMethod::VALUE;
    pub const PROGRESS: &str = model::ProgressNotificationMethod::VALUE;
    pub const GET_TASK: &str = "tasks/get";
    pub const TASK_RESULT: &str = "tasks/result";
    pub const CANCEL_TASK: &str = "tasks/cancel";
    pub const TASK_STATUS: &str = "notifications/tasks";
    pub const TOOLS_CHANGED: &str = model::ToolListChangedNotificationMethod::VALUE;
}

/// Keys of `_meta`.
pub mod meta {
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
    pub const PROGRESS_TOKEN: &str = "progressToken";
    /// Marks a cancellation that only says that the host's connection has broken. It reaches no server.
    /// The bridge sends it back when it has no more work under way for that request.
    pub const DISCONNECTED: &str = "interlog/disconnected";
}
