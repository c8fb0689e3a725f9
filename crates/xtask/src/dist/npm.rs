//! The npm package that holds this platform's binary, the launcher that picks one, and the SDK's pure package.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};
use xshell::cmd;

use super::platform::{self, Platform};
use super::{Job, VERSION};
use crate::typescript;

pub(super) fn build(job: &Job) -> Result<()> {
    let (sh, out) = (&job.workspace.sh, job.out);
    let native = job.stage("npm-native", &[&job.binary])?;
    sh.write_file(native.join("package.json"), format!("{:#}\n", native_manifest(job.platform)))?;
    let launcher = job.stage("npm-launcher", &[Path::new("packaging/npm/interlog.cjs")])?;
    sh.write_file(launcher.join("package.json"), format!("{:#}\n", launcher_manifest()))?;
    typescript::build(job.workspace)?;
    let sdk = job.workspace.root.join(typescript::FOLDER);
    let pack =
        cmd!(sh, "npm pack --silent --ignore-scripts --pack-destination {out} {native} {launcher} {sdk}");
    Ok(pack.ignore_stdout().run()?)
}

fn native_name(platform: &Platform) -> String {
    format!("interlog-cli-{}", platform.name())
}

fn native_manifest(platform: &Platform) -> Value {
    let mut manifest = json!({
        "name": native_name(platform),
        "version": VERSION,
        "description": format!("The interlog binary for {}, which interlog-cli runs", platform.name()),
        "license": env!("CARGO_PKG_LICENSE"),
        "os": [platform.os],
        "cpu": [platform.cpu],
        "preferUnplugged": true,
    });
    if let ("linux", Some(fields)) = (platform.os, manifest.as_object_mut()) {
        fields.insert("libc".into(), json!(["glibc"]));
    }
    manifest
}

/// npm installs the one optional dependency that fits the machine, so there is no install script.
fn launcher_manifest() -> Value {
    let natives: Map<_, _> = platform::ALL.iter().map(|each| (native_name(each), VERSION.into())).collect();
    json!({
        "name": "interlog-cli",
        "version": VERSION,
        "description": "The interlog command: a ledger of what AI agents do and ask",
        "license": env!("CARGO_PKG_LICENSE"),
        "bin": { "interlog": "interlog.cjs" },
        "engines": { "node": ">=20" },
        "optionalDependencies": natives,
    })
}
