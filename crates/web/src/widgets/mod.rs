//! Parts as HTML.

mod card;
pub mod chart;
mod chip;
mod controls;
mod field;
mod item;
mod registry;
mod secret;
pub mod session;
pub mod time;

pub use card::{AsOf, Card, Voting, damage_notice, gone, import_notice, part_id};
pub use secret::secret;
