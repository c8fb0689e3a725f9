//! Durable storage for the Interlog ledger: the [`Store`] trait, and stores that keep its contract.

#[cfg(test)]
mod contract;
mod cursor;
pub mod embedded;
mod error;
pub mod postgres;
mod staged;
mod store;
mod stretch;
mod token;

pub use cursor::{Identity, Position};
pub use error::{StoreError, StoreResult};
pub use staged::Staged;
pub use store::*;
pub use stretch::{Stretch, Unread};
pub use token::Token;
