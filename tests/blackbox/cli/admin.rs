use std::os::unix::fs::PermissionsExt;

use interlog_tests::Server;

use super::*;

#[test]
fn erase_removes_a_session_and_tells_its_readers() {
    let server = Server::start();
    server.put("s", &text("private"));
    let mut watch = server.job(&["watch", "s"]);
    watch.stdout.expect("private");
    server.sh(&["erase", "s"]).ok();
    assert_has(&watch.finish().ok(), "The session was erased.");
    assert_has(&server.sh(&["show", "s"]).failed(), "SESSION_ERASED");
    assert_has(&server.sh(&["tail", "--no-follow"]).ok(), "erased by local");
}

#[test]
fn a_backup_is_private_and_replaces_a_file_only_when_told_and_whole() {
    let mut server = Server::start();
    server.put("s", &text("kept"));
    let folder = tempfile::tempdir().unwrap();
    let backup = |server: &Server, flags: &[&str]| {
        Job::start(server.line(&["backup", "copy"]).args(flags).current_dir(&folder)).finish()
    };
    let file = folder.path().join("copy");
    std::fs::write(&file, "older").unwrap();
    assert_has(&backup(&server, &[]).failed(), "--force");
    let report = json_lines(&backup(&server, &["--force", "--json"]).ok()).remove(0);
    let saved = std::fs::read(&file).unwrap();
    assert_eq!(report["bytes"], saved.len());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    server.kill();
    assert_has(&backup(&server, &["--force", "--retry-for", "0"]).failed(), "no backup was written");
    assert_eq!(std::fs::read(&file).unwrap(), saved);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
