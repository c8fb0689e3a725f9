//! Every name of the first release, in the shape that it had, and the bridge to the [`Backend`] traits.

mod from_backend;
mod into_backend;
mod store;
pub(crate) mod token;

use std::sync::Arc;

pub use store::*;
pub use token::Token;

use crate::backend::Backend;
pub use crate::backend::{
    Budget, Change, Changes, Erase, Health, Identity, Position, Presence, SessionQuery, Waiting,
    WaitingQuery, Written,
};
pub use crate::error::{StoreError, StoreResult};

/// A store as the engine uses it.
#[doc(hidden)]
pub fn backend_of(store: Arc<dyn Store>) -> Arc<dyn Backend> {
    store.clone().backend().unwrap_or_else(|| Arc::new(into_backend::Foreign(store, Default::default())))
}
