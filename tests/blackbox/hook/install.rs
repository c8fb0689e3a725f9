//! The installer, in a home folder of the test's own.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use interlog_tests::{fails, succeeds};

use super::*;

fn hook(server: &Server, args: &[&str]) -> Command {
    let mut command = server.command(&["hook"]);
    command.args(args).env("HOME", server.path("my home")).env("USER", "ana");
    for elsewhere in ["XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"] {
        command.env_remove(elsewhere);
    }
    command
}

fn settings(server: &Server, file: &str, text: &str) -> PathBuf {
    let file = server.path("my home").join(file);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn read(file: &PathBuf) -> String {
    std::fs::read_to_string(file).unwrap()
}

#[test]
fn an_installed_hook_gates_with_a_token_that_cannot_approve() {
    let server = Server::start();
    let install = ["install", "claude", "--confirm", "Ba*", "--prompts", "--expires-in", "2h"];
    assert!(succeeds(hook(&server, &install).arg("--dry-run")).contains("+    \"PreToolUse\": ["));
    assert!(!server.path("my home").exists() && server.http().text("GET", "/v1/me", "").0 == 200);

    let own = succeeds(&mut hook(&server, &install)).lines().next().unwrap().to_owned();
    let (ana, file) = (server.http().with_token(&own), server.path("my home/.claude/settings.json"));
    let before = read(&file);
    assert_eq!((succeeds(&mut hook(&server, &install)), read(&file)), (String::new(), before.clone()));
    let hooks = serde_json::from_str::<Value>(&before).unwrap()["hooks"].take();
    let gate = &hooks["PreToolUse"][0]["hooks"][0];
    assert!(gate["timeout"] == 7_230 && hooks["PermissionRequest"].is_array() && !before.contains("il_"));

    let by_shell = |command: &str| {
        let input = shell("PreToolUse", Some("t1"), "rm -r /").to_string();
        Hook::feed(Command::new("sh").args(["-c", command]).env("INTERLOG_TOKEN", &own), input.as_bytes())
    };
    let held = by_shell(gate["command"].as_str().unwrap());
    let part = eventually("it waits", || ana.get("/v1/pending")["parts"].get(0).cloned());
    let token_file =
        std::fs::read_dir(server.path("my home/.config/interlog/hooks")).unwrap().next().unwrap().unwrap();
    assert_eq!(
        (&part["opened_by"], token_file.metadata().unwrap().permissions().mode() & 0o777),
        (&json!("claude-ana"), 0o600)
    );
    let approve = |http: &interlog_tests::Http| http.try_append("claude%2Fabc123", json!([accept(1)])).0;
    let agent = server.http().with_token(read(&token_file.path()).trim());
    assert_eq!([approve(&server.http()), approve(&agent), approve(&ana)], [401, 403, 200]);
    assert_eq!(held.verdict()["hookSpecificOutput"]["permissionDecision"], "allow");

    let gone = gate["command"].as_str().unwrap().replacen("interlog-under-test", "interlog-is-gone", 1);
    assert_eq!(by_shell(&gone).0.wait().unwrap().code(), Some(2));
    let gone = hooks["Stop"][0]["hooks"][0]["command"].as_str().unwrap().replacen("under-test", "is-gone", 1);
    assert_eq!(by_shell(&gone).verdict(), Value::Null);
    assert!(fails(&mut hook(&server, &["install", "codex"])).contains("an admin's token"));
}

#[test]
fn all_else_in_the_settings_stays_as_it_was() {
    let server = Server::start();
    let token = server.token("bot", "agent");
    let theirs = r#"{"matcher": "x", "hooks": [{"type": "command", "command": "lint hook gemini"}]}"#;
    for (agent, file, text) in [
        (
            "gemini",
            ".gemini/settings.json",
            format!(
                "{{\n\t// mine\n\t\"n\": 1e400,\n\t\"hooks\": {{\n\t\t\"BeforeTool\": [\n\t\t\t{theirs}\n\t\t]\n\t}}\n}}\n"
            ),
        ),
        (
            "claude",
            "dotfiles/claude.json",
            "{\r\n    \"z\": 12345678901234567890123,\r\n    \"a\": \"\\u00e9\"\r\n}".to_owned(),
        ),
        ("codex", ".codex/hooks.json", "{\n  \"hooks\": {\n    \"SessionStart\": []\n  }\n}\n".to_owned()),
    ] {
        let file = settings(&server, file, &text);
        if agent == "claude" {
            std::fs::create_dir(server.path("my home/.claude")).unwrap();
            symlink(&file, server.path("my home/.claude/settings.json")).unwrap();
        }
        for flags in [["--confirm", "a"], ["--confirm", "b"]] {
            succeeds(hook(&server, &["install", agent]).args(flags).env("INTERLOG_TOKEN", &token));
        }
        let installed = read(&file);
        assert!(installed.contains("--confirm b") && !installed.contains("--confirm a"), "{installed}");
        assert_eq!(installed.contains("\r\n"), !installed.replace("\r\n", "").contains('\n'));
        succeeds(&mut hook(&server, &["uninstall", agent]));
        assert_eq!(read(&file), text);
    }
}

#[test]
fn settings_that_the_agent_could_not_read_are_left_alone() {
    let server = Server::start();
    for (text, cause) in [
        ("{\n  \"a\": 1,\n}", "line 2"),
        ("[]", "JSON object"),
        (r#"{"hooks": []}"#, "not an object"),
        (r#"{"hooks": {"Stop": 1}}"#, "not a list"),
        (r#"{"hooks": {}, "hooks": {}}"#, "twice"),
        ("{\0}\0", "UTF-8"),
    ] {
        let file = settings(&server, ".claude/settings.json", text);
        let refusal = fails(&mut hook(&server, &["install", "claude"]));
        assert!(refusal.contains(cause) && read(&file) == text, "{refusal}");
    }
    assert_eq!(server.http().text("GET", "/v1/me", "").0, 200, "the ledger is as it was too");
    settings(&server, ".claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert!(fails(&mut hook(&server, &["install", "claude"])).contains("turns all hooks off"));
}
