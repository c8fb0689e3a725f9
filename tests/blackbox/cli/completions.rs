//! The scripts that complete commands and flags.

use std::process::Command;

use interlog_tests::{fails, interlog, succeeds};

#[test]
fn bash_completes_commands_flags_and_values() {
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script, succeeds(&mut interlog(&["completions", "bash"]))).unwrap();
    let offer = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _interlog interlog "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in
        [("doc", "doctor"), ("token create --own", "--own-sessions"), ("export --format pa", "parquet")]
    {
        let mut bash = Command::new("bash");
        bash.args(["-c", offer]).arg(script.path()).arg("interlog").args(typed.split(' '));
        assert_eq!(succeeds(&mut bash).trim(), offered);
    }
}

#[test]
fn each_shell_has_a_script_and_another_is_refused() {
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        assert!(succeeds(&mut interlog(&["completions", shell])).contains("own-sessions"), "{shell}");
    }
    assert!(fails(&mut interlog(&["completions", "csh"])).contains("bash"));
}
