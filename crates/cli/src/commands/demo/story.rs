//! A support agent deals with a damaged order, and meets every kind of interaction on the way.

use interlog_client::{Call, Question};
use interlog_core::model::{
    Elicitation, ElicitationKind, Feedback, Json, OptionKind, PermissionOption, Rating, SessionConfigured,
    ToolRequested, ToolStarted,
};

use super::props;
use super::stage::{Stage, Suggestion, Theatre};
use crate::output::{self, part};

/// Long enough to read the question, and short enough to see it expire.
const DEADLINE_BEATS: u32 = 600;
const PARKED_BEATS: u32 = 250;

pub async fn tell(theatre: &Theatre, session: &str) -> anyhow::Result<()> {
    let meta_tools = Some(vec!["request_tool".into(), "agent_feedback".into()]);
    let settings = SessionConfigured { meta_tools, ..titled("Order 1042 arrived broken") };
    let request = "The espresso machine of order 1042 arrived with a cracked tank. Please sort it out.";
    let stage = theatre.enter(session, Some(settings), request).await?;
    refund(&stage).await?;
    let replaced = replace(&stage).await?;
    collect(&stage).await?;
    write_back(&stage, replaced).await?;
    let parked = fumble(&stage).await?;

    let stage = theatre.enter(session, None, "Never ask me for a password. Send me a link instead.").await?;
    stage.show(parked, part::outcome).await?;
    sign_in(&stage).await?;
    stage.aside("The same call as before. Allowed always, it needs nobody; otherwise it asks again.")?;
    read_customer(&stage).await?;
    offer_survey(&stage).await?;
    stage.say("That is all for order 1042.").await?;
    stage.turn.end().await?;
    audit(theatre, session).await
}

