//! Interlog over gRPC, gRPC-Web and HTTP, on one port. The transports only translate; the engine decides.

mod connections;
mod credential;
mod error;
mod grpc;
mod guard;
mod health;
mod http;
mod intake;
mod other;
mod refusal;
mod router;
mod server;
mod tls;

pub use error::StartError;
#[doc(hidden)]
pub use http::paths;
pub use other::IsLocal;
pub use server::{Config, Server};
pub use tls::TlsFiles;
