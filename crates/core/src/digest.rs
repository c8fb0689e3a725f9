//! Fingerprints, so that a session's state can recognise ids and arguments without holding them.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use postcard::fixint;
use serde::{Deserialize, Serialize};
use siphasher::sip128::{Hasher128, SipHasher13};
use smallvec::SmallVec;

use crate::model::json::{Node, Strings, hash_node, json_bytes};
use crate::model::{Answer, Data, Elicitation, Json, RenderHint, Text, ToolStarted, TurnStarted};

/// 128 bits of a keyed hash. The key is random and never leaves the process, so nobody can craft two
/// sets of arguments that pass for each other. Digests never outlive it; loading a session makes them anew.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest(#[serde(with = "fixint::le")] u64, #[serde(with = "fixint::le")] u64);

impl Digest {
    pub fn of(value: impl Hash) -> Self {
        Self::by(|state| value.hash(state))
    }

    /// Enough to tell that two digests differ, but not that they are the same.
    pub const fn short(self) -> u32 {
        self.0 as u32
    }

    /// Enough to tell whether something has changed.
    pub const fn half(self) -> u64 {
        self.0
    }

    fn by(write: impl FnOnce(&mut Gathering)) -> Self {
        static KEYED: LazyLock<SipHasher13> = LazyLock::new(|| {
            let random = RandomState::new();
            SipHasher13::new_with_keys(random.hash_one(0), random.hash_one(1))
        });
        let mut state = Gathering { hasher: *KEYED, buffer: [0; _], length: 0 };
        write(&mut state);
        state.pass_on(&[]);
        let hash = state.hasher.finish128();
        Self(hash.h1, hash.h2)
    }
}

/// Gathers small writes, each of which would cost SipHash as much as twenty bytes do.
#[derive(Clone, Copy)]
struct Gathering {
    hasher: SipHasher13,
    buffer: [u8; 128],
    length: usize,
}

impl Gathering {
    fn pass_on(&mut self, more: &[u8]) {
        self.hasher.write(self.buffer.get(..std::mem::take(&mut self.length)).unwrap_or_default());
        if !more.is_empty() {
            self.hasher.write(more);
        }
    }
}

impl Hasher for Gathering {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let Some(room) = self.buffer.get_mut(self.length..self.length + bytes.len()) else {
            return self.pass_on(bytes);
        };
        room.copy_from_slice(bytes);
        self.length += bytes.len();
    }

    /// Lengths and the tags of enums are nearly all small.
    #[inline]
    fn write_usize(&mut self, number: usize) {
        if number < u8::MAX.into() {
            self.write_u8(number as u8)
        } else {
            (u8::MAX, number as u64).hash(self)
        }
    }

    fn finish(&self) -> u64 {
        let mut all = *self;
        all.pass_on(&[]);
        all.hasher.finish()
    }
}

/// A call's arguments, compared in both ways. Absent and [empty](Node::is_nothing) arguments are `{}`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ArgsPrint {
    /// For lookup: a string that holds JSON counts as that value.
    pub loose: Digest,
    /// For claims and reuse: it does not.
    pub exact: Digest,
}

impl ArgsPrint {
    pub fn of(args: Option<&Json>) -> Self {
        Self::of_node(&args.map_or(Node::Null, |args| args.node().unwrap_or_else(|_| args.as_str().into())))
    }

    pub fn of_node(node: &Node) -> Self {
        let none = Node::Object(Vec::new());
        let node = if node.is_nothing() { &none } else { node };
        let digest = |node, strings| Digest::by(|state| hash_node(node, strings, state));
        let exact = digest(node, Strings::Verbatim);
        let loose = match node.as_str().and_then(|text| text.trim().strip_prefix('[')) {
            Some(rest) if rest.trim_start() == "]" => digest(&none, Strings::Decoded),
            _ if node.may_hold_json() => digest(node, Strings::Decoded),
            _ => exact,
        };
        Self { exact, loose }
    }
}

/// All that the state keeps of an event's content. Made on entry or on loading, with no lock held.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Prints {
    pub id: Digest,
    /// Tells a retry from a conflict.
    pub content: u64,
    /// Of the arguments, the payload, the answer's content or the hint's render, where the event has them.
    pub args: Option<ArgsPrint>,
    /// The size of the data as JSON.
    pub bytes: usize,
}

impl Prints {
    pub fn of(id: &str, actor: &str, data: &Data) -> Self {
        Self::of_measured(id, actor, data, None, json_bytes(data))
    }

