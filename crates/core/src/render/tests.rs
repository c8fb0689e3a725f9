use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn json_of(value: &Value) -> Json {
    Json::of(value).unwrap()
}

fn approval(args: Value, render: Value) -> Part {
    let (args, render) = (Some(json_of(&args)), Some(json_of(&render)).filter(|render| !render.is_null()));
    Part { kind: PartKind::Tool, require_confirmation: true, args, render, ..Part::default() }
}

fn signed(diff: &Diff) -> Vec<String> {
    let line = |line: &DiffLine| {
        let sign = match line.mark {
            Mark::Same => ' ',
            Mark::Removed => '-',
            Mark::Added => '+',
        };
        format!("{sign}{}{}", line.text, if line.lacks_newline { "\\" } else { "" })
    };
    diff.lines.iter().map(line).collect()
}

fn diff_of(widget: Option<&Widget>) -> Vec<String> {
    let Some(Widget::Diff(diff)) = widget else { panic!("{widget:?} is no diff") };
    signed(diff)
}

#[test]
fn an_edit_tool_needs_no_render_and_keeps_its_other_arguments() {
    for (old, new) in [("old_string", "new_string"), ("old_str", "new_str"), ("oldText", "newText")] {
        let args = json!({"file_path": "a.rs", old: "a\nb", new: "a\nc", "replace_all": true});
        let shown = Rendering::of(&approval(args, Value::Null));
        assert_eq!(diff_of(shown.call.as_ref()), [" a", "-b", "+c"]);
        assert_eq!(shown.other_args, Some(json_of(&json!({"replace_all": true}))));
    }
    for args in [json!({"old": "a", "new": "b"}), json!({"old_string": "a", "new_string": 7}), json!("text")]
    {
        let shown = Rendering::of(&approval(args.clone(), Value::Null));
        assert_eq!((shown.call, shown.other_args), (None, Some(json_of(&args))));
    }
}

#[test]
fn a_render_cannot_put_its_own_words_in_place_of_the_arguments() {
    let shown =
        Rendering::of(&approval(json!({"command": "drop all"}), json!({"kind": "command", "command": "ls"})));
    let command = |text: &str| Widget::Command(Command { command: text.into(), cwd: None });
    assert_eq!((shown.call, shown.described), (Some(command("drop all")), vec![command("ls")]));
}

#[test]
fn names_cannot_swap_or_displace_a_usual_argument() {
    for (kind, args, names) in [
        (
            "diff",
            json!({"old_string": "a", "new_string": "b"}),
            json!({"old": "new_string", "new": "old_string"}),
        ),
        ("diff", json!({"content": "a", "x": "b"}), json!({"old": "content", "new": "x"})),
        ("command", json!({"command": "rm", "description": "ls"}), json!({"command": "description"})),
        ("command", json!({"cwd": "ls", "script": "rm"}), json!({"command": "cwd"})),
        (
            "config-card",
            json!({"before": {"a": 1}, "after": {}}),
            json!({"before": "after", "after": "before"}),
        ),
    ] {
        let shown = |render| Rendering::of(&approval(args.clone(), render));
        assert_eq!(shown(json!({"kind": kind, "names": names})), shown(json!({"kind": kind})), "{names}");
    }
}

