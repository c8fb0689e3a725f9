//! Each check of `interlog doctor`, on a setup that has its fault.

use std::time::{Duration, SystemTime};

use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use interlog_core::model::Time;
use interlog_tests::{Server, eventually};
use serde_json::json;
use tonic::body::Body;
use tonic::transport::Channel;
use tower::ServiceExt;

use super::*;
use crate::access::team::{Team, call, secret, with};

/// The exit code, and each finding but those that are ok as `check status: message / cure`.
pub fn doctor(shell: &(impl Shell + ?Sized), args: &[&str]) -> (i32, String) {
    let ran = shell.sh(&[&["doctor", "--json"], args].concat());
    let in_words = |finding: &Value| {
        let [check, status, message, cure] =
            ["check", "status", "message", "cure"].map(|key| finding[key].as_str().unwrap());
        format!("{check} {status}: {message} / {cure}\n")
    };
    (
        ran.code.unwrap(),
        json_lines(&ran.stdout).iter().filter(|it| it["status"] != "ok").map(in_words).collect(),
    )
}

#[track_caller]
pub fn assert_finds((code, found): (i32, String), wanted_code: i32, words: &[&str]) {
    words.iter().for_each(|words| assert_has(&found, words));
    assert_eq!((code, found.lines().count()), (wanted_code, 1), "{found}");
}

#[test]
fn a_sound_setup_passes_every_check() {
    let team = Team::embedded(&[]);
    let report = team.last().sh(&["doctor", "--token", &team.root, "--role", "admin"]).ok();
    let checks =
        Vec::from_iter(report.lines().map(|line| Vec::from_iter(line.split_whitespace().take(2)).join(" ")));
    assert_eq!(checks, ["ok server", "ok version", "ok clock", "ok access", "ok token", "ok notices"]);
    assert_has(&report, "you are root (admin)");
    let guest = secret(team.admin().post("/v1/sessions/s/guests", json!({"person": "cy"})));
    assert_eq!(doctor(team.last(), &["--token", &guest]), (0, String::new()));
}

#[test]
fn an_open_ledger_is_a_warning_whose_cure_works() {
    let mut server = Server::start();
    assert_finds(doctor(&server, &[]), 3, &["access warning", "approve its own calls", "interlog init"]);
    assert_has(
        &doctor(&server, &["--token", "of-another-ledger"]).1,
        "token warning: this ledger has no tokens",
    );
    server.kill();
    let tokens = json_lines(&interlog_tests::succeeds(&mut server.command(&["init", "--json"])));
    server.resume();
    assert_eq!(doctor(&server, &["--token", tokens[0]["token"].as_str().unwrap()]), (0, String::new()));
}

#[test]
fn a_server_that_cannot_be_reached_is_the_only_finding() {
    let mut server = Server::start();
    let elsewhere = format!("{}/elsewhere", server.url());
    assert_finds(doctor(elsewhere.as_str(), &[]), 1, &["server failed", "is no ledger", "--public-url"]);
    assert_finds(doctor("ftp://localhost", &[]), 1, &["server failed", "Correct --server"]);
    let with_tls = server.url().replace("http:", "https:");
    assert_finds(doctor(with_tls.as_str(), &["--retry-for", "0s"]), 1, &["server failed", "use http://"]);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    assert_finds(doctor(url.as_str(), &[]), 1, &["server failed", "does not answer"]);
    server.kill();
    assert_finds(doctor(&server, &["--retry-for", "0s"]), 1, &["server failed", "interlog serve"]);
}

#[test]
fn a_certificate_of_another_authority_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, pem: String| {
        let file = folder.path().join(name);
        std::fs::write(&file, pem).unwrap();
        file.display().to_string()
    };
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let (cert, key) = (write("cert", own.cert.pem()), write("key", own.signing_key.serialize_pem()));
    let server = Server::start_with(&["--tls-cert", &cert, "--tls-key", &key]);
    let found = doctor(&server, &["--ca-cert", &write("other", other.cert.pem())]);
    assert_finds(found, 1, &["server failed", "INTERLOG_CA_CERT"]);
}

