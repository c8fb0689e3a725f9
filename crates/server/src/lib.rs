//! Interlog over gRPC, gRPC-Web and HTTP, on one port. The transports only translate; the engine decides.

mod connections;
mod grpc;
mod guard;
mod http;
mod intake;
mod pass;
mod refusal;
mod router;
mod server;
mod tail;
mod tls;

pub use server::{Config, Server, StartError};
pub use tls::TlsFiles;
