//! What analysts count.
//!
//! One fold, [`Facts`], turns a session's events into a row for each call and question. Statistics, the
//! search of sessions and the exported table are all made from those rows, so they cannot disagree.

mod decisions;
mod degradation;
mod facts;
mod family;
mod pending;
mod search;
mod spread;
mod tally;
mod terms;
mod trend;
mod trial;

pub use decisions::DecisionSearch;
pub use degradation::Degradation;
pub use facts::{Fact, Facts, Period, Row};
pub use family::family_tree;
pub use pending::{PendingSearch, Waitlist};
pub use search::{Search, Wanted};
pub use tally::Tally;
pub use terms::LabelFilter;
pub use trend::Trend;
pub use trial::Trial;
