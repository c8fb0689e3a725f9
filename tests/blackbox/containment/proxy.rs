//! A ledger behind a proxy. `cargo xtask test nginx` runs those that need one.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use interlog_cluster::free_port;
use interlog_tests::{PATIENCE, Server, eventually, interlog};

use super::*;
use crate::access::team::Team;
use crate::cli::job::{Guard, Job};

/// One process with this in its `http` block, whose files are beside the server's.
fn nginx(server: &Server, port: u16, http: &str) -> Guard {
    let folders =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};"));
    let main = format!(
        "daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {} {http} }}",
        folders.concat()
    );
    fs::write(server.path("nginx.conf"), main).unwrap();
    let mut command = Command::new("nginx");
    command.env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin");
    let nginx = Guard(
        command.args(["-e", "nginx.log", "-c", "nginx.conf", "-p"]).arg(server.path("")).spawn().unwrap(),
    );
    eventually("nginx listens", || TcpStream::connect(("127.0.0.1", port)).ok());
    nginx
}

/// Writes `cert.pem` and `key.pem` beside the server's files.
fn certify(server: &Server) {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    fs::write(server.path("cert.pem"), identity.cert.pem()).unwrap();
    fs::write(server.path("key.pem"), identity.signing_key.serialize_pem()).unwrap();
}

#[test]
#[ignore = "needs nginx and PostgreSQL"]
fn the_proxy_of_the_compose_example_goes_on_with_either_server() {
    let (mut team, [port, plain]) = (Team::on_postgres(&[]), [(); 2].map(|()| free_port().unwrap()));
    certify(team.last());
    let example = include_str!("../../../docker/nginx.compose.conf")
        .replace("server a:7420", &format!("server {}", team.servers[0].address()))
        .replace("server b:7420", &format!("server {}", team.servers[1].address()))
        .replace("listen 443", &format!("listen 127.0.0.1:{plain}; listen 127.0.0.1:{port}"))
        .replace("/run/secrets/", team.last().path("").to_str().unwrap());
    let _nginx = nginx(team.last(), port, &example);
    let mut doctor = team.command(&["doctor", "--server", &format!("https://localhost:{port}")]);
    doctor.env("INTERLOG_CA_CERT", team.last().path("cert.pem"));
    let http = Http::new(&format!("http://127.0.0.1:{plain}")).with_token(&team.root);
    for away in 0..2 {
        team.servers[away].kill();
        interlog_tests::succeeds(&mut doctor);
        // nginx takes the servers in turn, so one of these goes to the one that is away.
        let seqs = [1, 2].map(|amount| http.append("s", json!([pay(amount)]))["last_seq"].clone());
        assert_eq!(seqs, [2 * away + 1, 2 * away + 2]);
        team.servers[away].resume();
    }
}

#[test]
#[ignore = "needs nginx"]
fn clients_behind_the_example_live_through_a_restart_of_the_ledger() {
    let (mut server, port) =
        (Server::start_with(&["--public-url", "https://localhost/interlog"]), free_port().unwrap());
    let token = server.token("ada", "admin");
    certify(&server);
    let example = include_str!("../../../docker/nginx.conf")
        .replace("127.0.0.1:7420", server.address())
        .replace("listen 443", &format!("listen 127.0.0.1:{port}"))
        .replace("/etc/interlog/", server.path("").to_str().unwrap());
    // The same block without TLS, for the plain HTTP client.
    let plain = free_port().unwrap();
    let _nginx = nginx(
        &server,
        port,
        &example.replace("ssl http2;", &format!("ssl http2; listen 127.0.0.1:{plain};")),
    );
    let certificate = server.path("cert.pem");
    let job = |args: &[&str]| {
        let mut command = interlog(args);
        command.env("INTERLOG_SERVER", format!("https://localhost:{port}")).env("INTERLOG_TOKEN", &token);
        Job::start(command.env("INTERLOG_CA_CERT", &certificate))
    };
    let (mut watch, ask) = (job(&["watch", "s"]), job(&["ask", "--session", "s", "Ship it?"]));
    watch.stdout.expect("Ship it?");

    server.kill();
    let failures = || fs::read_to_string(server.path("nginx.log")).unwrap();
    eventually("both have had a 502", || {
        ["Watch", "WaitPart"]
            .iter()
            .all(|call| failures().lines().any(|line| line.contains("refused") && line.contains(call)))
            .then_some(())
    });
    server.resume();
    let http = Http::new(&format!("http://127.0.0.1:{plain}")).with_token(&token);
    let number = http.get("/v1/pending")["parts"][0]["part"].as_u64().unwrap();
    let mut events = http.stream(&format!("/v1/sessions/s/watch?after_seq={number}"));
    http.append("s", json!([{"type": "answer", "data": {"part": number, "action": "accept", "content": {"answer": "by sea"}}}]));
    assert!(events.any(|(_, frame)| frame["update"]["event"]["type"] == "answer"));
    assert!(ask.finish().ok().contains("by sea"));
    watch.stdout.expect("by sea");
    let under_a_path = format!("https://localhost:{port}/interlog/");
    assert!(job(&["show", "s", "--server", &under_a_path]).finish().ok().contains("by sea"));
    assert_eq!(http.grpc_web_status("ListPending", &[]), "0");
}

#[test]
#[ignore = "needs nginx"]
fn a_bare_proxy_pass_does_not_open_a_ledger_that_has_no_token() {
    let (server, port) = (Server::start(), free_port().unwrap());
    let _nginx = nginx(
        &server,
        port,
        &format!("server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {}; }} }}", server.url()),
    );
    let http = Http::new(&format!("http://127.0.0.1:{port}"));
    assert_eq!([http.text("GET", "/", "").0, http.try_append("s", json!([pay(1)])).0], [403; 2]);
    http.with_token(&server.token("ada", "admin")).get("/v1/pending");
}

#[test]
fn an_open_ledger_refuses_forwarded_requests_unless_it_is_told_not_to() {
    let (strict, lenient) = (Server::start(), Server::start_with(&["--allow-proxy"]));
    for header in ["forwarded", "via", "x-real-ip", "x-forwarded-for", "x-forwarded-proto"] {
        let [refused, served] =
            [&strict, &lenient].map(|server| server.http().with(header, "x").text("GET", "/v1/pending", ""));
        assert!(refused.0 == 403 && refused.1.contains("--allow-proxy") && served.0 == 200, "{header}");
    }
    assert!(
        strict.http().metric("foreign_requests_total") == Some(5.0) && strict.log().contains("--allow-proxy")
    );
}

#[test]
fn an_idle_connection_is_closed_when_the_flag_says() {
    let server = Server::start_with(&["--idle-timeout", "200ms"]);
    let mut socket = TcpStream::connect(server.address()).unwrap();
    socket.write_all(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    socket.set_read_timeout(Some(PATIENCE / 3)).unwrap();
    socket.read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn an_event_source_is_told_to_stop_once_it_has_all_of_a_closed_session() {
    let server = Server::start();
    server.http().append("s", json!([{"type": "turn_started"}, {"type": "session_closed"}]));
    for query in ["", "?after_seq=1", "?after_seq=2", "?with_epoch=true"] {
        let path = format!("/v1/sessions/s/watch{query}");
        let last_id = server.http().stream(&path).filter_map(|(id, _)| id).last().unwrap();
        assert_eq!(server.http().with("last-event-id", &last_id).text("GET", &path, "").0, 204, "{query}");
    }
    assert_eq!(server.http().with("last-event-id", "1").stream("/v1/sessions/s/watch").count(), 3);
}
