//! A condition by itself, for picking among parts.

use std::sync::Arc;

use cel::Env;
use toml::Spanned;

use super::condition::{Compiler, Condition};
use super::file::{Fault, compile};
use super::scope::{Call, Effort, Scope};
use crate::model::{Json, Part, Settings};

/// A `when` that sees what a rule's does. To it, a question is a call with its payload as `args`.
pub struct Filter {
    condition: Condition,
    env: Arc<Env>,
}

impl Filter {
    /// Compiles a value of a TOML file, whose text places any fault.
    pub fn parse(file: &str, when: &Spanned<String>) -> Result<Self, Fault> {
        let mut compiler = Compiler::new().map_err(Fault::of_cel)?;
        let condition = compile(file, when, &mut compiler)?;
        Ok(Self { condition, env: Arc::new(compiler.finish().map_err(Fault::of_cel)?) })
    }

    /// Whether it holds for a part of a session with these settings, as it was asked or as people have edited it.
    /// An error quotes none of their values.
    pub fn holds(&self, part: &Part, settings: &Settings) -> Result<bool, String> {
        let edit = part.edited_args.as_ref().or(part.approved_args.as_ref().filter(|_| part.edited));
        Ok(self.holds_with(part.args.as_ref(), part, settings)?
            || edit.is_some() && self.holds_with(edit, part, settings)?)
    }

    fn holds_with(&self, args: Option<&Json>, part: &Part, settings: &Settings) -> Result<bool, String> {
        let call = Call {
            tool: part.tool.as_deref().unwrap_or_default(),
            args,
            actor: &part.opened_by,
            agent: part.agent.as_deref(),
            via: part.via.as_deref(),
            session: &part.session,
            labels: &settings.labels,
            requester: settings.requester.as_deref(),
        };
        let scope = Scope::new(&call, &Effort::FULL);
        self.condition.holds(&scope, &scope.context(&self.env))
    }
}
