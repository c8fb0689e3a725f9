//! What can be checked of the image without a Docker engine: its settings and commands, on the real binary.

use interlog_tests::{Server, fails, interlog, succeeds};

const DOCKERFILE: &str = include_str!("../../docker/Dockerfile");

/// The rest of the last instruction of this kind.
fn instruction(kind: &str) -> &'static str {
    DOCKERFILE.lines().rev().find_map(|line| line.strip_prefix(kind)?.strip_prefix(' ')).unwrap()
}

fn words(json: &str) -> Vec<&str> {
    serde_json::from_str(json).unwrap()
}

#[test]
fn the_image_is_not_root_and_builds_with_the_workspaces_rust() {
    assert_eq!(instruction("USER"), "65532:65532");
    assert!(DOCKERFILE.contains(&format!("FROM rust:{}-", env!("CARGO_PKG_RUST_VERSION"))));
}

/// A binary does not start on an older glibc than it was built with.
#[test]
fn it_runs_on_the_debian_that_it_is_built_on() {
    assert!(DOCKERFILE.contains("-trixie AS build") && instruction("FROM").contains("-debian13:"));
}

#[test]
fn its_command_reads_its_variables_and_will_not_start_open() {
    let folder = Server::stopped(&[]);
    let variables: Vec<_> = instruction("ENV").split(' ').map(|pair| pair.split_once('=').unwrap()).collect();
    let help = succeeds(&mut interlog(&["serve", "--help"]));
    assert!(variables.iter().all(|(name, _)| help.contains(&format!("{name}="))));
    let mut command = interlog(&words(instruction("CMD")));
    assert!(
        fails(command.envs(variables).env("INTERLOG_DATA", folder.data())).contains("interlog token create")
    );
}

#[test]
fn its_health_check_needs_no_token_and_fails_with_the_server() {
    let check = words(instruction("HEALTHCHECK").split_once(" CMD ").unwrap().1);
    assert_eq!(check[..1], words(instruction("ENTRYPOINT")));
    let mut server = Server::start();
    server.token("ops", "admin");
    succeeds(&mut server.command(&check[1..]));
    server.kill();
    fails(&mut server.command(&check[1..]));
}
