//! Durable storage for the Interlog ledger: the [`Store`] trait, and stores that keep its contract.

mod cursor;
mod error;
mod store;
mod token;

pub use cursor::{Identity, Position};
pub use error::{StoreError, StoreResult};
pub use store::*;
pub use token::Token;
