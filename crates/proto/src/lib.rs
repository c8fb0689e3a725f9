//! Interlog's gRPC contract, and its conversion to and from the types of `interlog-core`.

mod codec;
mod convert;
mod events;
mod mapping;
mod released;
mod status;

pub use codec::StrictCodec;
pub use convert::{Convert, Malformed};
pub use released::{error_from_status, status_from_error};
pub use status::{from_status, grpc_code, http_status, to_status};

/// The generated package `interlog.v1`.
#[allow(missing_docs, clippy::all, clippy::restriction, reason = "generated")]
pub mod v1 {
    tonic::include_proto!("interlog.v1");
}

/// The encoded `FileDescriptorSet` of the package, with its comments.
pub const DESCRIPTOR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptor.bin"));

/// The header in which the reply to a health check has the server's version.
pub const VERSION_HEADER: &str = "interlog-version";

/// The header in which the reply to a health check has the server's time, in RFC 3339.
pub const TIME_HEADER: &str = "interlog-time";
