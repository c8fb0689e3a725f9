//! Reading a policy's TOML. Whatever might not mean what its author meant is refused, with its place.

use std::collections::BTreeMap;
use std::sync::Arc;

use cel::{DeclarationError, Env};
use serde::Deserialize;
use toml::Spanned;

use super::condition::{Compiler, Condition, Refused};
use super::glob::Glob;
use super::scope::{Call, Effort, Scope};
use super::shadowing::shadow;
use super::{GROUP, Groups, Policy, REQUESTER, Rule};
use crate::LEDGER_ACTOR;
use crate::access::{Link, PROVIDER_GROUP, People};
use crate::hidden::is_hidden;
use crate::model::{Error, PolicyOutcome, PolicyRule, Reason, Settings, ToolStarted};

const MOST_RULES: usize = 1_000;
/// Each call that a rule holds is stored with their names.
const MOST_PEOPLE: usize = 500;
const NAME_BYTES: usize = 256;
const MESSAGE_BYTES: usize = 2_000;

/// What is wrong with a policy's file, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
#[non_exhaustive]
pub struct Fault {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// What is wrong.
    pub cause: String,
}

impl Fault {
    /// A fault at this byte of a file's text.
    pub fn at(text: &str, offset: usize, cause: impl Into<String>) -> Self {
        let before = text.get(..offset).unwrap_or_default();
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        Self { line: before.matches('\n').count() + 1, column, cause: cause.into() }
    }

    /// Why a file is not the TOML that was expected.
    pub fn of_toml(text: &str, error: &toml::de::Error) -> Self {
        let cause = error.message().replace("unknown field", "unknown key");
        Self::at(text, error.span().map_or(0, |span| span.start), cause)
    }

    pub(super) fn of_cel(error: DeclarationError) -> Self {
        Self::at("", 0, format!("CEL cannot be set up: {error}"))
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self { message: fault.to_string(), ..Self::field(Reason::InvalidRequest, "text", fault.to_string()) }
    }
}

pub(super) struct Content {
    pub people: People,
    pub groups: Groups,
    pub rules: Vec<Rule>,
    pub warnings: Vec<Fault>,
    pub env: Arc<Env>,
}

type Names = Spanned<Vec<Spanned<String>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    people: BTreeMap<Spanned<String>, Credentials>,
    #[serde(default)]
    groups: BTreeMap<Spanned<String>, Names>,
    #[serde(default)]
    rule: Vec<Written>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `tokens`, `addresses` or `accounts`")]
