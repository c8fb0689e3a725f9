//! What a change to the protos must not do, and what it must bring with it.

use std::collections::BTreeSet;
use std::sync::Arc;

use interlog_core::{Principal, model};
use interlog_engine::{Config, Ledger};
use interlog_store::embedded::Embedded;
use prost_reflect::{DescriptorPool, Kind, MessageDescriptor};
use serde_json::{Value, json};

use crate::in_process::OwnStore;

fn pools() -> [DescriptorPool; 2] {
    [include_bytes!("../fixtures/released.binpb"), interlog_proto::DESCRIPTOR]
        .map(|set| DescriptorPool::decode(set).unwrap())
}

/// A released client ends its stream at a state, a type of event or a kind of frame that it does not know.
#[test]
fn no_enum_or_oneof_that_a_released_client_reads_has_grown() {
    let [released, today] = pools();
    // It keeps the message of a reason that it does not know, and a new one only answers a field that it cannot send.
    for old in
        released.all_enums().filter(|old| old.package_name() == "interlog.v1" && old.name() != "ErrorReason")
    {
        let new = today.get_enum_by_name(old.full_name()).unwrap();
        assert_eq!(
            new.values().len(),
            old.values().len(),
            "{}: put the new value in a new field",
            old.name()
        );
    }
    // Only the server reads a new event.
    for old in
        released.all_messages().filter(|old| old.package_name() == "interlog.v1" && old.name() != "NewEvent")
    {
        let new = today.get_message_by_name(old.full_name()).unwrap();
        for (old, new) in old.oneofs().zip(new.oneofs()).filter(|(old, _)| !old.is_synthetic()) {
            assert_eq!(new.fields().len(), old.fields().len(), "{}: see `later_type`", old.full_name());
        }
    }
}

fn fields(message: &MessageDescriptor, found: &mut BTreeSet<String>) {
    for field in message.fields() {
        if let (true, Kind::Message(inner)) = (found.insert(field.full_name().to_owned()), field.kind()) {
            fields(&inner, found);
        }
    }
}

/// An older server would pass over a new field, so it must not open what has one.
#[test]
fn every_stored_field_belongs_to_a_format_and_a_schema() {
    let [released, today] = pools().map(|pool| {
        let mut found = BTreeSet::new();
        fields(&pool.get_message_by_name("interlog.v1.Event").unwrap(), &mut found);
        found
    });
    let added: BTreeSet<_> =
        today.difference(&released).map(|name| name.trim_start_matches("interlog.v1.")).collect();
    let of_version_2 = [
        "Answer.once",
        "Answer.seen_seq",
        "ApprovalRevoked.part",
        "Elicitation.key",
        "Event.approval_revoked",
        "Event.later_type",
        "Judgement.approvals",
        "Judgement.approvers",
        "Judgement.breach",
        "Judgement.escalate_to",
        "Judgement.escalates_at",
        "Judgement.escalation_people",
        "Judgement.exclude_requester",
        "Judgement.expires_in_ms",
        "Judgement.failed",
        "Judgement.message",
        "Judgement.outcome",
        "Judgement.people",
        "Judgement.requester",
        "Judgement.rule",
        "Judgement.version",
        "Ruling.judged_under",
        "Ruling.policy",
        "Ruling.warnings",
        "SessionConfigured.requester",
        "Settings.requester",
        "Text.high_surrogate",
        "Text.low_surrogate",
        "ToolEnded.result_lost",
        "ToolStarted.effect_key",
        "ToolStarted.key",
        "ToolStarted.obey_policy",
        "ToolStarted.observed",
        "TurnStarted.keep_approved",
    ];
    let of_version_3 = [
        "Answer.on_behalf_of",
        "Elicitation.audience",
        "Event.tool_progress",
        "ToolProgress.call_id",
        "ToolProgress.done",
        "ToolProgress.message",
        "ToolProgress.output",
        "ToolProgress.part",
        "ToolProgress.total",
        "ToolProgress.worker",
        "Person.groups",
        "Person.guest",
        "Person.name",
        "Person.subject",
        "Ruling.person",
        "ToolStarted.audience",
        "ToolEnded.usage",
        "ToolEnded.UsageEntry.key",
        "ToolEnded.UsageEntry.value",
        "TurnEnded.usage",
        "TurnEnded.UsageEntry.key",
        "TurnEnded.UsageEntry.value",
    ];
    assert_eq!(
        added,
        BTreeSet::from_iter(of_version_2.into_iter().chain(of_version_3)),
        "raise `FORMAT`, add a migration and their fixtures, see whether `keys_only` may keep it, and list the field here"
    );
}

/// Appends one event with an engine that has just started, and so knows only what the store kept.
async fn append_anew(store: &Arc<OwnStore>, event: Value) -> model::Result<model::AppendResult> {
    let ledger = Ledger::start(store.clone(), Config::DEFAULT).await;
    let request = model::AppendRequest::new("s", [model::NewEvent::from_json(&event.to_string()).unwrap()]);
    Ok(ledger.engine().append(&Principal::local(), request).await?.results.remove(0))
}

#[tokio::test]
async fn a_store_of_the_released_shape_keeps_each_guard_or_refuses_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = Arc::new(OwnStore(Embedded::open(folder.path()).unwrap()));
    let start = async |field: &str| {
        let data = json!({"call_id": "c", "tool": "pay", "require_confirmation": true, "reuse_approval": true, field: "k"});
        append_anew(&store, json!({"type": "tool_started", "data": data})).await
    };
    assert_eq!([start("key").await.unwrap().duplicate, start("key").await.unwrap().duplicate], [false, true]);
    assert!(start("effect_key").await.unwrap_err().message.contains("cannot keep a field"));

    let once =
        json!({"type": "answer", "data": {"part": 1, "action": "accept", "once": true, "seen_seq": 1}});
    append_anew(&store, once).await.unwrap();
    assert_eq!(start("via").await.unwrap().state, Some(model::PartState::Pending));
}
