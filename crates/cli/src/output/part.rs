//! A part in words. Every function returns text that is safe to print.

use anstyle::Style;
use interlog_core::model::{Channel, Field, Json, Part, PartKind, PartState, TextMap};
use interlog_core::render::{Rendering, Widget};

use super::widget::{self, Extent};
use super::{clip, millis, paint, safe, safe_json, safe_lines, style, until, used};

/// The width of the margin that holds a part's number. What agents write never starts in it.
pub const MARGIN: &str = "       ";
const VALUE_COLUMNS: usize = 200;

/// What sort of thing it is.
pub fn kind(part: &Part) -> &'static str {
    match part.kind {
        PartKind::Tool if part.require_confirmation => "approval",
        PartKind::Tool if part.client => "client tool",
        kind => kind.as_str(),
    }
}

/// What it is about, cut to fit a line of a list.
pub fn subject(part: &Part) -> String {
    let tool = part.tool.as_deref().unwrap_or_default();
    let call = || format!("{tool} {}", part.current_args().map_or("", Json::as_str));
    let asked = part.message.clone().filter(|message| !message.is_empty());
    let first_field =
        || part.fields.first().map(|field| field.description.as_ref().unwrap_or(&field.label).clone());
    clip(&asked.or_else(first_field).unwrap_or_else(call), 70)
}

/// The colour of a state.
pub fn state_style(state: PartState) -> Style {
    use PartState::*;
    match state {
        Pending | Parked | Unknown => style::WAITING,
        Approved | Running => style::ACCENT,
        Submitted | Succeeded => style::GOOD,
        Declined | Failed | Degraded => style::BAD,
        _ => style::DIM,
    }
}

/// The whole part: what was said or asked, and what came of it.
pub fn card(part: &Part) -> String {
    if part.kind == PartKind::Text {
        return text_start(part)
            + &text_piece(part.channel, part.text.as_deref().unwrap_or_default().trim_end());
    }
    let fields = part.fields.iter().filter(|_| part.is_waiting()).map(field_summary);
    let rendering = Rendering::of(part);
    if let Some(widget) = rendering.call.as_ref().filter(|_| rendering.is_display) {
        return number(part.part) + &indented(&widget::lines(widget, Extent::Whole).join("\n"));
    }
    let progress = part.progress.iter().flat_map(|progress| widget::progress(progress));
    block(
        part,
        request(part, &rendering).into_iter().chain(fields).chain(progress).chain(result(part, &rendering)),
    )
}

/// What a person must see before deciding, without the fields that a form goes on to show.
pub fn question(part: &Part) -> String {
    block(part, request(part, &Rendering::of(part)).into_iter().chain(policy(part)))
}

/// Where it stands now, for a reader who has seen what was asked.
pub fn outcome(part: &Part) -> String {
    block(part, result(part, &Rendering::of(part)))
}

/// Who settled it, how and when, as plain words.
pub fn winner(part: &Part) -> String {
    let (state, who, when) = match (&part.approved_by, part.state) {
        (Some(_), Some(PartState::Expired | PartState::Superseded | PartState::Withdrawn)) | (None, _) => {
            (part.state.map_or("settled", PartState::as_str), &part.settled_by, part.settled_at)
        }
        (Some(_), _) => ("approved", &part.approved_by, part.approved_at),
    };
    let who =
        if part.is_decided_by_policy() && !part.never_ran() { Some("the policy") } else { who.as_deref() };
    let who = who.map(|who| format!(" by {}", safe(who))).unwrap_or_default();
    let when = when.map(|when| format!(" at {when}")).unwrap_or_default();
    format!("part {} was {state}{who}{when}", part.part)
}

/// The margin of a text part, and its speaker.
pub fn text_start(part: &Part) -> String {
    let thinking = (part.channel == Some(Channel::Reasoning)).then_some("thinking");
    let voice: Vec<_> = part.agent.as_deref().into_iter().chain(thinking).map(safe).collect();
    let voice =
        if voice.is_empty() { String::new() } else { paint(style::DIM, format!("({}) ", voice.join(", "))) };
    number(part.part) + &voice
}

/// Some of a text part.
pub fn text_piece(channel: Option<Channel>, text: &str) -> String {
    let style = if channel == Some(Channel::Reasoning) { style::DIM.italic() } else { Style::new() };
    paint(style, indented(&safe_lines(text)))
}

/// A number in the margin.
pub fn number(number: u64) -> String {
    paint(style::DIM, format!("{number:>5}  "))
}

/// The text with its later lines moved past the margin.
pub fn indented(text: &str) -> String {
    text.replace('\n', &format!("\n{MARGIN}"))
}

