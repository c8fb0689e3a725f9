//! An operations agent mends the label service, with a widget for each step.

use interlog_client::Call;
use interlog_core::model::{Amount, Json, NewEvent, SessionConfigured, ToolProgress, ToolStarted};

use super::props;
use super::stage::{Stage, Suggestion, Theatre, ended};
use crate::output::part;

const TESTS: [&str; 5] =
    ["prints_a_label", "retries_a_timeout", "gives_up_after_three", "keeps_the_address", "bills_once"];
const TEST_BEATS: u32 = 25;

pub async fn tell(theatre: &Theatre, session: &str) -> anyhow::Result<()> {
    let settings = SessionConfigured {
        title: Some("Why the return label failed".into()),
        meta_tools: Some(vec!["display".into()]),
        ..SessionConfigured::default()
    };
    let request = "The label service timed out on order 1042. Find out why, and fix it.";
    let stage = theatre.enter(&format!("{session}-repair"), Some(settings), request).await?;
    let shown = stage.turn.append(NewEvent::new(started("display", props::LATENCIES))).await?;
    stage.show(shown.seq, part::card).await?;
    stage.say("The carrier takes **up to 4 s**, and our client gives up after `1 s`. I'd wait longer, and retry.").await?;

    let edit = ToolStarted { require_confirmation: true, ..started("edit_file", props::EDIT) };
    if stage.gated(edit, Suggestion::Accept, |_| Ok(Json::string("1 file changed"))).await?.is_none() {
        stage.say("Then I leave the service as it is.").await?;
        return Ok(stage.turn.end().await?);
    }
    test(&stage).await?;
    stage.say("The tests pass. Retries mean more load, so the service needs a little more room.").await?;
    let resize = ToolStarted {
        require_confirmation: true,
        render: kind("config-card"),
        ..started("configure_service", props::SETTINGS)
    };
    let is_resized =
        stage.gated(resize, Suggestion::Accept, |_| Ok(Json::string("applied"))).await?.is_some();
    let size = if is_resized { "3" } else { "still 1" };
    stage.say(&format!("Done.\n\n| Setting | Now |\n|---|---|\n| Timeout | 10 s |\n| Retries | 3 |\n| Replicas | {size} |")).await?;
    Ok(stage.turn.end().await?)
}

/// A command that reports how far it has got.
async fn test(stage: &Stage) -> anyhow::Result<()> {
    let command = ToolStarted {
        render: kind("command"),
        ..started("run", r#"{"command": "cargo test", "cwd": "/srv/labels"}"#)
    };
    let call = stage.turn.start(Call::from(command)).await?;
    let number = call.details().part;
    stage.aside("A running call can report its progress, and its output so far.")?;
    let work = |_: Json, _| async {
        for (done, name) in (1..).zip(TESTS) {
            stage.theatre.pause(TEST_BEATS).await;
            let progress = ToolProgress {
                part: Some(number),
                message: Some("Testing".into()),
                done: Some(Amount(f64::from(done))),
                total: Some(Amount(TESTS.len() as f64)),
                output: Some(format!("test {name} ... ok\n")),
                ..ToolProgress::default()
            };
            stage.turn.append(NewEvent::new(progress)).await?;
        }
        anyhow::Ok(Json::string(&format!("{} passed", TESTS.len())))
    };
    ended(call.run(work).await)?;
    stage.show(number, part::card).await.map(drop)
}

fn started(tool: &str, args: &str) -> ToolStarted {
    ToolStarted {
        call_id: tool.into(),
        tool: tool.into(),
        args: Some(Json::or_string(args)),
        ..ToolStarted::default()
    }
}

fn kind(kind: &str) -> Option<Json> {
    Some(Json::or_string(&format!(r#"{{"kind": "{kind}"}}"#)))
}
