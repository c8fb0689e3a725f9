//! The overlay that lists a page's keys.

use maud::{Markup, html};

/// Those of every page with a request on it.
const ANSWERING: [(&str, &str); 5] = [
    ("a", "Go to Approve or Accept. Enter then presses it"),
    ("r", "Go to Reject or Decline. Enter then presses it"),
    ("e", "Open the editor for a call’s arguments"),
    ("Esc", "Leave a field, or close this"),
    ("?", "Show these keys"),
];

/// The script shows the button.
pub fn help(keys: &[(&str, &str)]) -> Markup {
    html! {
        button #show-help.quiet type="button" data-key="?" data-presses hidden { "Keys" }
        dialog #help aria-labelledby="help-title" {
            form method="dialog" { h2 #help-title { "Keys" } button { "Close" } }
            dl { @for (key, meaning) in keys.iter().chain(&ANSWERING) { dt { @for key in key.split(' ') { kbd { (key) } } } dd { (meaning) } } }
        }
    }
}