struct Credentials {
    tokens: Vec<Spanned<String>>,
    addresses: Vec<Spanned<String>>,
    accounts: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule; begin each with `[[rule]]`")]
struct Written {
    name: Spanned<String>,
    tool: Option<Spanned<Globs>>,
    when: Option<Spanned<String>>,
    then: PolicyOutcome,
    approvers: Option<Names>,
    approvals: Option<Spanned<u64>>,
    exclude_requester: Option<Spanned<bool>>,
    expires_in: Option<Spanned<String>>,
    escalate: Option<Spanned<Escalation>>,
    message: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`tool` must be a glob, or a list of globs")]
enum Globs {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Escalation {
    after: Spanned<String>,
    to: Names,
}

pub(super) fn read(text: &str) -> Result<Content, Fault> {
    let mut reader =
        Reader { text, people: People::default(), groups: Groups::default(), warnings: Vec::new() };
    if text.len() > Policy::MOST_BYTES {
        return Err(reader
            .fault_at(0, format!("the file has {} bytes; the limit is {}", text.len(), Policy::MOST_BYTES)));
    }
    let file: File = toml::from_str(text).map_err(|error| Fault::of_toml(text, &error))?;
    if let Some(at) =
        text.find("[[rule]]").filter(|_| file.rule.is_empty() && !text.trim_end().contains('\n'))
    {
        let cause =
            "the whole file is one comment, so its line breaks were lost; with curl, use --data-binary";
        return Err(reader.fault_at(at, cause.into()));
    }
    for (person, credentials) in &file.people {
        reader.link(person, credentials)?;
    }
    for (name, people) in &file.groups {
        if name.as_ref().starts_with(PROVIDER_GROUP) {
            let cause = "the identity provider says who is in such a group; leave it out of `[groups]`";
            return reader.refuse(name, cause.into());
        }
        let people = people.as_ref().iter().map(|person| reader.person(person)).collect::<Result<_, _>>()?;
        reader.groups.0.insert(name.as_ref().clone(), people);
    }
    let (mut compiler, mut rules) = (Compiler::new().map_err(Fault::of_cel)?, Vec::new());
    for written in &file.rule {
        let rule = reader.rule(written, &rules, &mut compiler)?;
        rules.push(rule);
    }
    let env = Arc::new(compiler.finish().map_err(Fault::of_cel)?);
    for (rule, written) in rules.iter().zip(&file.rule) {
        if let Some((condition, when)) = rule.condition.as_ref().zip(written.when.as_ref()) {
            reader.try_constant(condition, when, &env)?;
        }
    }
    reader.warnings.sort_by_key(|warning| warning.line);
    Ok(Content { people: reader.people, groups: reader.groups, rules, warnings: reader.warnings, env })
}

pub(super) fn compile(
    text: &str,
    when: &Spanned<String>,
    compiler: &mut Compiler,
) -> Result<Condition, Fault> {
    let (source, span) = (when.as_ref(), when.span());
    compiler.compile(source).map_err(|Refused { at, cause }| {
        // With escapes in it, only its start can be pointed at.
        let start = text.get(span.clone()).and_then(|quoted| quoted.find(source.as_str()));
        let within =
            start.map_or(0, |start| start + source.chars().take(at).map(char::len_utf8).sum::<usize>());
        Fault::at(text, span.start + within, format!("`when` is not valid CEL: {cause}"))
    })
}

struct Reader<'a> {
    text: &'a str,
    people: People,
    groups: Groups,
    warnings: Vec<Fault>,
}

impl Reader<'_> {
    fn link(&mut self, written: &Spanned<String>, credentials: &Credentials) -> Result<(), Fault> {
        let (person, Credentials { tokens, addresses, accounts }) = (self.person(written)?, credentials);
        let own = std::slice::from_ref(written);
        for (names, link) in
            [(own, Link::Own), (tokens, Link::Token), (addresses, Link::Address), (accounts, Link::Account)]
        {
            for name in names {
                let linked = self.people.link(&person, &self.person(name)?, link);
                linked.or_else(|cause| self.refuse(name, cause))?;
            }
        }
        Ok(())
    }

    fn rule(&mut self, written: &Written, earlier: &[Rule], compiler: &mut Compiler) -> Result<Rule, Fault> {
        let name = self.name(&written.name)?;
        if earlier.iter().any(|other| other.written.name == name) {
            return self.refuse(&written.name, format!("an earlier rule is named {name:?} too"));
        }
        if earlier.len() == MOST_RULES {
            return self.refuse(&written.name, format!("a policy may have at most {MOST_RULES} rules"));
        }
        if let Some(long) = written.message.as_ref().filter(|message| message.as_ref().len() > MESSAGE_BYTES)
        {
            return self.refuse(long, format!("a message may have at most {MESSAGE_BYTES} bytes"));
        }
        let tools = written.tool.as_ref().map_or(Ok(Vec::new()), |globs| self.patterns(globs))?;
        let condition = written.when.as_ref().map(|when| compile(self.text, when, compiler)).transpose()?;
        let text = |value: &Option<Spanned<String>>| value.clone().map(Spanned::into_inner);
        let described = PolicyRule {
            name,
            tools: tools.iter().map(|glob| glob.as_str().to_owned()).collect(),
            when: text(&written.when),
            then: written.then,
            message: text(&written.message),
            ..self.quorum(written)?
        };
        let rule = Rule { written: described, tools, condition };
        if let Some(first) = shadow(earlier, &rule) {
            let (name, first) = (&rule.written.name, &first.written.name);
            self.warn(
                &written.name,
                format!("the rule {name:?} can never match, since {first:?} comes first"),
            );
        }
        Ok(rule)
    }

