//! What analysts count.
//!
//! One fold, [`Facts`], turns a session's events into a row for each call and question. Statistics, the
//! search of sessions and the exported table are all made from those rows, so they cannot disagree.

mod degradation;
mod facts;
mod search;
mod spread;
mod tally;
mod trial;

pub use degradation::Degradation;
pub use facts::{Fact, Facts, Period, Row};
pub use search::{Search, Wanted};
pub use tally::Tally;
pub use trial::Trial;
