//! A database that is away, out of reach or not what it was.

use interlog_cluster::{Cluster, PASSWORD};
use interlog_tests::{Server, eventually, fails, interlog, succeeds};
use serde_json::json;

use super::{Fleet, text};

fn until_health_is(status: u16, server: &Server) {
    eventually("health says so", || (server.http().text("GET", "/healthz", "").0 == status).then_some(()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn calls_are_unavailable_while_the_database_is_away_and_work_again_by_themselves() {
    let mut fleet = Fleet::start_with(&["--log", "debug"]);
    let http = fleet.a.http();
    http.append("s", json!([text("before")]));
    fleet.database.crash().unwrap();
    until_health_is(503, &fleet.a);
    let from_afar = http.clone().with("host", "ledger.example.com");
    for (status, reply) in [
        http.try_append("s", json!([text("before")])),
        http.try_append("s", json!([text("during")])),
        http.json("GET", "/v1/sessions/s", ""),
        http.json("POST", "/v1/sessions/s/lookup", r#"{"tool": "t"}"#),
        from_afar.json("GET", "/v1/pending", ""),
    ] {
        assert_eq!((status, &reply["error"]["reason"]), (503, &json!("UNAVAILABLE")));
    }
    eventually("gRPC health fails", || {
        (!fleet.a.command(&["health"]).output().unwrap().status.success()).then_some(())
    });
    let (code, found) = crate::cli::doctor::doctor(&fleet.a, &[]);
    assert!(code == 1 && found.contains("its database is up") && found.contains("(UNAVAILABLE)"), "{found}");
    assert!(!found.contains("firewall"), "{found}");

    fleet.database.resume().unwrap();
    until_health_is(200, &fleet.a);
    assert_eq!(http.append("s", json!([text("after")]))["last_seq"], 2);
    let log = fleet.a.log();
    assert!(log.contains("the store failed") && log.contains("answers again"), "{log}");
    assert!(!log.contains(PASSWORD) && !fleet.b.log().contains(PASSWORD));
    assert!(fleet.a.terminate().success());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_start_that_fails_says_why_and_never_shows_the_password() {
    let database = Cluster::start().unwrap();
    database.sql("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0").unwrap();
    let url = database.url();
    let nobody_there =
        format!("postgres://u:{PASSWORD}@127.0.0.1:{}/db", interlog_cluster::free_port().unwrap());
    for (flags, cause) in [
        (&["--store", &url.replace(PASSWORD, &format!("{PASSWORD}!"))][..], "password authentication failed"),
        (&["--store", &url.replace("/postgres", "/missing")], "does not exist"),
        (&["--store", &url.replace("/postgres", "/latin")], "LATIN1"),
        (&["--store", &format!("{url}?sslmode=require")], "TLS"),
        (&["--store", &url.replace("postgres://", "mysql://")], "must look like"),
        (&["--store", &nobody_there], "cannot reach"),
        (&["--store", &url, "--max-name-bytes", "5000"], "at most 1024"),
        (&["--data", &url], "--store"),
    ] {
        let said = fails(interlog(&["serve", "--listen", "127.0.0.1:0"]).args(flags));
        assert!(said.contains(cause) && !said.contains(PASSWORD), "{said}");
    }
    let open = fails(&mut interlog(&["serve", "--listen", "0.0.0.0:0", "--store", &url]));
    assert!(open.contains("token create --store URL") && !open.contains(PASSWORD), "{open}");
    assert!(!succeeds(interlog(&["serve", "--help"]).env("INTERLOG_STORE", &url)).contains(PASSWORD));
    let without_password = url.replace(&format!(":{PASSWORD}"), "");
    succeeds(interlog(&["token", "list", "--store", &without_password]).env("PGPASSWORD", PASSWORD));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_used_and_verified_as_the_url_says() {
    let mut database = Cluster::create(&std::env::temp_dir()).unwrap();
    let identity = || rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let (own, other) = (identity(), identity());
    let files =
        [("own", own.cert.pem()), ("key", own.signing_key.serialize_pem()), ("other", other.cert.pem())];
    let [own, key, other] =
        files.map(|(name, pem)| database.put_file(name, &pem).unwrap().display().to_string());
    let only_tls = database.put_file("hba", "hostssl all all 127.0.0.1/32 scram-sha-256").unwrap();
    let settings = format!(
        "ssl = on\nssl_cert_file = '{own}'\nssl_key_file = '{key}'\nhba_file = '{}'",
        only_tls.display()
    );
    database.configure(&settings).unwrap();
    database.resume().unwrap();
    for (host, query, refusal) in [
        ("127.0.0.1", String::new(), None),
        ("127.0.0.1", "sslmode=require".into(), None),
        ("127.0.0.1", "sslmode=disable".into(), Some("no encryption")),
        ("127.0.0.1", format!("sslmode=verify-ca&sslrootcert={own}"), None),
        ("127.0.0.1", format!("sslmode=require&sslrootcert={other}"), Some("certificate")),
        ("localhost", format!("sslmode=verify-full&sslrootcert={own}"), None),
        ("127.0.0.1", format!("sslmode=verify-full&sslrootcert={own}"), Some("not valid for name")),
        ("localhost", "sslmode=verify-full".into(), Some("certificate")),
    ] {
        let url = format!("{}?{query}", database.url().replace("127.0.0.1", host));
        let mut list = interlog(&["token", "list", "--store", &url]);
        match refusal {
            None => drop(succeeds(&mut list)),
            Some(cause) => assert!(fails(&mut list).contains(cause), "{query}: {}", fails(&mut list)),
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_new_epoch_stops_the_servers_and_refuses_old_cursors() {
    let mut fleet = Fleet::start();
    let (cursor, _) = fleet.a.http().stream("/v1/tail").next().unwrap();
    fleet.database.sql("UPDATE interlog.ledger SET epoch = DEFAULT").unwrap();
    until_health_is(503, &fleet.a);
    assert!(fleet.a.log().contains("restart this server"));
    fleet.a.restart();
    let (_, reply) = fleet.a.http().json("GET", &format!("/v1/tail?cursor={}", cursor.unwrap()), "");
    assert_eq!(reply["error"]["reason"], "INVALID_CURSOR");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_running_server_reads_what_a_later_one_stores_and_takes_no_appends() {
    let fleet = Fleet::start();
    let http = fleet.a.http();
    http.append("s", json!([text("known")]));
    fleet.store_as_a_later_release("s");
    let (status, reply) = http.try_append("other", json!([text("refused")]));
    assert!(status == 503 && reply["error"]["message"].as_str().unwrap().contains("Upgrade"), "{reply}");
    until_health_is(503, &fleet.a);
    let events = http.get("/v1/sessions/s/events")["events"].clone();
    assert_eq!((&events[1]["data"]["delta"], &events[2]["type"]), (&json!("later"), &json!("vote_cast")));
    assert_eq!(http.get("/v1/sessions/s")["last_seq"], 3);
    assert_eq!(fleet.a.log().matches("Upgrade it").count(), 1);
}
