//! Which render each call is shown with, and when that last changed for a part that waits.

use super::{Hinted, PartRow, Session};
use crate::digest::{ArgsPrint, Digest, Prints};
use crate::gating::Gating;
use crate::model::{Data, Event, PartState, ToolStarted};

impl Session {
    /// The last event that opened this waiting part or changed its render.
    pub(crate) fn rendered_at(&self, part: u64) -> u64 {
        self.hinted.get(part).map_or(part, |hinted| hinted.changed_at)
    }

    pub(super) fn take_early_hint(&mut self, part: &mut PartRow, turn: u64) {
        let Some(&place) = self.renders.get(Digest::of((turn, part.call))) else { return };
        part.early_hint = place.hint;
        if place.hint != 0 && part.gating.needs_a_person() {
            self.hinted.set(part.number, Hinted { print: place.print, changed_at: part.number });
        }
    }

    /// Returns whether the event's render is now the one in the map.
    pub(super) fn apply_to_render_map(&mut self, event: &Event, prints: &Prints) -> bool {
        let part = event.part.and_then(|number| self.part(number));
        let (is_hint, enters) = match &event.data {
            Data::RenderHint(_) => (true, !part.is_some_and(|part| part.has_own_render)),
            Data::ToolStarted(ToolStarted { render: Some(_), .. }) | Data::Elicitation(_) => (false, true),
            _ => return false,
        };
        let key = match (part, &event.data) {
            (Some(part), _) => Digest::of((self.turn_at(part.number), part.call)),
            // One that names a part and finds none is for a part whose opening was lost.
            (None, Data::RenderHint(hint)) if event.part.is_none() => {
                Digest::of((event.turn, Digest::of(hint.call_id.as_deref().unwrap_or_default())))
            }
            _ => return false,
        };
        let mut place = self.renders.get(key).copied().unwrap_or_default();
        if is_hint {
            (place.hint, place.print) = (event.seq, prints.args.unwrap_or_default().exact.half());
            if let Some(part) = part.filter(|part| enters && part.is(PartState::is_waiting))
                && self.render_print(part) != Some(place.print)
            {
                self.hinted.set(part.number, Hinted { print: place.print, changed_at: event.seq });
            }
        }
        if enters && let replaced @ 1.. = std::mem::replace(&mut place.shown, event.seq) {
            self.replaced_renders.set(replaced, event.seq);
        }
        self.renders.set(key, place);
        enters
    }

    fn render_print(&self, part: &PartRow) -> Option<u64> {
        match (self.hinted.get(part.number), part.gating) {
            (Some(hinted), _) => Some(hinted.print),
            (None, Gating::Question(kind)) => Some(ArgsPrint::of(Some(&kind.render())).exact.half()),
            (None, _) => None,
        }
    }
}
