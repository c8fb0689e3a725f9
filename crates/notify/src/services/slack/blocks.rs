//! Cards as Block Kit. All text is `plain_text`, in which nothing is a mention or a link.

use serde_json::{Value, json};

use crate::card::{Button, Card, Row};
use crate::handle::{Act, Handle};

/// The id of a modal's one block, and of its input.
pub(super) const INPUT: &str = "typed";

const FIELD_BYTES: usize = 80;
const MOST_FIELDS: usize = 10;

/// A request with the card added to it.
pub(super) fn message(card: &Card, request: Value) -> Value {
    let mut blocks = vec![json!({"type": "header", "text": plain(&card.title)})];
    for rows in card
        .rows
        .chunk_by(|one, next| is_short(one) && is_short(next))
        .flat_map(|run| run.chunks(MOST_FIELDS))
    {
        match rows {
            [row] if !is_short(row) => blocks.extend([
                json!({"type": "context", "elements": [plain(row.label)]}),
                // Or Slack would fold what a person is to approve.
                json!({"type": "section", "text": plain(&row.text), "expand": true}),
            ]),
            _ => {
                let fields =
                    Vec::from_iter(rows.iter().map(|row| plain(&format!("{}: {}", row.label, row.text))));
                blocks.push(json!({"type": "section", "fields": fields}));
            }
        }
    }
    let open =
        json!({"type": "button", "action_id": "open", "text": plain("Open in Interlog"), "url": card.link});
    blocks.push(
        json!({"type": "actions", "elements": Vec::from_iter(card.buttons.iter().map(button).chain([open]))}),
    );
    with_text(request, &card.summary(), blocks)
}

/// A request with some words for one person added to it.
pub(super) fn remark(words: &str, request: Value) -> Value {
    with_text(request, words, vec![json!({"type": "section", "text": plain(words)})])
}

pub(super) fn modal(heading: &str, handle: &Handle) -> Value {
    let input = json!({"type": "plain_text_input", "action_id": INPUT, "multiline": true});
    json!({
        "type": "modal",
        "title": plain(heading),
        "submit": plain("Send"),
        "close": plain("Cancel"),
        "private_metadata": handle.to_string(),
        "blocks": [{"type": "input", "block_id": INPUT, "label": plain(heading), "element": input}],
    })
}

/// `text` is what a notification shows, and Slack does look for mentions in it.
fn with_text(request: Value, text: &str, blocks: Vec<Value>) -> Value {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    merged(request, json!({"text": text, "mrkdwn": false, "parse": "none", "blocks": blocks}))
}

fn button(Button { label, handle }: &Button) -> Value {
    let style = match handle.act {
        Act::Approve | Act::Allow(_) => json!({"style": "primary"}),
        Act::Reject => json!({"style": "danger"}),
        Act::Explain | Act::Choose(_) | Act::Write => json!({}),
    };
    let (action, value) = (handle.act.to_string(), handle.to_string());
    merged(json!({"type": "button", "action_id": action, "text": plain(label), "value": value}), style)
}

fn is_short(row: &Row) -> bool {
    row.text.len() <= FIELD_BYTES && !row.text.contains('\n')
}

fn plain(text: &str) -> Value {
    json!({"type": "plain_text", "text": text, "emoji": false})
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}