    /// The fields that say who must approve.
    fn quorum(&mut self, written: &Written) -> Result<PolicyRule, Fault> {
        let Written { approvers, approvals, exclude_requester, expires_in, escalate, then, .. } = written;
        if *then != PolicyOutcome::Ask {
            let given = [
                ("approvers", approvers.as_ref().map(Spanned::span)),
                ("approvals", approvals.as_ref().map(Spanned::span)),
                ("exclude_requester", exclude_requester.as_ref().map(Spanned::span)),
                ("expires_in", expires_in.as_ref().map(Spanned::span)),
                ("escalate", escalate.as_ref().map(Spanned::span)),
            ];
            return match given.into_iter().find_map(|(key, span)| Some((key, span?))) {
                Some((key, span)) => {
                    Err(self.fault_at(span.start, format!("`{key}` needs `then = \"ask\"`")))
                }
                None => Ok(PolicyRule::default()),
            };
        }
        let excludes = exclude_requester.as_ref().is_some_and(|flag| *flag.as_ref());
        let mut rule = PolicyRule { approvals: 1, exclude_requester: excludes, ..PolicyRule::default() };
        if let Some(count) = approvals {
            rule.approvals = *count.as_ref();
            if !(1..=MOST_PEOPLE as u64).contains(&rule.approvals) {
                return self.refuse(count, format!("`approvals` must be from 1 to {MOST_PEOPLE}"));
            }
        }
        if let Some(named) = approvers {
            let people;
            (rule.approvers, people) = self.approvers(named, excludes)?;
            if let Some(count) = approvals.as_ref().filter(|_| rule.approvals > people as u64) {
                return self.refuse(
                    count,
                    format!("there are more approvals ({}) than approvers ({people})", rule.approvals),
                );
            }
        }
        rule.expires_in_ms = expires_in.as_ref().map(|time| self.millis(time)).transpose()?;
        if let Some(escalation) = escalate {
            let Escalation { after, to } = escalation.as_ref();
            (rule.escalate_after_ms, rule.escalate_to) =
                (Some(self.millis(after)?), self.approvers(to, excludes)?.0);
            if approvers.is_none() {
                self.warn(escalation, "`escalate` adds nobody, since any responder may decide".into());
            } else if rule.expires_in_ms.is_some() && rule.expires_in_ms <= rule.escalate_after_ms {
                self.warn(after, "the call expires before it is escalated".into());
            }
        }
        Ok(rule)
    }

    /// The names, and the most people that they stand for.
    fn approvers(&mut self, named: &Names, excludes_requester: bool) -> Result<(Vec<String>, usize), Fault> {
        let check = |name: &Spanned<String>| match name.as_ref().strip_prefix(GROUP) {
            Some(PROVIDER_GROUP) => self.refuse(name, "the name of the provider's group is missing".into()),
            Some(group) if group.starts_with(PROVIDER_GROUP) => self.name(name),
            Some(group) if !self.groups.0.contains_key(group) => {
                self.refuse(name, format!("there is no group {group:?} in `[groups]`"))
            }
            None if name.as_ref() != REQUESTER => self.person(name),
            None if excludes_requester => {
                self.refuse(name, "the requester is both named and excluded".into())
            }
            _ => Ok(name.as_ref().clone()),
        };
        let names: Vec<_> = named.as_ref().iter().map(check).collect::<Result<_, _>>()?;
        let groups = names.iter().filter_map(|name| name.strip_prefix(GROUP));
        let of_provider =
            Vec::from_iter(groups.filter(|it| it.starts_with(PROVIDER_GROUP)).map(str::to_owned));
        match self.groups.people(&names, Some(REQUESTER), &self.people).map_or(0, |people| people.len()) {
            ..=MOST_PEOPLE if !of_provider.is_empty() => {
                self.people.provider_groups.extend(of_provider);
                Ok((names, MOST_PEOPLE))
            }
            0 => self.refuse(named, "this names nobody, so no call could be approved".into()),
            count @ ..=MOST_PEOPLE => Ok((names, count)),
            count => self.refuse(named, format!("this names {count} people; the limit is {MOST_PEOPLE}")),
        }
    }

