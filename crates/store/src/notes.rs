//! What operators and servers leave for each other beside the log.

use interlog_core::model::Time;
use serde::{Deserialize, Serialize};

/// None of it is history, so a backup leaves it out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Notes {
    /// The latest time that a server has seen come, or an operator has confirmed.
    pub seen_time: Option<Time>,
    /// The time from which the clock last jumped far back. Events may be this new, whatever their dates say.
    pub set_back_from: Option<Time>,
    /// The names of revoked tokens whose parts are yet to be withdrawn.
    pub withdrawals: Vec<String>,
    /// Signs guests' tokens and sign-ins. Without it, those that were made stop working.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signing_key: Option<String>,
}

/// A change to the notes, which is made while nobody else makes one.
pub type NotesEdit = Box<dyn FnOnce(&mut Notes) + Send>;
