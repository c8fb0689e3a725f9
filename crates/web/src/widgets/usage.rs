//! What a call or a turn used up, with every digit.

use interlog_core::model::{Quantity, Usage};
use maud::{Markup, html};

use crate::text::{exact, grouped};

/// A fact for each name.
pub fn usage(usage: &Usage) -> Markup {
    html! { @for (name, quantity) in usage { span { (amount(*quantity)) " " (exact(name)) } } }
}

/// Such as `10,000.25`.
pub fn amount(quantity: Quantity) -> String {
    let text = quantity.to_string();
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    whole.parse().map_or_else(|_| text.clone(), |whole| grouped(whole) + fraction)
}
