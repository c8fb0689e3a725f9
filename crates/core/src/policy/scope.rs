//! What a condition sees of a call, and the bound on its work.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt,
};
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use cel::{Context, Env, Interrupt};

use super::operators::{Inexact, exact_double};
use crate::model::json::Node;
use crate::model::json::number::Number;
use crate::model::{Json, Settings, TextMap, ToolStarted};

pub(super) const VARIABLES: [&str; 8] =
    ["args", "tool", "actor", "agent", "via", "session", "labels", "requester"];

pub(super) const NO_REQUESTER: &str =
    "the rule needs the session's `requester`, which the runtime has not set";

/// Work is counted in steps, not in time, so that every server judges alike. A step is about one operator.
const CALL_STEPS: u64 = 1_000_000;
const PARSED_BYTES_IN_A_STEP: u64 = 16;
const SCANNED_BYTES_IN_A_STEP: u64 = 256;

/// A call as the rules see it.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub tool: &'a str,
    pub args: Option<&'a Json>,
    pub actor: &'a str,
    pub agent: Option<&'a str>,
    pub via: Option<&'a str>,
    pub session: &'a str,
    pub labels: &'a TextMap,
    pub requester: Option<&'a str>,
}

impl<'a> Call<'a> {
    pub fn new(call: &'a ToolStarted, actor: &'a str, session: &'a str, settings: &'a Settings) -> Self {
        let (agent, via, requester) =
            (call.agent.as_deref(), call.via.as_deref(), settings.requester.as_deref());
        Self {
            tool: &call.tool,
            args: call.args.as_ref(),
            actor,
            agent,
            via,
            session,
            labels: &settings.labels,
            requester,
        }
    }
}

/// The work that is left for the calls of one batch.
pub(crate) struct Effort {
    steps: u64,
    /// A condition has looked at the last call's arguments.
    pub read_args: bool,
}

/// The effort was used up before the call had had its own share, so nothing is known of that call.
pub(crate) struct Exhausted;

impl Effort {
    /// Little enough to be done with a session locked.
    pub const QUICK: Self = Self { steps: 10_000, read_args: false };
    pub const FULL: Self = Self { steps: 4 * CALL_STEPS, read_args: false };
}

pub(super) struct Scope<'a> {
    call: &'a Call<'a>,
    args: OnceLock<Box<dyn Val + 'a>>,
    labels: OnceLock<Box<dyn Val + 'a>>,
    spent: AtomicU64,
    limit: u64,
    /// What one round of a loop costs in the condition at hand.
    pub round_steps: AtomicU64,
}

impl<'a> Scope<'a> {
    pub fn new(call: &'a Call<'a>, effort: &Effort) -> Self {
        let (args, labels, spent, round_steps) = Default::default();
        Self { call, args, labels, spent, limit: effort.steps.min(CALL_STEPS), round_steps }
    }

    pub fn context(&self, env: &Arc<Env>) -> Context<'_, '_> {
        let mut context = Context::with_env(env.clone());
        context.set_variable_resolver(self);
        context.set_interrupt(self);
        context
    }

    pub fn charge(&self, steps: u64) {
        self.spent.store(self.spent.load(Relaxed) + steps, Relaxed);
    }

    pub fn is_spent(&self) -> bool {
        self.spent.load(Relaxed) > self.limit
    }

    pub fn settle(self, effort: &mut Effort) -> Result<(), Exhausted> {
        *effort = Effort {
            steps: effort.steps.saturating_sub(self.spent.load(Relaxed)),
            read_args: self.args.get().is_some(),
        };
        if self.is_spent() && self.limit < CALL_STEPS { Err(Exhausted) } else { Ok(()) }
    }

    /// Whatever is done with the arguments may go through all of them, so each mention is charged for that.
    fn args(&self) -> Option<&(dyn Val + 'a)> {
        let bytes = self.call.args.map_or(0, |args| args.as_str().len() as u64);
        self.charge(
            bytes / if self.args.get().is_some() { SCANNED_BYTES_IN_A_STEP } else { PARSED_BYTES_IN_A_STEP },
        );
        (!self.is_spent()).then(|| &**self.args.get_or_init(|| value(as_the_tool_sees(self.call.args))))
    }

    fn labels(&self) -> &(dyn Val + 'a) {
        let entries = self.call.labels.iter().map(|(name, text)| (name.as_str(), text.as_str().into()));
        &**self.labels.get_or_init(|| value(Node::object(entries)))
    }
}

impl VariableResolver for Scope<'_> {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        let text = match variable {
            "args" => return Some(CowVal::Borrowed(self.args()?)),
            "labels" => return Some(CowVal::Borrowed(self.labels())),
            "tool" => self.call.tool,
            "actor" => self.call.actor,
            "agent" => self.call.agent.unwrap_or_default(),
            "via" => self.call.via.unwrap_or_default(),
            "session" => self.call.session,
            "requester" => self.call.requester?,
            _ => return None,
        };
        Some(CowVal::owned(CelString::from(text)))
    }
}

/// CEL asks once in each round of a loop.
impl Interrupt for Scope<'_> {
    fn is_interrupted(&self) -> bool {
        self.charge(self.round_steps.load(Relaxed));
        self.is_spent()
    }
}

/// Many runtimes pass on the model's text for the tool to parse, and spell "no arguments" in several ways.
fn as_the_tool_sees(args: Option<&Json>) -> Node<'_> {
    let node = args.and_then(|args| args.node().ok()).unwrap_or(Node::Null);
    let node = node.decoded().map(Node::into_owned).unwrap_or(node);
    if node.is_nothing() { Node::Object(Vec::new()) } else { node }
}

fn value<'a>(node: Node<'a>) -> Box<dyn Val + 'a> {
    match node {
        Node::Null => Box::new(CelNull),
        Node::Bool(flag) => Box::new(CelBool::from(flag)),
        Node::Number(text) => number(&text).unwrap_or_else(|| Box::new(Inexact)),
        Node::String(text) => Box::new(CelString::from(text)),
        Node::Array(items) => Box::new(CelList::from(Vec::from_iter(items.into_iter().map(value)))),
        Node::Object(entries) => {
            let entry = |(key, item)| (CelMapKey::String(CelString::from(key)), value(item));
            Box::new(CelMap::from(entries.into_iter().map(entry).collect::<HashMap<_, _>>()))
        }
    }
}

/// An approval covers `40` and `40.0` alike, so they are judged alike. `None` if CEL would round it.
fn number(text: &str) -> Option<Box<dyn Val>> {
    let whole = Number::parse(text)?.to_i128();
    Some(match (whole.and_then(|it| i64::try_from(it).ok()), whole.and_then(|it| u64::try_from(it).ok())) {
        (Some(signed), _) => Box::new(CelInt::from(signed)),
        (_, Some(unsigned)) => Box::new(CelUInt::from(unsigned)),
        _ => Box::new(CelDouble::from(exact_double(text)?)),
    })
}
