//! Parts as HTML, and what several pages draw.

mod body;
mod card;
pub mod chart;
mod chip;
mod controls;
mod field;
pub mod form;
mod help;
mod item;
mod secret;
mod shapes;
pub mod time;
mod usage;
mod why;
pub mod words;

pub use card::{Card, damage_notice, gone, import_notice, part_id, session_state};
pub use chip::standing;
pub use help::help;
pub use secret::secret;
pub use usage::{amount, usage};
pub use why::Why;
