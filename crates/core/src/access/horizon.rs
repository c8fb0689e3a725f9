//! A session within a token's prefix may have a parent outside it, whose name the token must not learn.

use super::{Principal, Reach};
use crate::model::{Data, Event, SessionInfo, Settings, TailFrame, TailItem, View, WatchFrame};

/// Takes the parents that a reader does not reach out of what it is shown.
#[derive(Debug, Clone)]
pub struct Horizon(Reach);

impl Horizon {
    /// This reader's.
    pub fn of(reader: &Principal) -> Self {
        Self(reader.reach.clone())
    }

    /// Whether it hides nothing.
    pub fn is_boundless(&self) -> bool {
        self.holds("")
    }

    /// A session in a list.
    pub fn session(&self, info: &mut SessionInfo) {
        self.parent(&mut info.parent);
    }

    /// A page of a view.
    pub fn view(&self, view: &mut View) {
        self.settings(&mut view.settings);
    }

    /// A stored event.
    pub fn event(&self, event: &mut Event) {
        if let Data::SessionConfigured(change) = &mut event.data {
            self.parent(&mut change.parent);
        }
        event.ruling.iter_mut().flat_map(|ruling| &mut ruling.settings).for_each(|it| self.settings(it));
    }

    /// A frame of a watch.
    pub fn watch_frame(&self, frame: &mut WatchFrame) {
        match frame {
            WatchFrame::Snapshot(view) => self.view(view),
            WatchFrame::Update(update) => {
                self.event(&mut update.event);
                update.change.settings.iter_mut().for_each(|settings| self.settings(settings));
            }
            WatchFrame::CaughtUp { .. }
            | WatchFrame::Heartbeat { .. }
            | WatchFrame::End { .. }
            | WatchFrame::Unrecognized => {}
        }
    }

    /// A frame of the feed.
    pub fn tail_frame(&self, frame: &mut TailFrame) {
        if let TailItem::Event(event) = &mut frame.item {
            self.event(event);
        }
    }

    fn settings(&self, settings: &mut Settings) {
        self.parent(&mut settings.parent);
    }

    fn parent(&self, parent: &mut Option<String>) {
        parent.take_if(|name| !self.holds(name));
    }

    fn holds(&self, name: &str) -> bool {
        match &self.0 {
            Reach::Prefix(prefix) | Reach::Own(prefix) => name.starts_with(prefix),
            Reach::Session(session) => name == session,
        }
    }
}
