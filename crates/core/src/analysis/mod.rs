//! What analysts count and look for.
//!
//! One fold, [`Facts`], turns a session's events into a row for each call and question. The exported table and each
//! [`Extract`] are made from those rows, and statistics and searches read extracts, so they cannot disagree.

mod decisions;
mod degradation;
mod extract;
mod facts;
mod family;
mod parts;
mod pending;
mod phrase;
mod scan;
mod search;
mod stats;
mod terms;
mod trial;

pub use decisions::DecisionSearch;
pub use degradation::Degradation;
pub use extract::{Draft, Extract, Rows, Section};
pub use facts::{Fact, Facts, Period, Response, Row};
pub use family::family_tree;
pub use parts::{PartPlace, PartSearch};
pub use pending::{PendingSearch, Waitlist};
pub use phrase::{Hits, Phrase};
pub use scan::{Analysis, Scan, Scope};
pub use search::{Search, Wanted};
pub use stats::{Tally, Trend};
pub use terms::LabelFilter;
pub use trial::Trial;