async fn refund(stage: &Stage) -> anyhow::Result<()> {
    stage.think("First the order. Money only moves with a person's approval.").await?;
    stage.call("lookup_order", r#"{"order": "1042"}"#, Some("table"), Ok(props::ORDER)).await?;
    stage
        .say("I'll refund the shipping now and then arrange a replacement. You can change the amount.")
        .await?;
    let call = Call::new("refund", &json(props::REFUND))?.confirm().input_schema(json(props::REFUND_SCHEMA));
    let pay =
        |args: Json| Ok(json(&format!(r#"{{"refunded": {}, "currency": "EUR"}}"#, field(&args, "amount"))));
    match stage.gated(call, Suggestion::Accept, pay).await? {
        Some(receipt) => {
            stage.say(&format!("Refunded {} EUR, exactly as approved.", field(&receipt, "refunded"))).await
        }
        None => stage.say("Understood: no refund. Nothing was paid.").await,
    }
}

async fn replace(stage: &Stage) -> anyhow::Result<bool> {
    let form = Question::form("Which replacement should I send?", &json(props::REPLACEMENT_SCHEMA));
    let reply = stage.ask(form, Some(Suggestion::Content(r#"{"colour": "red", "beans": 2}"#))).await?;
    let Some(wishes) = reply.content() else {
        stage.say("Then I won't send a replacement.").await?;
        return Ok(false);
    };
    stage
        .call(
            "ship_replacement",
            wishes.as_str(),
            Some("card"),
            Ok(r#"{"title": "On its way", "fields": {"Tracking": "PX-20931"}}"#),
        )
        .await?;

    let failed = stage
        .call("print_return_label", r#"{"order": "1042"}"#, None, Err("the label service timed out"))
        .await?;
    if !failed.guidance.is_empty() {
        let note = Some("It timed out, and the error does not say whether a retry is safe.".into());
        let feedback =
            Feedback { tool: failed.tool, part: Some(failed.part), note, ..Feedback::new(Rating::Failed) };
        stage.note(feedback, "The failure told the agent to leave feedback, and it did.").await?;
    }
    let wish = ToolRequested {
        name: "email_return_label".into(),
        description: "Have the carrier email a return label, for when printing fails.".into(),
        example_call: Some(r#"email_return_label(order="1042")"#.into()),
        ..Default::default()
    };
    stage.note(wish, "The agent also asked for a tool that it lacks: email_return_label.").await?;
    Ok(true)
}

/// A subagent has its own session, and its questions show under its parent's.
async fn collect(parent: &Stage) -> anyhow::Result<()> {
    parent.say("I'll have the courier agent book a pickup for the broken machine.").await?;
    let settings = SessionConfigured { parent: Some(parent.session().into()), ..titled("Courier pickup") };
    let name = format!("{}-courier", parent.session());
    let stage = parent.theatre.enter(&name, Some(settings), "Book a pickup for order 1042.").await?;
    let question =
        Question::prompt("When should the courier come?", &["Tomorrow morning", "Friday afternoon"]);
    let reply = stage.ask(question, Some(Suggestion::Content(r#"{"answer": "Tomorrow morning"}"#))).await?;
    let report = match reply.value::<String>()? {
        Some(time) => format!("The pickup is booked: {time}."),
        None => "No pickup was booked.".into(),
    };
    stage.say(&report).await?;
    stage.turn.end().await?;
    output::line("")?;
    parent.say(&format!("The courier agent reports: {report}")).await
}

async fn write_back(stage: &Stage, replaced: bool) -> anyhow::Result<()> {
    if !read_customer(stage).await? {
        return stage.say("Without the address I can't write to the customer, so I leave that to you.").await;
    }
    let payload = Some(json(props::REPLY_QUESTIONS));
    let questions = Elicitation { kind: ElicitationKind::Questions, payload, ..Elicitation::default() };
    let picks = Suggestion::Content(r#"{"q1": "Warm (Recommended)", "q2": ["Tracking link", "Voucher"]}"#);
    let styled = stage.ask(questions, Some(picks)).await?.accepted();
    if !styled {
        stage.say("I'll keep it plain, then.").await?;
    }
    let subject = if replaced { "Your new espresso machine is on its way" } else { "About order 1042" };
    let args = Json::of(
        &serde_json::json!({ "subject": subject, "template": if styled { "custom" } else { "plain" } }),
    )?;
    let draft = ToolStarted {
        tool: "open_mail_draft".into(),
        args: Some(args),
        client: true,
        ..ToolStarted::default()
    };
    stage.aside("A client tool runs in the user's own app, which sends back the result.")?;
    match stage.gated(draft, Suggestion::Content(r#"{"opened":true}"#), Ok).await? {
        Some(_) => stage.say("The draft is in your mail app.").await,
        None => stage.say("Your app didn't open the draft, so the customer hasn't heard from us yet.").await,
    }
}

/// An approval with the options of the Agent Client Protocol.
async fn read_customer(stage: &Stage) -> anyhow::Result<bool> {
    let option = |id: &str, name: &str, kind| PermissionOption { id: id.into(), name: name.into(), kind };
    let call = ToolStarted {
        tool: "read_customer_record".into(),
        args: Some(json(r#"{"order": "1042"}"#)),
        require_confirmation: true,
        reuse_approval: true,
        options: vec![
            option("once", "Just this time", OptionKind::AllowOnce),
            option("always", "For this whole session", OptionKind::AllowAlways),
            option("no", "Keep it private", OptionKind::RejectOnce),
        ],
        ..ToolStarted::default()
    };
    let record = |_| Ok(json(r#"{"email": "customer@example.com"}"#));
    Ok(stage.gated(call, Suggestion::Option("always"), record).await?.is_some())
}

/// Two forms that cannot be shown. Returns the second, which is parked.
async fn fumble(stage: &Stage) -> anyhow::Result<u64> {
    stage.think("The carrier owes us for the damage. To file a claim I need their portal.").await?;
    let form = |schema| Question::form("What is your login for the carrier's portal?", &json(schema));
    stage.ask(form(props::NESTED_SCHEMA), None).await?;
    stage.aside(
        "A faulty form is recorded as degraded, with a reason for the model. This model tries again.",
    )?;
    let parked = stage.turn.post(form(props::SECRET_SCHEMA)).await?;
    output::line(part::card(parked.details()))?;
    stage.aside("A second one is parked, which ends the loop. In a moment a new message supersedes it.")?;
    stage.theatre.pause(PARKED_BEATS).await;
    Ok(parked.details().part)
}

async fn sign_in(stage: &Stage) -> anyhow::Result<()> {
    stage.say("Sorry. With a link, your password never passes through me or the ledger.").await?;
    let link = Question::url(
        "Sign in to the carrier's portal to file the claim.",
        "https://example.com/claims/1042",
    );
    let opened = stage.ask(link, Some(Suggestion::Accept)).await?.accepted();
    stage
        .say(if opened {
            "Thanks. The claim needs the customer's address."
        } else {
            "Fine. I'll only prepare the claim."
        })
        .await
}

async fn offer_survey(stage: &Stage) -> anyhow::Result<()> {
    stage.aside("This one has a deadline. Leave it alone to see it expire.")?;
    let question = Question::confirm("Send the customer a satisfaction survey?");
    let reply = stage.ask(question.expires_in(stage.theatre.beat * DEADLINE_BEATS), None).await?;
    stage
        .say(if reply.accepted() { "The survey is queued." } else { "I got no yes, so I'll send no survey." })
        .await
}

/// With nobody there, nothing waits and nothing is approved.
async fn audit(theatre: &Theatre, session: &str) -> anyhow::Result<()> {
    let settings = SessionConfigured { headless: Some(true), ..titled("Nightly stock check (headless)") };
    let stage =
        theatre.enter(&format!("{session}-nightly"), Some(settings), "Check the stock of machines.").await?;
    let order =
        Call::new("reorder_stock", &json(r#"{"item": "Espresso machine", "quantity": 20}"#))?.confirm();
    match stage.gated(order, Suggestion::Accept, Ok).await? {
        Some(_) => stage.say("The stock is reordered.").await?,
        None => {
            stage
                .say("Nobody is here to approve, so I ordered nothing and left a note for the morning.")
                .await?
        }
    }
    Ok(stage.turn.end().await?)
}

fn titled(title: &str) -> SessionConfigured {
    SessionConfigured { title: Some(title.into()), ..SessionConfigured::default() }
}

fn json(text: &str) -> Json {
    Json::or_string(text)
}

fn field(object: &Json, name: &str) -> String {
    object.node().ok().and_then(|node| node.get(name).map(ToString::to_string)).unwrap_or_default()
}
