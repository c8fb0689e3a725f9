//! A ledger with an admin, on either store.

use std::process::Command;

use interlog_cluster::Cluster;
use interlog_tests::{Http, Server, succeeds};
use serde_json::{Value, json};

/// Makes two tests of each function of a [`Team`]: on the embedded store, and on two servers with PostgreSQL.
macro_rules! on_both_stores {
    ($($name:ident),+ $(,)?) => {
        mod embedded {
            $(#[test]
            fn $name() {
                super::$name(crate::access::team::Team::embedded);
            })+
        }
        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $name() {
                super::$name(crate::access::team::Team::on_postgres);
            })+
        }
    };
}

/// Starts a team's servers with more flags.
pub type Start = fn(&[&str]) -> Team;

/// The admin and the agents use the first server, and everyone else the last.
pub struct Team {
    pub servers: Vec<Server>,
    pub root: String,
    _database: Option<Cluster>,
}

impl Team {
    pub fn embedded(flags: &[&str]) -> Self {
        Self::of(vec![Server::start_with(flags)], None)
    }

    pub fn on_postgres(flags: &[&str]) -> Self {
        let database = Cluster::start().unwrap();
        let start = |_| Server::start_with(&[&["--store", &database.url()], flags].concat());
        Self::of((0..2).map(start).collect(), Some(database))
    }

    fn of(servers: Vec<Server>, database: Option<Cluster>) -> Self {
        let mut create = servers[0].command(&["token", "create", "--name", "root", "--role", "admin"]);
        create.envs(database.as_ref().map(|database| ("INTERLOG_STORE", database.url())));
        Self { root: succeeds(&mut create).trim().to_owned(), servers, _database: database }
    }

    pub fn last(&self) -> &Server {
        self.servers.last().unwrap()
    }

    pub fn admin(&self) -> Http {
        self.servers[0].http().with_token(&self.root)
    }

    /// `interlog ARGS`, as the admin.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.last().command(args);
        command.env("INTERLOG_TOKEN", &self.root);
        command
    }

    pub fn token(&self, request: Value) -> String {
        secret(self.admin().post("/v1/tokens", request))
    }

    pub fn bearer(&self, token: &str) -> Http {
        self.last().http().with_token(token)
    }

    pub fn member(&self, name: &str, role: &str) -> Http {
        let server = if role == "agent" { &self.servers[0] } else { self.last() };
        server.http().with_token(&self.token(json!({"name": name, "role": role})))
    }

    pub fn guest(&self, maker: &Http, session: &str, person: &str) -> Http {
        self.bearer(&secret(maker.post(&format!("/v1/sessions/{session}/guests"), json!({"person": person}))))
    }

    pub fn apply(&self, policy: &str) {
        let (status, reply) = self.admin().text("PUT", "/v1/policy", policy);
        assert_eq!(status, 200, "{reply}");
    }
}

pub fn secret(reply: Value) -> String {
    reply["token"].as_str().unwrap().to_owned()
}

pub fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data})
}

/// A call under the policy.
pub fn call(tool: &str) -> Value {
    event(
        "tool_started",
        json!({"call_id": tool, "tool": tool, "args": {"amount": 5000}, "obey_policy": true}),
    )
}

pub fn accept(part: u64) -> Value {
    event("answer", json!({"part": part, "action": "accept"}))
}

/// The event with one more field.
pub fn with(mut event: Value, field: &str, value: impl Into<Value>) -> Value {
    event["data"][field] = value.into();
    event
}

/// The state of the event's part, `ok` if it has none, or else the status and the reason.
pub fn send(http: &Http, session: &str, event: Value) -> String {
    match http.try_append(session, json!([event])) {
        (200, reply) => reply["results"][0]["state"].as_str().unwrap_or("ok").to_owned(),
        (status, refusal) => format!("{status} {}", refusal["error"]["reason"].as_str().unwrap()),
    }
}

pub fn status(http: &Http, path: &str) -> u16 {
    http.send("GET", path, &[]).status().as_u16()
}

pub const DENIED: &str = "403 PERMISSION_DENIED";
