//! `cargo xtask`: everything that is done to the workspace beside building it.

mod bench;
mod dist;
mod generate;
mod lints;
mod package;
mod python;
mod released;
mod suites;
mod task;
mod typescript;
mod web;
mod workspace;

use anyhow::{Result, bail};

use crate::workspace::Workspace;

const USAGE: &str = "\
cargo xtask test [SUITE...]    run the tests: cargo's, then those that need PostgreSQL, Python, Node or a browser
cargo xtask lint [LINT...]     run the linters and type checkers
cargo xtask generate [WHAT...] write the SDKs' generated code and the command line's reference again
cargo xtask bench [--quick]    measure the dist binary beside Valkey and PostgreSQL; --help lists the other flags
cargo xtask bench pages        measure the web pages in Chromium
cargo xtask dist [KIND...]     build the binary, and package it in target/packages: as an archive, as wheels and for npm
cargo xtask dist --binary PATH package one that is already built
cargo xtask package            install the binary from git and from its packages, and run the demo with each";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some((command, names)) = arguments.split_first() else { bail!("{USAGE}") };
    let workspace = Workspace::new()?;
    match command.as_str() {
        "test" => task::run_all(&workspace, suites::ALL, names),
        "lint" => task::run_all(&workspace, lints::ALL, names),
        "generate" => task::run_all(&workspace, generate::ALL, names),
        "bench" => bench::run(&workspace, names),
        "dist" => dist::run(&workspace, names),
        "package" => package::check(&workspace),
        _ => bail!("{USAGE}"),
    }
}
