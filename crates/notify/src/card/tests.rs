use interlog_core::model::{Json, OptionKind, PermissionOption, Settings};

use super::*;

const STYLE: Style = Style { room: 2_000, values: true };

fn call(args: &str) -> Part {
    let waiting = Part { kind: PartKind::Tool, state: Some(PartState::Pending), ..Part::default() };
    Part {
        require_confirmation: true,
        tool: Some("pay".into()),
        args: Some(Json::or_string(args)),
        ..waiting
    }
}

fn card(part: Part, style: Style) -> Card {
    let sight = Sight { part, settings: Settings::default(), seen_seq: 1 };
    Card::of(&sight, &Kind::Reminder, style, &Links::new("http://ledger"))
}

fn labels(card: &Card) -> Vec<&str> {
    card.buttons.iter().map(|button| button.label.as_str()).collect()
}

#[test]
fn a_card_always_fits_and_offers_approval_only_with_the_whole_arguments() {
    for piece in ["a", "👩", "\u{202e}", "&lt;"] {
        for count in (0..2_400).step_by(37) {
            let value = piece.repeat(count);
            let card = card(call(&serde_json::json!({"text": value}).to_string()), STYLE);
            let length: usize = card.rows.iter().map(|row| row.label.len() + units(&row.text) + 4).sum();
            assert!(length + card.title.len() + card.link.len() <= STYLE.room, "{count} of {piece}");
            let shown = &card.rows.iter().find(|row| row.label == "Arguments").unwrap().text;
            let is_whole =
                serde_json::from_str::<serde_json::Value>(shown).is_ok_and(|it| it["text"] == value);
            assert!(!labels(&card).contains(&"Approve") || is_whole, "{count} of {piece}");
            assert!(labels(&card).contains(&"Approve") || count > 100);
            assert!(!shown.contains(['\u{202e}', '&']));
        }
    }
}

#[test]
fn without_values_a_card_has_neither_arguments_nor_buttons() {
    let card = card(call(r#"{"iban": "MARKED"}"#), Style { values: false, ..STYLE });
    assert!(card.buttons.is_empty() && !format!("{card:?}").contains("MARKED"), "{card:?}");
}

#[test]
fn an_option_is_labelled_by_what_it_does_and_none_allows_always() {
    let option = |name: &str, kind| PermissionOption { id: name.into(), name: name.into(), kind };
    let options = vec![option("Always", OptionKind::AllowAlways), option("Reject", OptionKind::AllowOnce)];
    let part = Part { options, reuse_approval: true, ..call("{}") };
    let card = card(part.clone(), STYLE);
    assert_eq!(labels(&card), ["Approve", "Reject", "Reject with a reason"]);
    assert!(card.rows.iter().any(|row| row.text == "Approve: Reject"));
    let approval = answer(&part, card.buttons[0].handle.act, "").unwrap();
    assert_eq!((approval.option.as_deref(), approval.once), (Some("Reject"), true));
}
