//! Who is asking, and what they may do. Every transport's requests pass these checks.

mod guest;
mod identity;
mod names;
mod ownership;
mod people;
mod tokens;

pub use guest::{GuestFilter, Invitation};
pub use identity::{Grant, Identity};
pub use names::{LEDGER_ACTOR, LOCAL_ACTOR, check_name, same_name};
pub(crate) use ownership::Fence;
pub use ownership::{Owner, Owners};
pub(crate) use people::{Link, PROVIDER_GROUP, People};
pub use tokens::{TokenChange, TokenRecord};

use crate::model::{Answer, Data, Error, GetCallerResponse, PartState, Person, Reason, Result, Role, Time};
use crate::policy::Policy;

/// A person or a program, as their credential says.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Principal {
    /// Recorded on every event that they append.
    pub actor: String,
    /// What they may do.
    pub role: Role,
    /// Where they may do it.
    pub reach: Reach,
    /// How they have shown who they are.
    pub credential: Credential,
    /// When that stops working.
    pub expires_at: Option<Time>,
}

/// The sessions that a principal reaches.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reach {
    /// Those whose name starts with this.
    Prefix(String),
    /// Those of them that it [owns](Owner).
    Own(String),
    /// This one.
    Session(String),
}

/// How a principal has shown who they are.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Credential {
    /// They have not: the ledger is open, or they are the program that runs it.
    None,
    /// By the secret of a token, which has this number.
    Token(u64),
    /// Through the identity provider.
    SignIn(Box<Identity>),
    /// By a guest's token for this person.
    Guest(String),
}

/// Something that a role may or may not do.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Permission<'a> {
    /// Append this event.
    Append(&'a Data),
    /// See sessions and all their values, in the feed or elsewhere.
    Read,
    /// See a session, if only through a [`GuestFilter`].
    Visit,
    /// See what holds no values: the plain feed, and metrics.
    Observe,
    /// Commit or delete a checkpoint.
    Checkpoint,
    /// Make a guest's token.
    Invite,
    /// Hold or forget a channel of notices.
    Notify,
    /// Erase, back up, import, or change the policy or the tokens.
    Administer,
}

impl Principal {
    /// One with a role over all sessions, for the program that runs the ledger.
    pub fn new(actor: impl Into<String>, role: Role) -> Self {
        let reach = Reach::Prefix(String::new());
        Self { actor: actor.into(), role, reach, credential: Credential::None, expires_at: None }
    }

    /// Whoever reaches a ledger that has no token.
    pub fn local() -> Self {
        Self::new(LOCAL_ACTOR, Role::Admin)
    }

    /// Checks the role.
    pub fn may(&self, permission: Permission) -> Result<()> {
        use Role::*;
        let allowed = match (self.role, permission) {
            (_, Permission::Append(Data::Answer(answer))) => return self.may_answer(answer),
            (Admin, _) => true,
            (role, Permission::Append(data)) => senders(data).contains(&role),
            (role, Permission::Read) => matches!(role, Agent | Responder | Delegate | Reader),
            (role, Permission::Visit) => matches!(role, Agent | Responder | Delegate | Reader | Guest),
            (role, Permission::Observe) => matches!(role, Agent | Responder | Delegate | Reader | Telemetry),
            (role, Permission::Checkpoint) => matches!(role, Delegate | Telemetry),
            (role, Permission::Invite | Permission::Notify) => role == Delegate,
            (_, Permission::Administer) => false,
        };
        let deed = match permission {
            _ if allowed => return Ok(()),
            Permission::Append(Data::PartClosed(closed)) => format!("close a part as {}", closed.state),
            Permission::Append(data) => format!("append `{}` events", data.event_type()),
            Permission::Read | Permission::Observe if self.role == Guest => {
                "read more than its session shows it".to_owned()
            }
            Permission::Read | Permission::Visit | Permission::Observe => {
                "read sessions or their values".to_owned()
            }
            Permission::Checkpoint => "change checkpoints".to_owned(),
            Permission::Invite => "make a guest's token".to_owned(),
            Permission::Notify => "send notices; that takes the delegate role".to_owned(),
            Permission::Administer => "administer the ledger".to_owned(),
        };
        Err(self.may_not(&deed))
    }

