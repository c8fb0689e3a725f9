//! Which part of the inbox a page shows. All of it is in the address.

use interlog_core::model::{ListPendingRequest, Result};
use maud::{Markup, html};

use crate::links;
use crate::params::Params;
use crate::reading::PartKey;
use crate::text::exact;
use crate::widgets::{form, words};

/// The conditions that stand in the fold of the form, and the others.
const FOLDED: [&str; 5] = ["tool", "agent", "actor", "kind", "labels"];
const OTHERS: [&str; 3] = ["search", "for_me", "root"];

pub struct Filter {
    params: Params,
    request: ListPendingRequest,
    pub open: Option<PartKey>,
}

impl Filter {
    pub fn of(params: &Params) -> Result<Self> {
        let params = params.aliased("kind", &words::KIND_ALIASES);
        let request = ListPendingRequest {
            root: params.name("root"),
            page_token: params.text("page"),
            tool: params.text("tool"),
            agent: params.text("agent"),
            actor: params.text("actor"),
            kind: params.choice("kind")?,
            labels: params.list("labels"),
            for_me: params.flag("for_me"),
            search: params.text("search"),
            order: params.choice("order")?,
            ..Default::default()
        };
        let open = params.read("open", |_| params.name("open").unwrap_or_default().parse())?;
        Ok(Self { params: params.only(&[&FOLDED[..], &OTHERS, &["order", "page"]].concat()), request, open })
    }

    pub fn request(&self, limit: Option<u32>) -> ListPendingRequest {
        ListPendingRequest { limit, ..self.request.clone() }
    }

    pub fn has_conditions(&self) -> bool {
        self.params.has_any(&FOLDED) || self.params.has_any(&OTHERS)
    }

    pub const fn is_paged(&self) -> bool {
        self.request.page_token.is_some()
    }

    /// The same list, with this item open.
    pub fn link(&self, open: Option<&PartKey>) -> String {
        self.params.with("open", open).on(&links::to("/"))
    }

    pub fn page(&self, page: Option<&str>) -> String {
        self.params.with("page", page).on(&links::to("/"))
    }

    pub fn form(&self) -> Markup {
        let params = &self.params;
        let kinds = words::KINDS.map(|(kind, name)| (kind.as_str(), name));
        html! {
            form.filters role="search" action=(links::to("/")) {
                (form::search(params, "search", "Search what waits"))
                (form::select("order", "Order", params.get("order"), [("", "Oldest first"), ("deadline", "By deadline")]))
                (form::checkbox(params, "for_me", "For me"))
                @if self.has_conditions() { a.clear href=(params.only(&["order"]).on(&links::to("/"))) { "Clear" } }
                details.more open[params.has_any(&FOLDED)] {
                    summary { "Filters" }
                    .fields {
                        (form::text(params, "tool", "Tool", "refund"))
                        (form::text(params, "labels", "Label", "team: red"))
                        (form::text(params, "agent", "Agent", ""))
                        (form::text(params, "actor", "Asked by", "A token’s name"))
                        (form::select("kind", "Kind", params.get("kind"), [("", "Any kind")].into_iter().chain(kinds)))
                        button { "Filter" }
                    }
                }
                @if let Some(root) = &self.request.root {
                    (params.only(&["root"]).hidden())
                    p.hint { "Only " a href=(links::session(root)) { (exact(root)) } " and its subagents." }
                }
            }
        }
    }
}
