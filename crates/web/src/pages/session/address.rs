//! What the address of a session's page asks for: a moment, a place in the session, and a filter.

use interlog_core::model::{Data, Json, PartKind, Result};
use maud::{Markup, html};

use super::window::Pivot;
use crate::links;
use crate::params::Params;
use crate::reading::{Entry, Place, What};
use crate::widgets::{form, words};

const SHOWN: [(&str, &str); 6] = [
    ("", "Everything"),
    ("calls", "Calls"),
    ("questions", "Questions"),
    ("text", "Text"),
    ("failed", "Failures"),
    ("waiting", "Waiting"),
];

pub struct Address {
    page: String,
    /// Those that every link within the page passes on.
    params: Params,
    pub at: Option<u64>,
    pub pivot: Pivot,
    pub filter: Filter,
}

pub struct Filter {
    show: &'static str,
    /// In lower case.
    words: Vec<String>,
    pub is_timeline: bool,
}

impl Address {
    pub fn of(name: &str, params: &Params) -> Result<Self> {
        let known = |given: &str| SHOWN.into_iter().map(|(name, _)| name).find(|name| *name == given);
        let show = params
            .read("show", |it| known(it).ok_or("it must be calls, questions, text, failed or waiting"))?;
        let words =
            params.get("search").unwrap_or_default().split_whitespace().map(str::to_lowercase).collect();
        let pivots = [
            params.number("part")?.map(Pivot::Part),
            params.number("turn")?.map(|turn| Pivot::From(Place { turn, seq: 0 })),
            params.read("from", str::parse)?.map(Pivot::From),
            params.read("before", str::parse)?.map(Pivot::Before),
        ];
        Ok(Self {
            page: links::session(name),
            params: params.only(&["at", "view", "show", "search"]),
            at: params.number("at")?,
            pivot: pivots.into_iter().flatten().next().unwrap_or(Pivot::End),
            filter: Filter {
                show: show.unwrap_or_default(),
                words,
                is_timeline: params.get("view") == Some("timeline"),
            },
        })
    }

    /// For a page that began at the end, and whose reader is at this place now.
    pub fn keeping(self, place: Option<&str>) -> Self {
        match (self.pivot, self.at, place.and_then(|place| place.parse().ok())) {
            (Pivot::End, None, Some(place)) => Self { pivot: Pivot::Kept(place), ..self },
            _ => self,
        }
    }

    pub fn shows_all_as_it_is(&self) -> bool {
        self.at.is_none() && !self.filter.is_set() && !self.filter.is_timeline
    }

    /// The same moment and filter, with this too.
    pub fn with(&self, name: &str, value: Option<impl std::fmt::Display>) -> String {
        self.params.with(name, value).on(&self.page)
    }

    /// The same moment with no filter, and with this.
    pub fn unfiltered(&self, name: &str, value: impl std::fmt::Display) -> String {
        self.params.only(&["at"]).with(name, Some(value)).on(&self.page)
    }

    pub fn form(&self) -> Markup {
        let is_timeline = self.filter.is_timeline;
        let tabs = [
            ("Conversation", self.with("view", None::<&str>), !is_timeline),
            ("Timeline", self.with("view", Some("timeline")), is_timeline),
        ];
        html! {
            form #filter.filters role="search" action=(self.page) {
                (form::tabs("View", tabs))
                (form::search(&self.params, "search", "Filter"))
                (form::select("show", "Show", Some(self.filter.show), SHOWN))
                (self.params.only(&["at", "view"]).hidden())
                noscript { button { "Filter" } }
            }
        }
    }
}

impl Filter {
    pub fn is_set(&self) -> bool {
        !self.show.is_empty() || !self.words.is_empty()
    }

    pub fn passes(&self, entry: &Entry) -> bool {
        let part = entry.part();
        let kind = part.map(|part| part.kind);
        let is_shown = match self.show {
            "calls" => kind == Some(PartKind::Tool),
            "questions" => kind.is_some_and(|kind| !matches!(kind, PartKind::Tool | PartKind::Text)),
            "text" => kind == Some(PartKind::Text),
            "failed" => part.is_some_and(words::is_failure),
            "waiting" => part.is_some_and(|part| part.is_waiting()),
            _ => true,
        };
        let fits_view = !self.is_timeline || kind.is_some_and(|kind| kind != PartKind::Text);
        is_shown && fits_view && (self.words.is_empty() || self.has_words(entry))
    }

    fn has_words(&self, entry: &Entry) -> bool {
        let mut texts = Vec::new();
        match &entry.what {
            What::Turn => texts.push(entry.turn.text.as_deref()),
            What::Part(part) => {
                let texts_of =
                    [&part.text, &part.tool, &part.agent, &part.message, &part.error, &part.reason];
                texts.extend(texts_of.map(Option::as_deref));
                texts.extend(
                    [&part.args, &part.approved_args, &part.output]
                        .map(|json| json.as_ref().map(Json::as_str)),
                );
                texts.push(part.state.map(|_| words::outcome(part).0));
            }
            What::Meta(event) => match &event.data {
                Data::Feedback(feedback) => texts.extend([Some("feedback"), feedback.note.as_deref()]),
                Data::ToolRequested(wish) => {
                    texts.extend([Some(wish.name.as_str()), Some(&wish.description)])
                }
                _ => {}
            },
        }
        let text = Vec::from_iter(texts.into_iter().flatten()).join("\n").to_lowercase();
        self.words.iter().all(|word| text.contains(word))
    }
}
