//! The inputs and buttons of a part.

use interlog_core::model::{Action, Field, OptionKind, Part, PartKind, PartState, Reason};
use maud::{Markup, html};

use super::card::{Card, Lock};
use super::{body, field};
use crate::answer::{
    ARGS, BASIS, DISCARD, EPOCH, Edit, HAS_FIELDS, INTENT, MESSAGE, ONCE, RESULT, REVIEW, REVIEWED, REVOKE,
    SEEN_SEQ, argument_fields, basis, editable, preamble,
};
use crate::json;
use crate::links;
use crate::piece::volatile;
use crate::reading::PartKey;
use crate::text::{exact, prose, sentence};

pub fn render(card: &Card) -> Markup {
    let part = card.part;
    let fields = field::render(card, &part.fields, card.posted());
    if let Some(lock) = card.lock {
        return html! {
            @if !part.fields.is_empty() { fieldset.stack disabled { (fields) } }
            p.locked {
                @match lock {
                    Lock::Role(role) => { "Waiting for an answer. A token with the " (role) " role cannot give one." }
                    Lock::NotAnApprover => "Its rule leaves this to other people.",
                    Lock::Past => "At this point it was waiting for an answer.",
                }
            }
        };
    }
    if card.is_in_batch {
        return tick(card);
    }
    html! {
        // The browser's own checks are off: the ledger is the one validator.
        form.stack method="post" action=(links::part(&part.session, part.part)) novalidate autocomplete="off"
            data-draft={ (card.id()) " " (part.opened_at) } {
            (preamble())
            (volatile(SEEN_SEQ, card.as_of.seq))
            input type="hidden" name=(EPOCH) value=(card.epoch);
            @if part.require_confirmation {
                (approval(card))
            } @else {
                (fields)
                @if part.client { (result(card)) }
                (question(card))
            }
        }
    }
}

/// In place of the buttons, where several calls are decided together.
fn tick(card: &Card) -> Markup {
    let key = PartKey::from(card.part);
    let is_ticked = card.attempt.is_none() && !card.why.is_some_and(|why| why.is_duplicate(card.part));
    html! {
        (faults(card, &[]))
        @if card.is_batchable() {
            input type="hidden" name={ (SEEN_SEQ) " " (key) } value=(card.as_of.seq);
            input type="hidden" name={ (BASIS) " " (key) } value=(basis(card.part));
            .field.check {
                label { input type="checkbox" name="item" value=(key) checked[is_ticked]; "Include this call" }
            }
        } @else if card.voting.has_voted {
            p.hint.voted { "Your approval is recorded." }
        } @else {
            p.locked { a href=(links::part(&key.session, key.part)) { "This needs an answer of its own." } }
        }
    }
}

/// The button that takes an approval back.
pub fn revocation(card: &Card) -> Markup {
    let part = card.part;
    // It cannot stop a call that a worker has claimed, so it must not read as if it did.
    let is_unclaimed = part.state == Some(PartState::Approved);
    let label = if is_unclaimed { "Take the approval back" } else { "Stop covering identical calls" };
    html! {
        @if part.is_revocable() && card.lock.is_none() && !card.as_of.is_closed && !card.is_in_batch {
            form.actions.small method="post" action=(links::part(&part.session, part.part)) data-draft={ (card.id()) " revoke" } {
                (preamble())
                (button("danger", REVOKE, label))
                .fault.faults role="alert" {}
            }
        }
    }
}

fn question(card: &Card) -> Markup {
    let note = typed(card, MESSAGE);
    html! {
        details.more open[!note.is_empty()] {
            summary { "Add a note" }
            input type="text" name=(MESSAGE) value=(note) aria-label="Note for the agent";
        }
        (faults(card, &card.part.fields))
        .actions.decide {
            @if card.part.state != Some(PartState::Parked) {
                button.primary name=(INTENT) value=(Action::Accept) data-key="a" { "Accept" }
            }
            button name=(INTENT) value=(Action::Decline) data-key="r" { "Decline" }
            (button("quiet", Action::Cancel, "Dismiss"))
        }
    }
}

fn result(card: &Card) -> Markup {
    let id = format!("{}-result", card.id());
    html! {
        .field {
            label for=(id) { "Result" }
            p.hint id={ (id) "-hint" } { "What the tool returns to the agent: JSON, or plain text." }
            textarea.code id=(id) name=(RESULT) rows="3" aria-describedby={ (id) "-hint" } { "\n" (typed(card, RESULT)) }
        }
    }
}

