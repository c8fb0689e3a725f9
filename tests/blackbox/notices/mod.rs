//! The notifier, beside a ledger and within one. Slack and mail are in `tests/peers/notices`.

mod telegram;
mod webhooks;

use std::fs::File;
use std::process::{Child, Command};

use interlog_tests::{Http, eventually};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::access::team::{Team, call, event, with};

const SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
const BOT_TOKEN: &str = "777:bot-secret";

/// A notifier's file, with the secrets beside it.
struct Settings(TempDir);

/// A running `interlog notify`. Dropping it is `kill -9`.
struct Notifier {
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Settings {
    fn new(text: &str) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in [("notify.toml", text), ("secret", SECRET), ("bot", BOT_TOKEN)] {
            std::fs::write(folder.path().join(name), format!("{text}\n")).unwrap();
        }
        Self(folder)
    }

    fn path(&self) -> String {
        self.0.path().join("notify.toml").display().to_string()
    }

    fn command(&self, team: &Team, token: &str) -> Command {
        let mut command = team.last().command(&["notify", &self.path()]);
        command.env("INTERLOG_TOKEN", token);
        command
    }

    /// Returns once it holds the channels or stands by.
    fn run(&self, team: &Team, token: &str) -> Notifier {
        let log = tempfile::NamedTempFile::new().unwrap();
        let child = self.command(team, token).stderr(File::create(log.path()).unwrap()).spawn().unwrap();
        let notifier = Notifier { child, log };
        notifier.logs(" notices");
        notifier
    }
}

impl Notifier {
    fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    fn logs(&self, words: &str) {
        eventually(&format!("it logs {words:?}"), || self.log().contains(words).then_some(()));
    }

    fn terminate(mut self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        assert!(self.child.wait().unwrap().success(), "{}", self.log());
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}

fn delegate(team: &Team) -> String {
    team.token(json!({"name": "notifier", "role": "delegate"}))
}

fn gated(tool: &str) -> Value {
    with(call(tool), "require_confirmation", true)
}

fn prompt(payload: Value) -> Value {
    event("elicitation", json!({"call_id": "q", "kind": "prompt", "payload": payload}))
}

/// Waits until the ledger's record of a channel is so.
fn channel_is(http: &Http, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually(&format!("{name} is as expected"), || {
        let all = http.get("/v1/channels");
        all["channels"].as_array()?.iter().find(|it| it["name"] == name && holds(it)).cloned()
    })
}
