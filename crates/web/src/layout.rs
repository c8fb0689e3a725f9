//! The frame around every page.

use std::time::SystemTime;

use axum::response::{Html, IntoResponse, Response};
use interlog_core::model::Time;
use interlog_core::{LOCAL_ACTOR, Permission, Principal};
use maud::{DOCTYPE, Markup, html};

use crate::assets::{ICON, SCRIPTS, STYLE};
use crate::links;
use crate::text::{exact, gist, plain};

/// An entry in the navigation.
#[derive(Clone, Copy, PartialEq)]
pub struct Section {
    name: &'static str,
    path: &'static str,
}

pub const INBOX: Section = Section { name: "Inbox", path: "/" };
pub const SESSIONS: Section = Section { name: "Sessions", path: "/sessions" };
pub const PARTS: Section = Section { name: "Parts", path: "/parts" };
pub const STATISTICS: Section = Section { name: "Stats", path: "/stats" };
pub const POLICY: Section = Section { name: "Policy", path: "/policy" };
pub const ADMIN: Section = Section { name: "Admin", path: "/tokens" };
const NAVIGATION: &[Section] = &[INBOX, SESSIONS, PARTS, STATISTICS, POLICY, ADMIN];

impl Section {
    fn is_for(self, viewer: &Principal) -> bool {
        match self {
            POLICY => viewer.may_reach_all().is_ok(),
            ADMIN => viewer.may(Permission::Administer).and(viewer.may_reach_all()).is_ok(),
            _ => true,
        }
    }
}

/// A page, less its content.
pub struct Page<'a> {
    title: &'a str,
    place: Option<(&'a Principal, Section)>,
    live: Option<(String, String)>,
    epoch: Option<String>,
    next: Option<&'a str>,
}

impl<'a> Page<'a> {
    pub const fn new(title: &'a str) -> Self {
        Self { title, place: None, live: None, epoch: None, next: None }
    }

    /// Adds the navigation, and who is signed in.
    pub fn within(self, section: Section, viewer: &'a Principal) -> Self {
        Self { place: Some((viewer, section)), ..self }
    }

    /// Has the script ask this address for the changes after this cursor.
    pub fn live(self, address: String, cursor: impl ToString, epoch: String) -> Self {
        Self { live: Some((address, cursor.to_string())), epoch: Some(epoch), ..self }
    }

    /// Has the browser go on to this address at once.
    pub fn leading_to(self, address: &'a str) -> Self {
        Self { next: Some(address), ..self }
    }

    pub fn render(self, content: Markup) -> Response {
        let (address, cursor) = self.live.unzip();
        let [main, imported @ ..] = SCRIPTS;
        let page = html! {
            (DOCTYPE)
            html lang="en" data-root=(links::to("")) data-now=(Time::from(SystemTime::now()).as_millis()) {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta name="color-scheme" content="light dark";
                    @if let Some(next) = self.next { meta http-equiv="refresh" content={ "0; url=" (next) }; }
                    title { (tab_title(self.title)) }
                    link rel="icon" href=(ICON.link());
                    link rel="stylesheet" href=(STYLE.link());
                    script type="module" src=(main.link()) {}
                    @for script in imported { link rel="modulepreload" href=(script.link()); }
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    (masthead(self.place))
                    main #main data-live=[address] data-cursor=[cursor] data-epoch=[self.epoch] tabindex="-1" { (content) }
                    #banner role="alert" {}
                    #announcer.unseen role="status" {}
                }
            }
        };
        Html(page.into_string()).into_response()
    }
}

pub fn tab_title(title: &str) -> String {
    format!("{} · Interlog", plain(&gist(title)))
}

fn masthead(place: Option<(&Principal, Section)>) -> Markup {
    html! {
        header.masthead {
            a.brand href=(links::to("/")) aria-label="Interlog" { img src=(ICON.link()) alt="" width="22" height="22"; span { "Interlog" } }
            @if let Some((viewer, current)) = place {
                nav aria-label="Main" {
                    @for section in NAVIGATION.iter().filter(|it| it.is_for(viewer)) {
                        a href=(links::to(section.path)) aria-current=[(*section == current).then_some("page")] { (section.name) }
                    }
                }
                @if viewer.actor != LOCAL_ACTOR {
                    form #sign-out method="post" action=(links::to("/sign-out")) {
                        span title={ (plain(&viewer.actor)) " (" (viewer.role) ")" } { (exact(&viewer.actor)) }
                        button.quiet { "Sign out" }
                    }
                }
            }
        }
    }
}
