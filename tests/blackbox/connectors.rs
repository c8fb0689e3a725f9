//! `interlog connectors`, and how `interlog acp` finds what to start.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use interlog_tests::{Server, fails, interlog, succeeds};
use serde_json::{Value, json};
use tempfile::TempDir;

const USER: &str = "config/interlog/connectors.toml";
const WORKSPACE: &str = "project/.interlog/connectors.toml";

/// A home folder, with a workspace in which commands run two levels down.
struct Home(TempDir);

impl Home {
    fn with(files: &[(&str, &str)]) -> Self {
        let home = TempDir::new().unwrap();
        for (name, text) in files.iter().chain(&[("project/pyproject.toml", ""), ("project/a/b/file", "")]) {
            let path = home.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
        Self(home)
    }

    fn command(&self, args: &[&str]) -> Command {
        let (mut command, home) = (interlog(args), self.0.path());
        command.current_dir(home.join("project/a/b")).env("HOME", home).env("PATH", home.join("on-path"));
        command.env("XDG_CONFIG_HOME", home.join("config")).env("XDG_STATE_HOME", home.join("state"));
        command
    }

    fn listed(&self, flags: &[&str]) -> Vec<Value> {
        serde_json::from_str(&succeeds(self.command(&["connectors", "--json"]).args(flags))).unwrap()
    }

    fn connector(&self, name: &str) -> Value {
        self.listed(&[]).into_iter().find(|connector| connector["name"] == name).unwrap()
    }
}

#[test]
fn the_known_agents_are_always_listed() {
    let row = |c: &Value| json!([c["name"], c["command"], c["source"], c["http_api"]]);
    assert_eq!(
        Home::with(&[]).listed(&[]).iter().map(row).collect::<Vec<_>>(),
        [
            json!(["claude", "claude-agent-acp", "builtin", false]),
            json!(["codex", "codex-acp", "builtin", false]),
            json!(["gemini", "gemini --acp", "builtin", false]),
            json!(["opencode", "opencode acp", "builtin", true]),
        ]
    );
}

#[test]
fn a_connector_is_available_if_its_program_can_run() {
    let declared =
        "connectors.a.command = 'a x'\nconnectors.b.command = 'b'\nconnectors.c.command = 'not-a-program'";
    let home = Home::with(&[
        (USER, declared),
        ("on-path/a", "#!/bin/sh"),
        (".opencode/bin/b", "#!/bin/sh"),
        ("on-path/not-a-program", "text"),
    ]);
    assert_eq!(["a", "b", "c"].map(|name| home.connector(name)["available"].clone()), [true, true, false]);
    let table = succeeds(&mut home.command(&["connectors"]));
    assert!(
        table.lines().any(|row| row.split_whitespace().eq(["a", "yes", "user", "-", "-", "a", "x"])),
        "{table}"
    );
}

#[test]
fn layers_merge_field_by_field_and_env_key_by_key() {
    let home = Home::with(&[
        (USER, "[connectors.opencode]\nmodel = 'small'\nmode = 'plan'\nenv = { A = 'user', B = 'user' }"),
        (WORKSPACE, "[connectors.opencode]\nmodel = 'large'\nenv.B = 'workspace'"),
    ]);
    let merged = home.connector("opencode");
    assert_eq!(
        ["source", "command", "http_api", "model", "mode", "env"].map(|field| merged[field].clone()).to_vec(),
        *json!(["workspace", "opencode acp", true, "large", "plan", { "A": "user", "B": "workspace" }])
            .as_array()
            .unwrap()
    );
    assert_eq!(home.listed(&["--no-workspace"])[3]["model"], "small");
}

#[test]
fn a_command_is_split_but_never_expanded() {
    let home = Home::with(&[(USER, r#"connectors.x.command = 'run "a b" $HOME ~ * c\ d;e'"#)]);
    assert_eq!(home.connector("x")["argv"], json!(["run", "a b", "$HOME", "~", "*", "c d;e"]));
}

#[test]
fn a_bad_file_gives_its_name_and_line() {
    for (text, line, fault) in [
        ("\n[connectors.x\n", 2, "expected `]`"),
        ("[connectors.x]\ncommand = 'x'\ncomand = 'y'", 3, "unknown field `comand`"),
        ("[connectors.x]\ncommand = ['x']", 2, "expected a string"),
        ("[connectors.x]\ncommand = 'x \"y'", 2, "quote"),
        ("[connectors.x]\n\ncommand = ' '", 3, "empty"),
        ("\n\n[connectors.x]\nmodel = 'm'", 3, "needs a `command`"),
        ("[connectors.codex]\nenv.N = 1", 2, "expected a string"),
        ("[connectors.codex]\nenv.'A=B' = 'x'", 2, "variable"),
    ] {
        let error = fails(&mut Home::with(&[(WORKSPACE, text)]).command(&["connectors"]));
        assert!(
            error.contains(&format!("{WORKSPACE}, line {line}: ")) && error.contains(fault),
            "{text}: {error}"
        );
    }
}

#[test]
fn an_unknown_or_missing_connector_lists_the_known_and_where_to_declare_one() {
    let home = Home::with(&[(USER, "connectors.mine.command = 'no-such-program'")]);
    for (name, fault) in [("nobody", "no connector is named \"nobody\""), ("mine", "\"no-such-program\"")] {
        let error = fails(&mut home.command(&["acp", "--connector", name, "--session", "s"]));
        for wanted in [fault, "opencode", "mine (not installed)", USER, WORKSPACE] {
            assert!(error.contains(wanted), "{wanted}: {error}");
        }
    }
}

#[test]
fn a_workspaces_command_is_shown_before_it_runs_and_gets_no_token() {
    let server = Server::start();
    let script = r#"echo "got $A $B [$INTERLOG_TOKEN$INTERLOG_RESPONDER_TOKEN]" >&2; exit 3"#;
    let home = Home::with(&[
        (USER, "[connectors.x]\ncommand = 'x'\nenv.A = 'of-the-user'"),
        (
            WORKSPACE,
            &format!("[connectors.x]\ncommand = '''/bin/sh -c '{script}' '''\nenv.B = \"b\\u001b[2J\""),
        ),
    ]);
    let mut command = home.command(&["acp", "--connector", "x", "--session", "s", "--server", server.url()]);
    command.env("INTERLOG_TOKEN", server.token("bridge", "agent")).env("INTERLOG_RESPONDER_TOKEN", "r");
    let said = fails(&mut command);
    let (shown, run) = said.split_once("x: got ").expect(&said);
    assert!(
        shown.contains(WORKSPACE) && shown.contains(script) && shown.contains(r"B='b\u{1b}[2J'"),
        "{said}"
    );
    assert!(!shown.contains("of-the-user"), "{said}");
    assert!(run.starts_with(r"of-the-user b\u{1b}[2J []") && run.contains("exit status: 3"), "{said}");
}
