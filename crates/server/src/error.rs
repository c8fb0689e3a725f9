//! Why a server cannot start.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// Why a server cannot start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The address cannot be had.
    #[error("cannot listen on {address}: {cause}. {}", listen_cure(.cause))]
    Listen {
        /// The address.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// A certificate or key is unusable.
    #[error("cannot use {} for TLS: {cause}. Give a PEM certificate chain and its PEM private key", .file.display())]
    Tls {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// An allowed origin is not an origin.
    #[error(
        "{0:?} is not a web origin. Write a scheme, a host and any port, such as https://app.example.com"
    )]
    Origin(String),
}

fn listen_cure(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::AddrInUse => "Stop the program that has the port, or choose another with --listen",
        _ => "Choose another address with --listen",
    }
}
