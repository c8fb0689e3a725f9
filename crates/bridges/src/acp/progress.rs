//! What the updates of a running call say, as progress. An update replaces a call's content, and the ledger's
//! partial output only grows, so only what is new is sent.

use interlog_core::Limits;
use interlog_core::model::ToolProgress;

use super::facts::Facts;

/// What one call has yet to report, and what it has reported.
#[derive(Default)]
pub(super) struct Progress {
    title: Option<String>,
    /// The text of its content, as it last was.
    content: String,
    unsent: String,
    /// The output so far stops within a line.
    is_mid_line: bool,
    output_bytes: usize,
}

impl Progress {
    /// Takes in an update to a call that is known so far as `known`.
    pub fn note(&mut self, update: &Facts, known: &Facts) {
        if let Some(title) = update.title().filter(|title| known.title().is_some_and(|known| known != *title))
        {
            self.title = Some(title.to_owned());
        }
        let Some(content) = update.content_text() else { return };
        let content = unfenced(&content);
        let (gap, new) = match content.strip_prefix(&self.content) {
            Some(more) => ("", more),
            None => (if self.is_mid_line { "\n" } else { "" }, content),
        };
        for text in [gap, new].into_iter().filter(|text| !text.is_empty()) {
            let room = Limits::PARTIAL_OUTPUT_BYTES.saturating_sub(self.output_bytes);
            self.unsent.push_str(text.split_at(text.floor_char_boundary(room)).0);
            (self.output_bytes, self.is_mid_line) = (self.output_bytes + text.len(), !text.ends_with('\n'));
        }
        content.clone_into(&mut self.content);
    }

    /// The next report, if there is news. It names no call yet.
    pub fn take(&mut self) -> Option<ToolProgress> {
        let (message, output) =
            (self.title.take(), Some(std::mem::take(&mut self.unsent)).filter(|it| !it.is_empty()));
        (message.is_some() || output.is_some()).then(|| ToolProgress {
            message,
            output,
            ..ToolProgress::default()
        })
    }
}

/// Agents wrap a command's output in a Markdown fence, whose end moves with each update.
fn unfenced(text: &str) -> &str {
    let inner = || text.strip_prefix("```")?.split_once('\n')?.1.trim_end_matches('\n').strip_suffix("\n```");
    inner().unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outputs(contents: &[&str]) -> Vec<Option<String>> {
        let mut progress = Progress::default();
        let report = |text: &&str| {
            let content = json!([{"type": "content", "content": {"type": "text", "text": text}}]);
            let update =
                serde_json::from_str(&json!({"toolCallId": "a", "content": content}).to_string()).unwrap();
            progress.note(&update, &Facts::default());
            progress.take().and_then(|report| report.output)
        };
        contents.iter().map(report).collect()
    }

    #[test]
    fn only_what_is_new_is_sent() {
        let sent = outputs(&["```sh\none\n```", "```sh\none\ntwo\n```\n", "one\ntwo", "Linking"]);
        assert_eq!(
            sent,
            [Some("one"), Some("\ntwo"), None, Some("\nLinking")].map(|it| it.map(String::from))
        );
    }

    #[test]
    fn output_stops_at_the_ledgers_limit() {
        let sent = outputs(&["x", &"é".repeat(Limits::PARTIAL_OUTPUT_BYTES), "more"]);
        let sizes: Vec<_> = sent.iter().map(|it| it.as_ref().map(String::len)).collect();
        assert_eq!(sizes, [Some(1), Some(Limits::PARTIAL_OUTPUT_BYTES - 1), None]);
    }
}
