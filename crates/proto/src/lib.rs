//! Interlog's gRPC contract, and its conversion to and from the types of `interlog-core`.

mod codec;
mod convert;
mod mapping;
mod status;

pub use codec::StrictCodec;
pub use convert::{Convert, Malformed};
pub use status::{error_from_status, grpc_code, http_status, status_from_error};

/// The generated package `interlog.v1`.
#[allow(missing_docs, clippy::all, clippy::restriction, reason = "generated")]
pub mod v1 {
    tonic::include_proto!("interlog.v1");
}

/// The encoded `FileDescriptorSet` of the package, with its comments.
pub const DESCRIPTOR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptor.bin"));
