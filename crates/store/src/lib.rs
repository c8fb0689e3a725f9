//! Durable storage for the Interlog ledger: the [`embedded`] store, the [`postgres`] store, and the [`Store`] trait
//! for any other.

#[doc(hidden)]
pub mod backend;
#[cfg(test)]
mod contract;
mod cursor;
pub mod embedded;
mod error;
mod json;
#[cfg(any(test, feature = "memory"))]
#[doc(hidden)]
pub mod memory;
mod notes;
pub mod postgres;
mod released;
#[doc(hidden)]
pub mod secret;

pub use notes::{Notes, NotesEdit};
pub use released::*;
