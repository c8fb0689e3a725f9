//! Approvals: who may give one, how many a call needs, and what they cover.
//!
//! A [`Gate`] is the state of one call that takes an approval. The session folds events into it, and decisions ask it.

mod gate;
mod quorum;
mod voting;

pub(crate) use gate::{Decision, Gate, is_standing};
pub(crate) use voting::{Accept, Shortfall};
