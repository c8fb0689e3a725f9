//! Durable storage for the Interlog ledger: the [`Store`] trait, and stores that keep its contract.

#[cfg(test)]
mod contract;
mod cursor;
pub mod embedded;
mod error;
pub mod postgres;
mod store;
mod token;

pub use cursor::{Identity, Position};
pub use error::{StoreError, StoreResult};
pub use store::*;
pub use token::Token;
