//! The platforms that have packages, and what npm and Python call them.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// The first with arm64.
pub const OLDEST_MACOS: &str = "11.0";

pub struct Platform {
    /// Rust's names for the system and the processor.
    rust: (&'static str, &'static str),
    /// Node's `process.platform`.
    pub os: &'static str,
    /// Node's `process.arch`.
    pub cpu: &'static str,
    /// The processor in a wheel's tag.
    machine: &'static str,
}

pub const ALL: &[Platform] = &[
    Platform { rust: ("linux", "x86_64"), os: "linux", cpu: "x64", machine: "x86_64" },
    Platform { rust: ("linux", "aarch64"), os: "linux", cpu: "arm64", machine: "aarch64" },
    Platform { rust: ("macos", "x86_64"), os: "darwin", cpu: "x64", machine: "x86_64" },
    Platform { rust: ("macos", "aarch64"), os: "darwin", cpu: "arm64", machine: "arm64" },
];

impl Platform {
    pub fn of_this_machine() -> Result<&'static Self> {
        let found = ALL.iter().find(|platform| platform.rust == (OS, ARCH));
        found.with_context(|| format!("there are no packages for {OS} on {ARCH}"))
    }

    /// Such as `linux-x64`.
    pub fn name(&self) -> String {
        format!("{}-{}", self.os, self.cpu)
    }

    /// On Linux it names the newest glibc that the binary asks for, so pip refuses it where it would not start.
    pub fn wheel_tag(&self, sh: &Shell, binary: &Path) -> Result<String> {
        if self.os == "darwin" {
            return Ok(format!("macosx_{}_{}", OLDEST_MACOS.replace('.', "_"), self.machine));
        }
        let headers = cmd!(sh, "objdump --private-headers {binary}").read()?;
        let minor = |word: &str| word.strip_prefix("GLIBC_2.")?.split('.').next()?.parse::<u32>().ok();
        let newest = headers.split_whitespace().filter_map(minor).max();
        Ok(format!("manylinux_2_{}_{}", newest.context("the binary does not use glibc")?, self.machine))
    }
}
