//! Reading the server's stdout, where many servers also leave banners and logs.

use std::sync::Arc;

use futures_util::StreamExt;
use tokio::process::ChildStdout;

use super::Proxy;
use crate::lines;
use crate::mcp::wire::{LINE_BYTES, Message, batch_items};

impl Proxy {
    /// Reads the server's output to its end. What is no message is logged and dropped.
    pub(super) async fn relay(self: &Arc<Self>, stdout: ChildStdout) {
        let dropped =
            |what: &str| (self.bridge.note)(&format!("Dropped a line of the server's stdout that {what}"));
        let mut lines = lines::read(stdout, LINE_BYTES);
        while let Some(line) = lines.next().await {
            let Ok(line) = line.inspect_err(|fault| dropped(&format!("{fault}."))) else { continue };
            let items = batch_items(&line).filter(|items| !items.is_empty()).unwrap_or_else(|| vec![&line]);
            let messages: Vec<_> = items
                .iter()
                .filter_map(|item| Message::parse(item).ok().filter(Message::is_json_rpc))
                .collect();
            if messages.len() < items.len() {
                dropped(&format!("is not JSON-RPC: {}", lines::excerpt(line.trim())));
            }
            for message in messages {
                self.on_server_message(message).await;
            }
        }
    }
}