    /// `args` may be left out, at the price of parsing them.
    pub fn of_measured(id: &str, actor: &str, data: &Data, args: Option<ArgsPrint>, bytes: usize) -> Self {
        let args = args.or_else(|| match data {
            Data::ToolStarted(call) => Some(ArgsPrint::of(call.args.as_ref())),
            Data::Elicitation(question) => Some(ArgsPrint::of(question.payload.as_ref())),
            Data::ToolClaimed(claim) => claim.args.as_ref().map(|args| ArgsPrint::of(Some(args))),
            Data::Answer(answer) => answer.content.as_ref().map(|content| ArgsPrint::of(Some(content))),
            Data::RenderHint(hint) => Some(ArgsPrint::of(Some(&hint.render))),
            Data::SessionConfigured(_)
            | Data::TurnStarted(_)
            | Data::TurnEnded(_)
            | Data::Text(_)
            | Data::ToolProgress(_)
            | Data::ToolEnded(_)
            | Data::PartClosed(_)
            | Data::Feedback(_)
            | Data::ToolRequested(_)
            | Data::SessionClosed(_)
            | Data::ApprovalRevoked(_)
            | Data::Unrecognized(_) => None,
        });
        Self { id: Digest::of(id), content: content_print(actor, data, args), args, bytes }
    }
}

/// Where `args` is the print of a value already, that value is not parsed again. No pattern here may end in `..`,
/// so that a new field cannot be left out. `seen_seq`, `keep_approved`, `obey_policy` and `observed` are conditions,
/// like a batch's `expected_seq`.
fn content_print(actor: &str, data: &Data, args: Option<ArgsPrint>) -> u64 {
    let printed = |value: &Option<Json>| args.filter(|_| value.is_some()).map(|args| args.exact);
    let print = Digest::by(|state| {
        (actor, data.event_type()).hash(state);
        match data {
            Data::ToolStarted(call) => {
                #[rustfmt::skip]
                let ToolStarted {
                    call_id, tool, args, arg_keys, via, agent, attributes, render, client, require_confirmation,
                    input_schema, options, reuse_approval, expires_in_ms, occurrence, key, effect_key, obey_policy: _,
                    observed: _, audience, _non_exhaustive,
                } = call;
                // They follow the order of the arguments, which does not count.
                let mut arg_keys: SmallVec<[_; 8]> = arg_keys.iter().collect();
                arg_keys.sort_unstable();
                (call_id, tool, printed(args), arg_keys, via, agent, attributes, render, client).hash(state);
                (require_confirmation, input_schema, options, reuse_approval, expires_in_ms, occurrence)
                    .hash(state);
                (key, effect_key, audience).hash(state);
            }
            Data::Elicitation(question) => {
                let Elicitation {
                    call_id,
                    kind,
                    payload,
                    tool,
                    agent,
                    expires_in_ms,
                    occurrence,
                    attributes,
                    key,
                    audience,
                    _non_exhaustive,
                } = question;
                // As arguments, null is `{}`. As a payload it is not.
                (printed(payload), payload.as_ref().is_some_and(Json::is_null)).hash(state);
                (call_id, kind, tool, agent, expires_in_ms, occurrence, attributes, key, audience)
                    .hash(state);
            }
            Data::Answer(Answer {
                part,
                action,
                content,
                option,
                message,
                once,
                seen_seq: _,
                on_behalf_of,
                _non_exhaustive,
            }) => {
                (part, action, printed(content), option, message, once, on_behalf_of).hash(state);
            }
            Data::TurnStarted(TurnStarted {
                text,
                supersede,
                attributes,
                keep_approved: _,
                _non_exhaustive,
            }) => {
                (text, supersede, attributes).hash(state);
            }
            Data::RenderHint(RenderHint { call_id, part, render: _, _non_exhaustive }) => {
                (call_id, part, args.map(|render| render.exact)).hash(state);
            }
            Data::Text(text) => {
                let Text {
                    message_id,
                    delta: _,
                    channel,
                    agent,
                    low_surrogate,
                    high_surrogate,
                    _non_exhaustive,
                } = text;
                (message_id, text.delta_as_sent(), channel, agent, low_surrogate, high_surrogate).hash(state);
            }
            _ => data.hash(state),
        }
    });
    print.half()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_byte_counts_wherever_the_writes_are_cut() {
        let digest =
            |bytes: &[u8], cut| Digest::by(|state| bytes.chunks(cut).for_each(|piece| state.write(piece)));
        let mut seen = HashSet::new();
        for changed in 0..300 {
            let bytes: Vec<_> = (0..300).map(|at| u8::from(at == changed)).collect();
            assert!([1, 7, 127, 128, 129].iter().all(|&cut| digest(&bytes, cut) == digest(&bytes, 300)));
            assert!(seen.insert(digest(&bytes, 300)));
        }
    }
}