/// A value on one line if it is short, or else indented; never cut.
pub fn whole(value: &Json) -> String {
    safe_json(&if value.as_str().len() <= 60 { value.to_string() } else { value.pretty() })
}

fn brief(value: &Json) -> String {
    let start: String = value.as_str().chars().take(VALUE_COLUMNS * 4).collect();
    clip(&safe_json(&start), VALUE_COLUMNS)
}

fn block(part: &Part, lines: impl IntoIterator<Item = String>) -> String {
    indented(&std::iter::once(heading(part)).chain(lines).collect::<Vec<_>>().join("\n"))
}

fn heading(part: &Part) -> String {
    let mut words = vec![paint(style::DIM, kind(part))];
    if part.kind == PartKind::Tool {
        words.push(paint(style::NAME, safe(part.tool.as_deref().unwrap_or_default())));
    }
    let agent = part.agent.as_deref().filter(|_| asker(part).is_none());
    words.extend(agent.map(|agent| paint(style::DIM, format!("from {}", safe(agent)))));
    let state = match part.state {
        Some(state) if part.never_ran() => paint(style::WAITING, format!("approved, never ran ({state})")),
        state => state.map(|state| paint(state_style(state), state)).unwrap_or_default(),
    };
    let details: String = details(part).iter().map(|detail| format!(" · {}", safe(detail))).collect();
    format!("{}{}  {state}{}", number(part.part), words.join(" "), paint(style::DIM, details))
}

/// Only the token's name is the ledger's word.
fn asker(part: &Part) -> Option<String> {
    let asks = part.kind != PartKind::Tool || part.require_confirmation || part.client;
    let claim = part.agent.as_ref().map(|agent| format!(" (says it is {agent})")).unwrap_or_default();
    asks.then(|| format!("asked by {}{claim}", part.opened_by))
}

/// Who decided it, as plain words that are not yet safe to print.
pub fn decider(part: &Part) -> Option<String> {
    let verb = if part.edited { "edited and approved" } else { "approved" };
    let approvers = Some(part.approvers().join(" and ")).filter(|names| !names.is_empty());
    match (&approvers, &part.settled_by, part.state) {
        _ if part.is_decided_by_policy() => Some("decided by the policy".to_owned()),
        (Some(person), _, Some(PartState::Approved)) if !part.edited => Some(format!("by {person}")),
        (Some(person), ..) => Some(format!("{verb} by {person}")),
        (_, Some(person), Some(PartState::Submitted | PartState::Declined | PartState::Cancelled)) => {
            Some(format!("by {person}"))
        }
        _ => None,
    }
}

