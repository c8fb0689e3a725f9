//! Parts as HTML.

mod card;
pub mod chart;
mod chip;
mod controls;
mod field;
pub mod json;
mod registry;
pub mod session;
pub mod text;
pub mod time;

pub use card::{Card, gone, part_id};
