//! Generates the gRPC types with protox, so that no `protoc` is needed.
//!
//! `proto` here is a link to the workspace's folder, which lets `cargo package` take the files along.

use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true);
    compiler.open_files([
        "interlog/v1/access.proto",
        "interlog/v1/admin.proto",
        "interlog/v1/ledger.proto",
        "interlog/v1/notices.proto",
        "interlog/v1/policy.proto",
    ])?;
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("descriptor.bin"), compiler.encode_file_descriptor_set())?;

    let mut config = tonic_prost_build::Config::new();
    config.enable_type_names().btree_map(["."]).bytes(["."]);
    for large in [
        "Event.ruling",
        "Ruling.policy",
        "Ruling.person",
        "Part.policy",
        "Error.part",
        "WatchResponse.frame.snapshot",
        "WatchResponse.frame.update",
        "TailResponse.frame.event",
    ] {
        config.boxed(format!(".interlog.v1.{large}"));
    }
    tonic_prost_build::configure()
        .build_transport(false)
        .codec_path("crate::codec::StrictCodec")
        .compile_fds_with_config(compiler.file_descriptor_set(), config)?;
    Ok(())
}