    fn may_answer(&self, answer: &Answer) -> Result<()> {
        let deed = match (self.role, answer.on_behalf_of.as_deref(), &self.credential) {
            (Role::Delegate, Some(person), _) if !same_name(person, &self.actor) => return Ok(()),
            (Role::Delegate, ..) => "answer as itself; name the person in `on_behalf_of`",
            (Role::Guest, named, Credential::Guest(person)) if named.is_none_or(|it| it == person) => {
                return Ok(());
            }
            (Role::Responder | Role::Admin, None, _) => return Ok(()),
            // An open ledger has no roles, so a backend can be tried on it as it is.
            (Role::Admin, Some(_), Credential::None) if self.actor == LOCAL_ACTOR => return Ok(()),
            (Role::Responder | Role::Admin | Role::Guest, ..) => "answer `on_behalf_of` another person",
            _ => "append `answer` events",
        };
        Err(self.may_not(deed))
    }

    fn may_not(&self, deed: &str) -> Error {
        let who = if matches!(self.credential, Credential::SignIn(_)) { "someone" } else { "a token" };
        denied(format!("{who} with the {} role may not {deed}", self.role))
    }

    /// Checks a name against the reach, as far as the name alone tells.
    pub fn may_reach(&self, name: &str) -> Result<()> {
        match &self.reach {
            Reach::Prefix(prefix) | Reach::Own(prefix) if !name.starts_with(prefix) => {
                Err(denied(format!("this token reaches only names that start with {prefix:?}")))
            }
            Reach::Session(session) if name != session => {
                Err(denied(format!("this token reaches only the session {session:?}")))
            }
            _ => Ok(()),
        }
    }

    /// Checks that they reach the whole ledger.
    pub fn may_reach_all(&self) -> Result<()> {
        self.may_reach("").and_then(|()| self.may_read(&Owner::Nobody))
    }

    /// The part of a listing's prefix that they may see.
    pub fn narrow(&self, prefix: &str) -> Result<String> {
        let (Reach::Prefix(own) | Reach::Own(own) | Reach::Session(own)) = &self.reach;
        if own.starts_with(prefix) {
            return Ok(own.clone());
        }
        self.may_reach(prefix).map(|()| prefix.to_owned())
    }

    /// Who decides when they answer with no `on_behalf_of`.
    pub fn person(&self, policy: Option<&Policy>) -> Result<Person> {
        People::of(policy).person(&self.actor, &self.credential, None)
    }

    /// As they are told of themselves.
    pub fn describe(&self, policy: Option<&Policy>) -> GetCallerResponse {
        let decides = matches!(self.role, Role::Responder | Role::Admin | Role::Guest);
        let mut described = GetCallerResponse {
            actor: self.actor.clone(),
            role: self.role,
            person: self.person(policy).ok().filter(|_| decides).map(|person| person.name),
            own_sessions: matches!(self.reach, Reach::Own(_)),
            expires_at: self.expires_at,
            ..GetCallerResponse::default()
        };
        match &self.reach {
            Reach::Prefix(prefix) | Reach::Own(prefix) => described.session_prefix.clone_from(prefix),
            Reach::Session(session) => described.session = Some(session.clone()),
        }
        if let Credential::SignIn(identity) = &self.credential {
            described.groups = identity.policy_groups().collect();
        }
        described
    }
}

/// Who may append an event other than an answer, beside an admin.
fn senders(data: &Data) -> &'static [Role] {
    match data {
        Data::Answer(_) | Data::ApprovalRevoked(_) => &[Role::Responder],
        Data::PartClosed(closed) if matches!(closed.state, PartState::Degraded | PartState::NotHandled) => {
            &[Role::Responder]
        }
        Data::Feedback(_) => &[Role::Agent, Role::Responder],
        Data::SessionConfigured(_)
        | Data::TurnStarted(_)
        | Data::TurnEnded(_)
        | Data::Text(_)
        | Data::RenderHint(_)
        | Data::ToolStarted(_)
        | Data::ToolClaimed(_)
        | Data::ToolEnded(_)
        | Data::Elicitation(_)
        | Data::PartClosed(_)
        | Data::ToolRequested(_)
        | Data::SessionClosed(_) => &[Role::Agent],
        Data::Unrecognized(_) => &[],
    }
}

pub(crate) fn denied(message: impl Into<String>) -> Error {
    Error::new(Reason::PermissionDenied, message)
}
