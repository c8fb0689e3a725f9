//! Connecting as psql does, and what stands in between. `cargo xtask test libpq` runs these.

use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use interlog_cluster::{Cluster, PASSWORD, free_port, programs};
use interlog_tests::{Server, eventually, fails, interlog, succeeds};

use super::*;
use crate::cli::job::Guard;

/// The commands of PostgreSQL's manual, in "Creating Certificates", and some certificates that must not pass.
const MAKE_CERTIFICATES: &str = r#"
    request() { openssl req -new -nodes -text -out $1.csr -keyout $1.key -subj "/CN=$2"; }
    sign() { name=$1 by=$2; shift 2; openssl x509 -req -in $name.csr -text -days 365 -CA $by.crt -CAkey $by.key -CAcreateserial -out $name.crt "$@"; }
    printf '[v3_ca]\nbasicConstraints = critical,CA:true\n' > ca.cnf
    for name in root stranger; do
        request $name root.example.com
        openssl x509 -req -in $name.csr -text -days 3650 -extfile ca.cnf -extensions v3_ca -signkey $name.key -out $name.crt
    done
    openssl req -new -x509 -days 365 -nodes -text -out self.crt -keyout self.key -subj /CN=localhost
    request middle middle.example.com; sign middle root -extfile ca.cnf -extensions v3_ca
    request signed localhost; sign signed root
    request chained localhost; sign chained middle; cat middle.crt >> chained.crt
    request forged localhost; sign forged signed; cat signed.crt >> forged.crt
    request expired localhost; sign expired root -days -1
    request elsewhere db.example.com; sign elsewhere root
    printf '[v3_ca]\nbasicConstraints = critical,CA:true\nnameConstraints = permitted;DNS:example.com\n[leaf]\nbasicConstraints = CA:false\n' > fenced.cnf
    request fenced fenced.example.com; sign fenced root -extfile fenced.cnf -extensions v3_ca
    request astray localhost; sign astray fenced -extfile fenced.cnf -extensions leaf; cat fenced.crt >> astray.crt
    request lapsed lapsed.example.com
    openssl x509 -req -in lapsed.csr -days -1 -extfile ca.cnf -extensions v3_ca -signkey lapsed.key -out lapsed.crt
    request orphan localhost; sign orphan lapsed -extfile fenced.cnf -extensions leaf
"#;

/// Whether each of psql and Interlog connects.
fn both_connect(url: &str, home: &Path, variables: &[(&str, String)]) -> [bool; 2] {
    let mut psql = Command::new(programs().unwrap().join("psql"));
    psql.args(["--no-psqlrc", "-c", "SELECT", url]);
    [psql, interlog(&["token", "list", "--store", url])].map(|mut command| {
        command
            .current_dir(home)
            .env("HOME", home)
            .envs(variables.iter().cloned())
            .output()
            .unwrap()
            .status
            .success()
    })
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn tls_succeeds_and_fails_where_it_does_for_psql() {
    let (folder, mut database) = (tempfile::tempdir().unwrap(), Cluster::start().unwrap());
    let home = folder.path();
    succeeds(Command::new("sh").args(["-ec", MAKE_CERTIFICATES]).current_dir(home));
    let url = database.url().replace("127.0.0.1", "localhost");
    let mode =
        |mode: &str, roots: &str| [("PGSSLMODE", mode.to_owned()), ("PGSSLROOTCERT", roots.to_owned())];
    assert_eq!(both_connect(&url, home, &mode("verify-full", "root.crt")), [false; 2], "with no TLS at all");

    for (name, version, root, is_signed, is_named) in [
        ("self", "TLSv1.3", "self.crt", true, true),
        ("signed", "TLSv1.3", "root.crt", true, true),
        ("signed", "TLSv1.2", "root.crt", true, true),
        ("chained", "TLSv1.3", "root.crt", true, true),
        ("elsewhere", "TLSv1.3", "root.crt", true, false),
        ("forged", "TLSv1.3", "root.crt", false, false),
        ("expired", "TLSv1.3", "root.crt", false, false),
        ("orphan", "TLSv1.3", "lapsed.crt", false, false),
        ("astray", "TLSv1.3", "root.crt", true, false),
    ] {
        let [cert, key] = ["crt", "key"].map(|kind| {
            let text = std::fs::read_to_string(home.join(format!("{name}.{kind}"))).unwrap();
            database.put_file(kind, &text).unwrap().display().to_string()
        });
        let settings = format!(
            "ssl = on\nssl_cert_file = '{cert}'\nssl_key_file = '{key}'\nssl_max_protocol_version = '{version}'"
        );
        database
            .configure(&settings)
            .and_then(|()| database.crash())
            .and_then(|()| database.resume())
            .unwrap();
        for (variables, connects) in [
            (&mode("require", "")[..1], true),
            (&mode("require", "stranger.crt"), false),
            (&mode("verify-ca", root), is_signed),
            (&mode("verify-full", root), is_named),
            (&mode("verify-full", "stranger.crt"), false),
        ] {
            let [psql, interlog] = both_connect(&url, home, variables);
            // OpenSSL holds a subject to name constraints only if it has a dot.
            assert!(
                interlog == connects && (psql == connects || name == "astray"),
                "{name} {version} {variables:?}"
            );
        }
        // psql knows this from version 16 on.
        let system =
            both_connect(&format!("{url}?sslrootcert=system"), home, &[("SSL_CERT_FILE", root.to_owned())]);
        assert_eq!(system[1], is_named, "{name}");
    }
    std::fs::create_dir(home.join(".postgresql")).unwrap();
    std::fs::write(home.join(".postgresql/root.crl"), "").unwrap();
    assert!(
        !both_connect(&url, home, &mode("verify-ca", "root.crt"))[1],
        "with a list that it would pass over"
    );
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_pooler_in_session_mode_works_and_any_other_is_refused_before_it_is_changed() {
    let database = Cluster::start().unwrap();
    let direct = database.url();
    let own_port = direct.rsplit_once(':').unwrap().1.trim_end_matches("/postgres");
    for (mode, round_robin) in [("transaction", 0), ("transaction", 1), ("statement", 0), ("session", 0)] {
        let port = free_port().unwrap();
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={own_port} user=interlog password={PASSWORD}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
             pool_mode = {mode}\nserver_round_robin = {round_robin}\nmin_pool_size = 3\n"
        );
        let mut command = Command::new("pgbouncer");
        command.env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin");
        if rustix::process::geteuid().is_root() {
            command.uid(65_534);
        }
        let _pooler = Guard(
            command.arg("--quiet").arg(database.put_file("pooler.ini", &settings).unwrap()).spawn().unwrap(),
        );
        eventually("the pooler listens", || TcpStream::connect(("127.0.0.1", port)).ok());
        let url = direct.replace(own_port, &port.to_string());
        if mode == "session" {
            Server::start_with(&["--store", &url]).http().append("s", json!([pay(1)]));
            continue;
        }
        assert!(
            fails(&mut interlog(&["token", "list", "--store", &url])).contains("pool_mode = transaction")
        );
        let mut psql = Command::new(programs().unwrap().join("psql"));
        assert_eq!(succeeds(psql.args(["--no-psqlrc", "-Atc", "SHOW enable_seqscan", &url])), "on\n");
    }
}