fn details(part: &Part) -> Vec<String> {
    let deadline =
        part.expires_at.filter(|&time| part.state.is_some_and(PartState::is_held) && time > super::now());
    [
        decider(part),
        part.settled_via.as_ref().map(|token| format!("through {token}")),
        part.imported.as_ref().map(ToString::to_string),
        part.oversight_note().map(str::to_owned),
        part.standing.then(|| "also covers identical calls".to_owned()),
        part.revoked_by.as_ref().map(|person| format!("taken back by {person}")),
        part.chosen_option().map(|option| option.name.clone()),
        part.reused_from.map(|earlier| format!("reused from part {earlier}")),
        part.wait_ms.filter(|&wait| wait > 0).map(|wait| format!("waited {}", millis(wait))),
        part.duration_ms.map(|duration| format!("ran {}", millis(duration))),
        used(&part.usage),
        deadline.map(|time| format!("expires {}", until(time))),
        asker(part),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn request(part: &Part, rendering: &Rendering) -> Vec<String> {
    let mut lines = Vec::from_iter(part.restore_note().as_deref().map(warning));
    if part.kind == PartKind::Tool {
        lines.extend(call(part, rendering));
    }
    let message = part.message.as_deref().filter(|message| !message.is_empty());
    lines.extend(message.map(|message| paint(style::NAME, safe_lines(message))));
    lines.extend(part.context.as_deref().map(safe_lines));
    lines.extend(part.url.as_deref().map(|url| paint(style::ACCENT, safe(url))));
    lines.extend(part.warnings.iter().map(|text| warning(text)));
    lines.extend(part.standing_note().filter(|_| part.is_waiting()).map(warning));
    lines
}

/// A call's arguments, and what the agent says of it.
fn call(part: &Part, rendering: &Rendering) -> Vec<String> {
    // A person decides on these, so nothing of them is left out.
    let is_decided = part.require_confirmation || part.client;
    let (extent, shown) =
        if is_decided { (Extent::Whole, whole as fn(&Json) -> String) } else { (Extent::Brief, brief as _) };
    let is_edited = part.edited || part.edited_args.is_some();
    let mut lines = Vec::from_iter(part.args.as_ref().filter(|_| is_edited).map(shown));
    lines.extend(part.edited_args.as_ref().map(edited_to));
    if let Some(widget) = &rendering.call {
        lines.extend(is_edited.then(|| paint(style::WAITING, "as edited:")));
        lines.extend(widget::lines(widget, extent));
        lines.extend(rendering.legend.iter().map(|legend| paint(style::DIM, safe(legend))));
    }
    lines.extend(rendering.other_args.as_ref().filter(|_| !is_edited).map(shown));

    // While a person decides, that may be the title or the diff of what is asked for. Later it is mostly detail.
    let extent = if part.is_waiting() { extent } else { Extent::Brief };
    let is_shown = |widget: &&Widget| extent == Extent::Whole || !matches!(widget, Widget::Json(_));
    let described: Vec<_> =
        rendering.described.iter().filter(is_shown).flat_map(|it| widget::lines(it, extent)).collect();
    lines.extend(
        (is_decided && !described.is_empty()).then(|| paint(style::DIM, "as the agent describes it:")),
    );
    lines.extend(described);
    lines
}

/// A line for each thing that a runtime has changed, given the session's title and labels.
pub fn alterations(part: &Part, title: Option<&str>, labels: &TextMap) -> Vec<String> {
    let since = if part.is_waiting() { "asked" } else { "answered" };
    let line = |alteration| format!("{MARGIN}{}", warning(&format!("Since it was {since}: {alteration}")));
    part.alterations(title, labels).into_iter().map(line).collect()
}

fn warning(text: &str) -> String {
    paint(style::WAITING, format!("! {}", safe(text)))
}

fn edited_to(args: &Json) -> String {
    format!("{} {}", paint(style::WAITING, "edited to"), whole(args))
}

fn policy(part: &Part) -> Vec<String> {
    let style = if part.is_waiting() { style::ACCENT } else { style::DIM };
    part.policy_notes(super::now()).iter().map(|note| paint(style, safe(note))).collect()
}

fn result(part: &Part, rendering: &Rendering) -> Vec<String> {
    let edit = part.approved_args.as_ref().filter(|_| part.edited);
    let options = part.options.iter().filter(|_| part.is_waiting());
    let mut lines: Vec<_> =
        options.map(|option| format!("- {}: {}", safe(&option.id), safe(&option.name))).collect();
    lines.extend(edit.map(edited_to));
    lines.extend(policy(part));
    lines.extend(rendering.result.iter().flat_map(|result| widget::lines(result, Extent::Brief)));
    let output = if rendering.result.is_some() { &rendering.other_output } else { &part.output };
    lines.extend(output.as_ref().map(|output| format!("{} {}", paint(style::DIM, "→"), brief(output))));
    lines.extend(
        part.error.as_deref().map(|error| paint(style::BAD, format!("→ {}", clip(error, VALUE_COLUMNS * 2)))),
    );
    lines.extend(part.guidance.iter().map(|hint| paint(style::DIM, format!("next: {}", safe(&hint.tool)))));
    lines
}

/// Enough to write `--set name=value`.
fn field_summary(field: &Field) -> String {
    let mut values: Vec<_> = field.choices.iter().map(|choice| choice.value.to_plain_text()).collect();
    if values.is_empty() || field.allow_other {
        values.push(format!("<{}>", field.format.map_or(field.r#type.as_str(), |format| format.as_str())));
    }
    let notes = [
        field.multiple.then(|| "several".to_owned()),
        (!field.required).then(|| "optional".to_owned()),
        field.default.as_ref().map(|default| format!("default {default}")),
    ];
    let notes: String = notes.iter().flatten().map(|note| format!(" · {note}")).collect();
    let about = field.description.as_deref().unwrap_or(&field.label);
    let values = clip(&values.join(" | "), VALUE_COLUMNS);
    format!("- {}: {values}  {}", safe(&field.name), paint(style::DIM, safe(&format!("{about}{notes}"))))
}

#[cfg(test)]
mod tests {
    use interlog_core::oversight::UNAPPROVED;

    use super::*;

    #[test]
    fn an_approval_shows_its_render_and_a_run_without_one_says_so() {
        let call = Part { kind: PartKind::Tool, ..Part::default() };
        let render = Some(Json::or_string(r#"{"kind":"acp_tool_call","title":"Overwrite authorized_keys"}"#));
        let asked =
            Part { require_confirmation: true, state: Some(PartState::Pending), render, ..call.clone() };
        assert!(question(&asked).contains("Overwrite authorized_keys"));
        let ran = Part { attributes: [(UNAPPROVED.into(), "true".into())].into(), ..call };
        assert!(card(&ran).contains("ran without approval"));
    }
}