fn approval(card: &Card) -> Markup {
    let part = card.part;
    let edit = card.posted().map_or(Ok(None), |posted| Edit::of(part, posted));
    let is_edited = !matches!(edit, Ok(None));
    let text = if is_edited { typed(card, ARGS) } else { editable(part) };
    let edit =
        edit.ok().flatten().filter(|_| card.error().is_none_or(|it| it.reason != Reason::InvalidAnswer));
    let (fields, posted) = (argument_fields(part), card.posted().filter(|_| is_edited));
    let is_faulted = is_edited && card.error().is_some();
    let has_other_faults =
        card.error().is_some_and(|it| it.fields.keys().any(|name| !is_among(&fields, name)));
    let source = html! {
        textarea.code name=(ARGS) rows=(text.lines().count().clamp(3, 20)) spellcheck="false" autocapitalize="off"
            aria-label="Arguments as JSON" aria-invalid=[has_other_faults.then_some("true")]
            aria-describedby={ (card.id()) "-faults" } { (text) }
    };
    html! {
        input type="hidden" name=(BASIS) value=(basis(part));
        details.more.editor open[is_faulted] data-basis=(basis(part)) {
            summary data-key="e" { "Edit the arguments" }
            @if fields.is_empty() {
                (source)
            } @else {
                input type="hidden" name=(HAS_FIELDS);
                .stack { (field::render(card, &fields, posted)) }
                details.more open[is_faulted && has_other_faults] {
                    summary { "Edit as JSON" }
                    p.hint { "This has every argument. A field that you have changed above goes before it." }
                    (source)
                }
            }
            .actions.small { (button("", REVIEW, "Review changes")) (button("quiet", DISCARD, "Discard changes")) }
        }
        @if let Some(edit) = &edit {
            section.review tabindex="-1" aria-label="Your changes" {
                h3 { "Your changes" }
                (json::diff(part.current_args(), &edit.args))
                (body::edited(part, &edit.args))
                @if !part.votes.is_empty() { p.hint { "A change voids the votes so far, and may come under another rule." } }
                input type="hidden" name=(REVIEWED) value=(edit.stamp());
            }
        }
        @if let Some(note) = part.standing_note() { p.hint.standing { (note) } }
        @if card.voting.has_voted { p.hint.voted { "Your approval is recorded. You can still reject the call, or change it." } }
        (faults(card, &fields))
        .actions.decide {
            // After a vote they stay, so that Reject does not move into their place.
            fieldset disabled[card.voting.has_voted && edit.is_none()] { (decisions(part, true, edit.is_some())) }
            (decisions(part, false, false))
            input type="text" name=(MESSAGE) value=(typed(card, MESSAGE)) placeholder="Reason (optional)" aria-label="Reason";
        }
    }
}

/// The buttons that approve, or those that reject: the call's own options, or else a plain one.
fn decisions(part: &Part, allows: bool, is_edited: bool) -> Markup {
    let options: Vec<_> =
        part.options.iter().enumerate().filter(|(_, it)| it.kind.allows() == allows).collect();
    let (class, key, action, plain) = match (allows, part.render_kind.as_deref()) {
        (true, Some("config-card")) => ("primary", "a", Action::Accept, "Apply"),
        (true, _) => ("primary", "a", Action::Accept, "Approve"),
        (false, _) => ("danger", "r", Action::Decline, "Reject"),
    };
    let changes = html! { @if is_edited { span.with-changes { " with changes" } } };
    html! {
        @if options.is_empty() { button class=(class) name=(INTENT) value=(action) data-key=(key) { (plain) (changes) } }
        @if allows && part.offers_standing() { button name=(INTENT) value=(ONCE) { "Only this once" (changes) } }
        @for (index, option) in options {
            // An agent names its options, so the button also says what it does unless the name is the plain truth.
            @let meaning = meaning(option.kind);
            @let is_usual = option.kind != OptionKind::AllowAlways;
            button class=[is_usual.then_some(class)] name=(INTENT) value=(index) data-key=[is_usual.then_some(key)] {
                bdi { (prose(&option.name)) } (changes)
                @if !option.name.eq_ignore_ascii_case(meaning) { " " small { (meaning) } }
            }
        }
    }
}

const fn meaning(kind: OptionKind) -> &'static str {
    match kind {
        OptionKind::AllowOnce => "allow once",
        OptionKind::AllowAlways => "allow always",
        OptionKind::RejectOnce => "reject",
        OptionKind::RejectAlways => "reject always",
    }
}

/// The faults that belong beside no field. The script also reports here.
fn faults(card: &Card, fields: &[Field]) -> Markup {
    html! {
        .fault.faults id={ (card.id()) "-faults" } role="alert" {
            @if let Some(error) = card.error() {
                @if error.reason == Reason::StaleAnswer {
                    p { "Your answer was not recorded, since this changed after you saw it, if only for a moment. Read it again, and then decide." }
                } @else if error.fields.is_empty() { p { (prose(&sentence(&error.message))) } }
                @for (name, fault) in error.fields.iter().filter(|(name, _)| !is_among(fields, name)) {
                    @if name == "content" && card.part.kind == PartKind::Tool {
                        p { (prose(&sentence(fault))) }
                    } @else {
                        div { code { (exact(name)) } " " (field::fault_in_words(fault)) }
                    }
                }
            }
        }
    }
}

fn is_among(fields: &[Field], name: &str) -> bool {
    fields.iter().any(|field| field.name == name)
}

fn typed(card: &Card, name: &str) -> String {
    card.posted().map(|posted| posted.text(name)).unwrap_or_default()
}

fn button(class: &str, intent: impl std::fmt::Display, label: &str) -> Markup {
    html! { button class=(class) name=(INTENT) value=(intent) { (label) } }
}