    fn person(&self, written: &Spanned<String>) -> Result<String, Fault> {
        let name = self.name(written)?;
        if name.starts_with(GROUP) || [REQUESTER, LEDGER_ACTOR].contains(&name.as_str()) {
            return self.refuse(written, format!("{name:?} is not a person"));
        }
        Ok(name)
    }

    fn name(&self, written: &Spanned<String>) -> Result<String, Fault> {
        let name = written.as_ref();
        if name.is_empty() || name.len() > NAME_BYTES || name.trim() != name {
            return self
                .refuse(written, format!("a name has 1 to {NAME_BYTES} bytes, and no space at either end"));
        }
        self.check_visible(written, name).map(|()| name.clone())
    }

    /// Such a character comes with pasting, and makes a name that looks right and matches nothing.
    fn check_visible<T>(&self, written: &Spanned<T>, name: &str) -> Result<(), Fault> {
        match name.chars().find(|&character| is_hidden(character)) {
            Some(hidden) => self
                .refuse(written, format!("this holds the invisible character U+{:04X}", u32::from(hidden))),
            None => Ok(()),
        }
    }

    fn patterns(&self, written: &Spanned<Globs>) -> Result<Vec<Glob>, Fault> {
        let globs = match written.as_ref() {
            Globs::One(glob) => std::slice::from_ref(glob),
            Globs::Several(globs) => globs,
        };
        if globs.is_empty() || globs.iter().any(|glob| glob.is_empty() || glob.trim() != glob) {
            return self.refuse(
                written,
                "a glob is empty, or has a space at an end; for every tool, leave `tool` out".into(),
            );
        }
        globs.iter().try_for_each(|glob| self.check_visible(written, glob))?;
        // Those who write these expect a choice, and would get a rule that never matches.
        if let Some(glob) = globs.iter().find(|glob| glob.contains(['{', '|', ','])) {
            return self
                .refuse(written, format!("{glob:?} is one glob; for a choice of tools, write a list"));
        }
        let unreadable = |error: glob::PatternError| {
            self.refuse(written, format!("the glob cannot be read: {}", error.msg))
        };
        globs.iter().map(|glob| Glob::new(glob).or_else(unreadable)).collect()
    }

    /// A condition that reads nothing of the call can be evaluated now.
    fn try_constant(
        &mut self,
        condition: &Condition,
        when: &Spanned<String>,
        env: &Arc<Env>,
    ) -> Result<(), Fault> {
        let (started, settings) = (ToolStarted::default(), Settings::default());
        let call = Call::new(&started, "", "", &settings);
        let scope = Scope::new(&call, &Effort::FULL);
        match condition.is_constant.then(|| condition.holds(&scope, &scope.context(env))) {
            Some(Err(cause)) => return self.refuse(when, format!("`when` fails for every call: {cause}")),
            Some(Ok(false)) => {
                self.warn(when, "the rule can never match, since `when` is always false".into())
            }
            Some(Ok(true)) | None => {}
        }
        Ok(())
    }

    fn millis(&self, written: &Spanned<String>) -> Result<u64, Fault> {
        match humantime::parse_duration(written.as_ref()).map(|time| u64::try_from(time.as_millis())) {
            Ok(Ok(millis @ 1..)) => Ok(millis),
            _ => self.refuse(
                written,
                format!("{:?} is not a length of time, such as \"30m\" or \"4h\"", written.as_ref()),
            ),
        }
    }

    fn warn<T>(&mut self, value: &Spanned<T>, cause: String) {
        self.warnings.push(self.fault_at(value.span().start, cause));
    }

    fn refuse<T, U>(&self, value: &Spanned<T>, cause: String) -> Result<U, Fault> {
        Err(self.fault_at(value.span().start, cause))
    }

    fn fault_at(&self, offset: usize, cause: String) -> Fault {
        Fault::at(self.text, offset, cause)
    }
}
