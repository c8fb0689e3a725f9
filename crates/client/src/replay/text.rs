//! Text that a replay does not repeat.

use std::pin::pin;

use futures_util::{Stream, StreamExt};
use interlog_core::Result;
use interlog_core::model::Text;

use super::turn::Turn;

/// Well within the limit on one event.
const DELTA_BYTES: usize = 256 << 10;

/// Pieces that are ready together go in one event.
const PIECES_AT_A_TIME: usize = 1_024;

impl Turn {
    /// Adds a finished text, as [`Turn::stream_text`] does.
    pub async fn say(&self, id: &str, text: &str) -> Result<()> {
        self.stream_text(id, futures_util::stream::iter([text])).await.map(drop)
    }

    /// Adds a text as it is generated, and returns all of it. `id` names it within the turn: a replay adds only
    /// what follows the stored text, and nothing if it words that differently.
    pub async fn stream_text(&self, id: &str, pieces: impl Stream<Item: AsRef<str>>) -> Result<String> {
        let name = format!("text:{}:{id}", self.number());
        let event = |delta: &str| {
            Text {
                message_id: id.into(),
                delta: delta.into(),
                channel: Some(interlog_core::Channel::Text),
                ..Text::default()
            }
            .into()
        };
        // None once this pass has no say in the text.
        let mut stored = match self.append_once(name.clone(), event("")).await? {
            Some(opened) if opened.duplicate => {
                self.session.part(opened.part.unwrap_or(opened.seq)).await?.text
            }
            opened => opened.map(|_| String::new()),
        };
        let (mut text, mut pieces) = (String::new(), pin!(pieces.ready_chunks(PIECES_AT_A_TIME)));
        let mut recorded = stored.as_ref().map_or(0, String::len);
        while let Some(ready) = pieces.next().await {
            let start = text.len();
            text.extend(ready.iter().map(AsRef::as_ref));
            let differs = |stored: &mut String| {
                stored.as_bytes().iter().zip(text.as_bytes()).skip(start).any(|(earlier, now)| earlier != now)
            };
            stored.take_if(differs);
            while stored.is_some() && recorded < text.len() {
                let end = text.floor_char_boundary(recorded + DELTA_BYTES);
                let delta = event(text.get(recorded..end).unwrap_or_default());
                if self.append_once(format!("{recorded}:{name}"), delta).await?.is_none() {
                    stored = None;
                }
                recorded = end;
            }
        }
        Ok(text)
    }
}