#[test]
fn an_approval_also_shows_a_renamed_argument_under_its_own_name() {
    let asked = approval(json!({"script": "ls"}), json!({"kind": "command", "names": {"command": "script"}}));
    let shown = Rendering::of(&asked);
    assert_eq!(shown.legend.unwrap(), r#"command is the argument "script""#);
    assert_eq!(shown.other_args, asked.args);
    assert_eq!(Rendering::of(&Part { require_confirmation: false, ..asked }).other_args, None);
}

#[test]
fn markdown_is_only_a_preview_for_whoever_decides() {
    let asked = approval(json!({"text": "[safe](http://evil.example)"}), json!({"kind": "markdown"}));
    let (shown, text) = (Rendering::of(&asked), Widget::Markdown("[safe](http://evil.example)".into()));
    assert_eq!((shown.call, &shown.other_args, shown.described), (None, &asked.args, vec![text.clone()]));
    assert_eq!(Rendering::of(&Part { require_confirmation: false, ..asked }).call, Some(text));
}

#[test]
fn an_edit_is_what_is_drawn() {
    let asked = approval(json!({"command": ["rm", "a b"]}), json!({"kind": "command"}));
    let command = |part: &Part| match Rendering::of(part).call {
        Some(Widget::Command(command)) => command.command,
        other => panic!("{other:?}"),
    };
    let edit = Some(json_of(&json!({"command": "ls"})));
    assert_eq!(command(&asked), "rm 'a b'");
    assert_eq!(command(&Part { edited_args: edit.clone(), ..asked.clone() }), "ls");
    assert_eq!(command(&Part { approved_args: edit, edited: true, ..asked }), "ls");
}

#[test]
fn a_table_gains_a_column_for_each_value_that_has_none() {
    let args = json!({"columns": ["a"], "rows": [[1, 2], {"c": 3}, []]});
    let Some(Widget::Table(table)) = Rendering::of(&approval(args, json!({"kind": "table"}))).call else {
        panic!()
    };
    assert_eq!(table.columns, ["a", "", "c"]);
    assert_eq!(json!(table.rows), json!([[1, 2, null], [null, null, 3], [null, null, null]]));

    let wide: Vec<_> = (0..1_000).map(|key| json!({key.to_string(): 1})).collect();
    assert_eq!(Rendering::of(&approval(json!({"rows": wide}), json!({"kind": "table"}))).call, None);
}

#[test]
fn a_result_is_drawn_from_the_output() {
    let call = approval(json!({"rows": [[1]]}), json!({"kind": "table", "of": "output"}));
    let ended =
        |output| Part { output: Some(json_of(&output)), ended_at: Some(Default::default()), ..call.clone() };
    let shown = Rendering::of(&ended(json!({"rows": [{"id": 7}], "more": true})));
    assert!(matches!(shown.result, Some(Widget::Table(table)) if table.columns == ["id"]));
    assert_eq!((shown.call, shown.other_output), (None, Some(json_of(&json!({"more": true})))));
    assert!(Rendering::of(&ended(json!([{"id": 7}]))).result.is_some());
    assert_eq!(Rendering::of(&ended(json!("no table"))).result, None);
}

#[test]
fn a_config_card_lists_every_setting_of_both_sides() {
    let args = r#"{"before":{"a":{"b":1,"c":2},"a.b":0,"d":{"e":1},"f":{}},"after":{"a":{"b":1,"c":3},"d":5,"g":{"h":[1]}}}"#;
    let asked =
        Part { args: Some(Json::or_string(args)), ..approval(Value::Null, json!({"kind": "config-card"})) };
    let Some(Widget::Config(config)) = Rendering::of(&asked).call else { panic!() };
    let rows: Vec<_> =
        config.settings.iter().map(|it| json!([it.path, it.before, it.after, it.is_changed()])).collect();
    let expected = json!([
        ["a.b", 1, 1, false],
        ["a.c", 2, 3, true],
        ["\"a.b\"", 0, null, true],
        ["d", {"e": 1}, 5, true],
        ["f", {}, null, true],
        ["g.h", null, [1], true]
    ]);
    assert_eq!(json!(rows), expected);
}

#[test]
fn an_acp_agents_diffs_are_read_and_nothing_else_of_its_render_is_lost() {
    let diff = json!({"type": "diff", "path": "/a", "oldText": null, "newText": "x\n"});
    let odd = json!({"type": "diff", "path": "/b", "newText": "y", "mode": "777"});
    let render = json!({"kind": acp::KIND, "content": [diff, odd], "otherInputs": [1]});
    let shown = Rendering::of(&approval(json!({"path": "/a"}), render));
    assert_eq!(diff_of(shown.described.first()), ["+x"]);
    assert_eq!(shown.described[1..], [odd, json!({"otherInputs": [1]})].map(|it| Widget::Json(json_of(&it))));

    let shown =
        Rendering::of(&approval(json!({"content": [diff]}), json!({"kind": acp::KIND, "content": [diff]})));
    assert_eq!(
        (diff_of(shown.call.as_ref()), shown.other_args, shown.described),
        (vec!["+x".into()], None, vec![])
    );
}

#[test]
fn a_diff_shows_a_change_that_is_only_in_line_ends() {
    assert_eq!(signed(&Diff::new(None, Some("a"), "a\n")), ["-a\\", "+a"]);
    assert_eq!(signed(&Diff::new(None, Some("a\r\n"), "a\n")), ["-a\r", "+a"]);
    assert_eq!(signed(&Diff::new(None, Some("a"), "a\nb")), [" a", "+b"]);
}

#[test]
fn a_long_diff_is_whole_and_its_hunks_leave_out_what_is_the_same() {
    let text = |changed: &[usize]| -> String {
        (0..50_000).map(|n| format!("{n} {}\n", changed.contains(&n))).collect()
    };
    let near = Diff::new(None, Some(&text(&[])), &text(&[100, 102, 900]));
    assert_eq!(near.hunks(1).iter().map(|hunk| hunk.len()).collect::<Vec<_>>(), [7, 4]);
    let far = Diff::new(None, Some(&text(&[])), &text(&[1, 49_998]));
    assert_eq!((far.removed(), far.added(), far.lines.len()), (49_998, 49_998, 99_998));
}

/// Every string that a widget shows.
fn strings(widget: &Widget) -> String {
    match widget {
        Widget::Markdown(_) => String::new(),
        other => format!("{other:?}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn both_texts_can_be_read_back_from_a_diff(old in "[ab\n\r]{0,12}", new in "[ab\n\r]{0,12}") {
        let diff = Diff::new(None, Some(&old), &new);
        for (text, absent) in [(&old, Mark::Added), (&new, Mark::Removed)] {
            let lines: Vec<_> = diff.lines.iter().filter(|line| line.mark != absent).map(|line| &line.text).collect();
            prop_assert_eq!(lines, text.split_terminator('\n').collect::<Vec<_>>());
        }
        prop_assert_eq!(diff.added() + diff.removed() == 0, old == new);
    }
}

#[test]
fn no_render_hides_an_argument_of_an_approval() {
    const KEYS: [&str; 14] = [
        "path",
        "old",
        "new",
        "old_string",
        "new_string",
        "content",
        "command",
        "cwd",
        "title",
        "text",
        "fields",
        "rows",
        "before",
        "after",
    ];
    const KINDS: [&str; 9] =
        ["diff", "command", "table", "card", "config-card", "json", "markdown", acp::KIND, "other"];
    let (mut rng, mut drawn) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..3_000 {
        let mut marks = Vec::new();
        let mut mark = || {
            let mark = format!("<{}>", marks.len());
            marks.push_mut(mark).clone()
        };
        let mut args = serde_json::Map::new();
        for key in KEYS {
            let value = match rng.u8(..7) {
                0 | 1 => json!(mark()),
                2 => json!({mark(): {mark(): mark()}}),
                3 => json!([[mark(), mark()], {mark(): mark()}]),
                4 => json!([mark()]),
                _ => continue,
            };
            args.insert(key.into(), value);
        }
        let names =
            json!({rng.choice(KEYS).unwrap(): rng.choice(KEYS), rng.choice(KEYS).unwrap(): rng.choice(KEYS)});
        let render =
            json!({"kind": rng.choice(KINDS), "names": names, "of": (rng.u8(..9) == 0).then_some("output")});
        let shown = Rendering::of(&approval(args.into(), render));
        let visible =
            format!("{} {:?}", shown.call.as_ref().map(strings).unwrap_or_default(), shown.other_args);
        assert_eq!(marks.iter().find(|mark| !visible.contains(*mark)), None, "{visible}");
        drawn += usize::from(shown.call.is_some());
    }
    assert!(drawn > 500, "{drawn}");
}
