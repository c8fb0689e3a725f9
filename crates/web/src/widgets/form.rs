//! The controls of a search form, which hold what the address says.

use maud::{Markup, html};

use crate::params::Params;

/// The main box of a search.
pub fn search(params: &Params, name: &str, label: &str) -> Markup {
    html! { input type="search" name=(name) value=[params.get(name)] placeholder=(label) aria-label=(label) data-key="/"; }
}

pub fn text(params: &Params, name: &str, label: &str, example: &str) -> Markup {
    let values = params.list(name);
    let input = |value: Option<&String>| {
        html! { label { span { (label) } input type="text" name=(name) value=[value] placeholder=(example) autocapitalize="off"; } }
    };
    html! { (input(values.first())) @for value in values.iter().skip(1) { (input(Some(value))) } }
}

/// The first option is for no value.
pub fn select<'a>(
    name: &str,
    label: &str,
    chosen: Option<&str>,
    options: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Markup {
    html! {
        select name=(name) aria-label=(label) {
            @for (value, words) in options { option value=(value) selected[chosen == Some(value)] { (words) } }
        }
    }
}

pub fn checkbox(params: &Params, name: &str, label: &str) -> Markup {
    html! { label.toggle { input type="checkbox" name=(name) value="true" checked[params.flag(name)]; (label) } }
}

/// A row of links, of which one is the page itself.
pub fn tabs<'a>(label: &str, tabs: impl IntoIterator<Item = (&'a str, String, bool)>) -> Markup {
    html! {
        nav.tabs aria-label=(label) {
            @for (name, link, is_current) in tabs { a href=(link) aria-current=[is_current.then_some("true")] { (name) } }
        }
    }
}

/// `since` and `until`.
pub fn range(params: &Params) -> Markup {
    html! { (text(params, "since", "Since", "7d or 2027-01-31")) (text(params, "until", "Until", "1h or 2027-02-28")) }
}
