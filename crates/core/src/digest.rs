//! Fingerprints, so that a session's state can recognise ids and arguments without holding them.

use std::hash::{BuildHasher, Hash, RandomState};
use std::io;
use std::sync::LazyLock;

use siphasher::sip128::{Hasher128, SipHasher13};

use crate::json::{Node, Strings, hash_node};
use crate::{Answer, Data, Elicitation, Json, ToolStarted};

/// 128 bits of a keyed hash. The key is random and never leaves the process, so nobody can craft two
/// sets of arguments that pass for each other. Digests are never stored; loading a session makes them anew.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Digest(u64, u64);

impl Digest {
    pub fn of(value: impl Hash) -> Self {
        Self::by(|state| value.hash(state))
    }

    /// Enough to tell that two digests differ, but not that they are the same.
    pub const fn short(self) -> u32 {
        self.0 as u32
    }

    fn by(write: impl FnOnce(&mut SipHasher13)) -> Self {
        static KEYED: LazyLock<SipHasher13> = LazyLock::new(|| {
            let random = RandomState::new();
            SipHasher13::new_with_keys(random.hash_one(0), random.hash_one(1))
        });
        let mut state = *KEYED;
        write(&mut state);
        let hash = state.finish128();
        Self(hash.h1, hash.h2)
    }
}

/// A call's arguments, compared in both ways. Absent and null arguments are `{}`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct ArgsPrint {
    /// For lookup: a string that holds JSON counts as that value.
    pub loose: Digest,
    /// For claims and reuse: it does not.
    pub exact: Digest,
}

impl ArgsPrint {
    pub fn of(args: Option<&Json>) -> Self {
        let node = match args.filter(|args| !args.is_null()) {
            Some(args) => args.node().unwrap_or_else(|_| Node::from(args.as_str())),
            None => Node::Object(Vec::new()),
        };
        let digest = |strings| Digest::by(|state| hash_node(&node, strings, state));
        let exact = digest(Strings::Verbatim);
        Self { exact, loose: if node.may_hold_json() { digest(Strings::Decoded) } else { exact } }
    }
}

/// All that the state keeps of an event's content. Made off the writer, on entry or on loading.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Prints {
    pub id: Digest,
    /// Tells a retry from a conflict.
    pub content: u64,
    /// Of the arguments, the payload or the answer's content, where the event has them.
    pub args: Option<ArgsPrint>,
    /// The size of the data as JSON.
    pub bytes: usize,
}

impl Prints {
    pub fn of(id: &str, actor: &str, data: &Data) -> Self {
        Self::of_measured(id, actor, data, json_bytes(data))
    }

    pub fn of_measured(id: &str, actor: &str, data: &Data, bytes: usize) -> Self {
        let args = match data {
            Data::ToolStarted(call) => Some(ArgsPrint::of(call.args.as_ref())),
            Data::Elicitation(question) => Some(ArgsPrint::of(question.payload.as_ref())),
            Data::ToolClaimed(claim) => claim.args.as_ref().map(|args| ArgsPrint::of(Some(args))),
            Data::Answer(answer) => answer.content.as_ref().map(|content| ArgsPrint::of(Some(content))),
            _ => None,
        };
        Self { id: Digest::of(id), content: content_print(actor, data, args), args, bytes }
    }
}

/// Where `args` is the print of a value already, that value is not parsed again. No pattern here may end in `..`,
/// so that a new field cannot be left out.
fn content_print(actor: &str, data: &Data, args: Option<ArgsPrint>) -> u64 {
    let printed = |value: &Option<Json>| args.filter(|_| value.is_some()).map(|args| args.exact);
    let print = Digest::by(|state| {
        (actor, data.event_type()).hash(state);
        match data {
            Data::ToolStarted(call) => {
                #[rustfmt::skip]
                let ToolStarted {
                    call_id, tool, args, arg_keys, via, agent, attributes, render, client, require_confirmation,
                    input_schema, options, reuse_approval, expires_in_ms, occurrence,
                } = call;
                // They follow the order of the arguments, which does not count.
                let mut arg_keys: Vec<_> = arg_keys.iter().collect();
                arg_keys.sort_unstable();
                (call_id, tool, printed(args), arg_keys, via, agent, attributes, render, client).hash(state);
                (require_confirmation, input_schema, options, reuse_approval, expires_in_ms, occurrence)
                    .hash(state);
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
                } = question;
                // As arguments, null is `{}`. As a payload it is not.
                (printed(payload), payload.as_ref().is_some_and(Json::is_null)).hash(state);
                (call_id, kind, tool, agent, expires_in_ms, occurrence, attributes).hash(state);
            }
            Data::Answer(Answer { part, action, content, option, message }) => {
                (part, action, printed(content), option, message).hash(state);
            }
            _ => data.hash(state),
        }
    });
    print.0
}

pub(crate) fn json_bytes(value: &impl serde::Serialize) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}
