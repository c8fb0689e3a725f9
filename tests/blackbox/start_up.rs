//! What stops a server from starting: it names the cause and the cure, and changes nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use interlog_tests::{Server, binary, fails, files, interlog, succeeds};
use serde_json::json;

fn stopped_ledger() -> Server {
    let mut server = Server::start();
    for _ in 0..10 {
        server.http().append("s", json!([{"type": "turn_started", "data": {"text": "hello"}}]));
    }
    assert!(server.terminate().success());
    server
}

fn serve(server: &Server, flags: &[&str]) -> Command {
    let mut command = server.command(&["serve"]);
    command.env("INTERLOG_LISTEN", "127.0.0.1:0").args(flags);
    command
}

#[track_caller]
fn assert_refuses(server: &Server, command: &mut Command, words: &[&str]) {
    let before = files(&server.data());
    let message = fails(command);
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
    assert!(files(&server.data()) == before, "the data folder changed");
}

fn change_segment(server: &Server, change: impl FnOnce(&mut Vec<u8>)) -> PathBuf {
    let segment = server.data().join("log/0000000001.log");
    let mut bytes = fs::read(&segment).unwrap();
    change(&mut bytes);
    fs::write(&segment, bytes).unwrap();
    segment
}

#[test]
fn a_segment_that_is_cut_short() {
    let server = stopped_ledger();
    assert!(succeeds(&mut server.command(&["verify"])).contains("10 events"));
    let segment = change_segment(&server, |bytes| bytes.truncate(600));
    let words = [segment.to_str().unwrap(), "damaged at byte", "interlog salvage"];
    assert_refuses(&server, &mut serve(&server, &[]), &words);
    assert_refuses(&server, &mut server.command(&["verify"]), &words);
}

#[test]
fn a_newer_format() {
    let server = stopped_ledger();
    change_segment(&server, |bytes| bytes[8] = 2);
    assert_refuses(&server, &mut serve(&server, &[]), &["format 2", "Upgrade"]);
}

#[test]
fn a_locked_folder() {
    let server = Server::start();
    assert!(fails(&mut serve(&server, &[])).contains("locked by another Interlog process"));
    server.http().append("s", json!([{"type": "turn_started"}]));
}

#[test]
fn a_read_only_folder() {
    const NOBODY: u32 = 65_534;
    let server = stopped_ledger();
    let set_modes = |folders, others| {
        for (path, _) in files(&server.data()) {
            fs::set_permissions(&path, fs::Permissions::from_mode(others)).unwrap();
            let parents = path.ancestors().skip(1).take_while(|parent| parent.starts_with(server.data()));
            parents
                .for_each(|parent| fs::set_permissions(parent, fs::Permissions::from_mode(folders)).unwrap());
        }
    };
    set_modes(0o555, 0o444);
    let mut command = serve(&server, &[]);
    // Root may write anywhere, so the server runs as another user, from a place which that user can reach.
    if rustix::process::geteuid().is_root() {
        fs::set_permissions(server.path(""), fs::Permissions::from_mode(0o755)).unwrap();
        succeeds(Command::new("cp").arg(binary()).arg(server.path("interlog")));
        command = Command::new(server.path("interlog"));
        command
            .args(["serve", "--listen", "127.0.0.1:0", "--data"])
            .arg(server.data())
            .uid(NOBODY)
            .gid(NOBODY);
    }
    assert_refuses(&server, &mut command, &["read-only", "write access"]);
    set_modes(0o700, 0o600);
}

#[test]
fn a_taken_port() {
    let (running, other) = (Server::start(), Server::stopped(&[]));
    assert_refuses(
        &other,
        &mut serve(&other, &["--listen", running.address()]),
        &[running.address(), "--listen"],
    );
    assert!(!other.data().exists());
}

#[test]
fn a_bad_certificate() {
    let server = Server::stopped(&[]);
    let identity = || rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    fs::write(server.path("cert.pem"), identity().cert.pem()).unwrap();
    fs::write(server.path("key.pem"), identity().signing_key.serialize_pem()).unwrap();
    for (cert, cause) in [
        ("missing.pem", "missing.pem"),
        ("key.pem", "no certificate"),
        ("cert.pem", "does not go with the key"),
    ] {
        let mut command = serve(&server, &[]);
        command.arg("--tls-cert").arg(server.path(cert)).arg("--tls-key").arg(server.path("key.pem"));
        assert_refuses(&server, &mut command, &[cause, "PEM"]);
    }
    assert!(!server.data().exists());
}

#[test]
fn an_open_ledger_off_loopback() {
    let server = Server::stopped(&[]);
    let mut command = interlog(&["serve", "--listen", "0.0.0.0:0", "--data"]);
    assert_refuses(&server, command.arg(server.data()), &["loopback only", "interlog token create"]);
    assert!(!server.data().exists());
}
