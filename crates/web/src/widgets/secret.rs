//! A secret that is shown once.

use maud::{Markup, html};

/// The script shows the button where the browser lets it copy.
pub fn secret(text: &str) -> Markup {
    html! {
        pre #secret.code.secret { (text) }
        button type="button" data-copies="secret" aria-live="polite" hidden { "Copy" }
    }
}