#[test]
fn a_token_that_is_missing_wrong_or_about_to_expire_is_named() {
    let team = Team::embedded(&[]);
    let server = team.last();
    for args in [&[][..], &["--token", "il_wrong"], &["--token", "two\nlines"]] {
        assert_finds(doctor(server, args), 1, &["token failed", "Set INTERLOG_TOKEN"]);
    }
    let found = doctor(server, &["--token", &team.root, "--role", "agent"]);
    assert_finds(found, 1, &["token failed", "(admin), and not agent", "--role agent"]);
    let lasting = |name, days: u64| {
        team.token(json!({"name": name, "role": "agent", "expires_in_ms": days * 86_400_000}))
    };
    let found = doctor(server, &["--token", &lasting("brief", 6)]);
    assert_finds(found, 3, &["token warning", "interlog token rotate brief"]);
    assert_eq!(doctor(server, &["--token", &lasting("long", 8)]), (0, String::new()));
}

/// The URL of a proxy that replaces or removes one header of the server's replies.
fn altering(server: &Server, name: &'static str, value: Option<String>) -> String {
    let (listener, upstream) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), server.url().to_owned());
    let url = format!("http://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    let serve = async move {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        let upstream = Channel::from_shared(upstream).unwrap().connect_lazy();
        let pass_on = service_fn(move |request: hyper::Request<_>| {
            let value = value.clone();
            let alter = move |mut reply: hyper::Response<Body>| {
                reply.headers_mut().remove(name);
                if let Some(value) = value {
                    reply.headers_mut().insert(name, value.parse().unwrap());
                }
                reply
            };
            upstream.clone().map_response(alter).oneshot(request.map(Body::new))
        });
        while let Ok((socket, _)) = listener.accept().await {
            let server = http2::Builder::new(TokioExecutor::new());
            tokio::spawn(server.serve_connection(TokioIo::new(socket), pass_on.clone()));
        }
    };
    std::thread::spawn(|| {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve)
    });
    url
}

#[test]
fn another_version_and_another_time_are_warnings() {
    let team = Team::embedded(&[]);
    let with = |name, value| doctor(altering(team.last(), name, value).as_str(), &["--token", &team.root]);
    assert_finds(
        with("interlog-version", Some("9.0.0".into())),
        3,
        &["version warning", "is 9.0.0", "Upgrade"],
    );
    assert_finds(with("interlog-version", None), 3, &["version warning", "too old"]);
    let (now, hour) = (SystemTime::now(), Duration::from_secs(3_600));
    for (time, side) in [(now + hour, "ahead of"), (now - hour, "behind")] {
        assert_finds(
            with("interlog-time", Some(Time::from(time).to_string())),
            3,
            &["clock warning", side, "NTP"],
        );
    }
}

#[test]
fn a_notifier_that_fails_or_is_gone_is_named() {
    let (team, receiver) =
        (Team::embedded(&[]), interlog_tests::Fake::start(|_| interlog_tests::Reply::status(500)));
    let (server, file) = (team.last(), team.last().path("notify.toml"));
    let channel = format!(
        "[[channel]]\nname = 'wake'\ntype = 'webhook'\nurl = '{}'\nsecret_env = 'SECRET'",
        receiver.url()
    );
    std::fs::write(&file, channel).unwrap();
    let mut notify = team.command(&["notify", file.to_str().unwrap()]);
    let mut notifier = Job::start(notify.env("SECRET", "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="));
    notifier.stderr.expect(" notices");
    let ask = || doctor(server, &["--token", &team.root]);
    assert_eq!(ask(), (0, String::new()));

    team.admin().append("s", json!([with(call("pay"), "require_confirmation", true)]));
    let found = eventually("the fault is stored", || Some(ask()).filter(|(code, _)| *code != 0));
    assert_finds(found, 3, &["notices warning", "500", "interlog notify --test"]);

    notifier.signal(rustix::process::Signal::TERM).ok();
    assert_finds(ask(), 1, &["notices failed", "no notifier", "interlog channels --forget wake"]);
}

#[test]
fn a_notifier_that_lags_is_named() {
    let team = Team::embedded(&[]);
    let due = Time::from(SystemTime::now() - Duration::from_secs(600));
    let channels = json!([{"name": "wake", "state": "", "backlog": 3, "oldest_due": due}]);
    // A lease is short, so it is taken anew for each look.
    let found = eventually("the lease outlasts the look", || {
        for renew in [false, true] {
            team.admin()
                .post("/v1/channels", json!({"holder": "slow", "channels": channels, "renew": renew}));
        }
        Some(doctor(team.last(), &["--token", &team.root]))
            .filter(|(_, found)| !found.contains("no notifier"))
    });
    assert_finds(found, 1, &["notices failed", "lags by 1", "3 notices to deliver"]);
}
