//! The search above the list of sessions: its address, its form, and what it asks of the ledger.

use axum::http::Uri;
use interlog_core::model::{Error, ListSessionsRequest, PartState, Reason, Result, SessionState};
use maud::{Markup, html};

use crate::links;
use crate::text::exact;

/// The parameters that the form has a control for. A row of the statistics may add others.
const IN_FORM: [&str; 4] = ["prefix", "labels", "tool", "state"];

/// The parameters of the address. They are those of the API, but for `prefix` and `page`; `state` may be a session's.
pub struct Search(Vec<(String, String)>);

impl Search {
    pub fn of(uri: &Uri) -> Result<Self> {
        let pairs: Vec<(String, String)> = read(uri.query().unwrap_or_default())?;
        // A form sends its empty controls too.
        let is_given =
            |(name, value): &(String, String)| !value.is_empty() || !IN_FORM.contains(&name.as_str());
        Ok(Self(pairs.into_iter().filter(is_given).collect()))
    }

    pub fn request(&self) -> Result<ListSessionsRequest> {
        let in_api = self.0.iter().map(|(name, value)| match name.as_str() {
            "prefix" => ("session_prefix", value),
            "page" => ("page_token", value),
            "state" if value.parse::<SessionState>().is_ok() => ("session_state", value),
            name => (name, value),
        });
        let pairs: Vec<_> = in_api.map(|(name, value)| (name, Some(value.as_str()))).collect();
        read(&links::query(&pairs))
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str())
    }

    /// Whether it asks for more than a prefix.
    pub fn has_conditions(&self) -> bool {
        self.0.iter().any(|(name, _)| name != "prefix" && name != "page")
    }

    /// The same search at another page.
    pub fn link(&self, page: Option<&str>) -> String {
        let kept = self.0.iter().filter(|(name, _)| name != "page");
        let pairs: Vec<_> = kept.map(|(name, value)| (name.as_str(), Some(value.as_str()))).collect();
        links::with("/sessions", &[pairs.as_slice(), &[("page", page)]].concat())
    }

    pub fn form(&self) -> Markup {
        let has_control = |name: &str, value: &str| {
            name == "page" || (IN_FORM.contains(&name) && self.get(name) == Some(value))
        };
        let others: Vec<_> = self.0.iter().filter(|(name, value)| !has_control(name, value)).collect();
        let option = |name: &str| html! { option selected[self.get("state") == Some(name)] { (name) } };
        html! {
            form.search role="search" action=(links::to("/sessions")) {
                @for (name, label) in [("prefix", "Name starts with"), ("labels", "Label=value"), ("tool", "Tool")] {
                    input type="search" name=(name) value=[self.get(name)] placeholder=(label) aria-label=(label);
                }
                select name="state" aria-label="State" {
                    option value="" { "Any state" }
                    optgroup label="The session is" { @for state in SessionState::ALL { (option(state.as_str())) } }
                    optgroup label="A call or question is" { @for state in PartState::ALL { (option(state.as_str())) } }
                }
                button { "Search" }
                @if !others.is_empty() {
                    p.facts {
                        @for (name, value) in others {
                            span { input type="hidden" name=(name) value=(value); (name.replace('_', " ")) " " b { (exact(value)) } }
                        }
                        span { a href=(links::to("/sessions")) { "Clear" } }
                    }
                }
            }
        }
    }
}

fn read<T: serde::de::DeserializeOwned>(query: &str) -> Result<T> {
    serde_html_form::from_str(query)
        .map_err(|fault| Error::new(Reason::InvalidRequest, format!("the search is not valid: {fault}")))
}
