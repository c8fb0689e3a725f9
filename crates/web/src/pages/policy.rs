//! The policy: its rules, how often each has matched, and its history.

use axum::extract::Query;
use interlog_core::model::{
    GetPolicyRequest, GetStatsRequest, ListPoliciesRequest, PolicyOutcome, PolicyRule, PolicyVersion,
    RuleStats, Time,
};
use maud::{Markup, html};
use serde::Deserialize;

use crate::layout::{POLICY, Page};
use crate::links;
use crate::problem::Reply;
use crate::text::{counted, exact, prose};
use crate::viewer::Viewer;
use crate::widgets::{damage_notice, time};

const HIT_DAYS: u64 = 7;
const VERSIONS: usize = 20;

#[derive(Deserialize)]
pub struct Choice {
    version: Option<u64>,
    /// Where the history goes on.
    before: Option<u64>,
}

pub async fn show(viewer: Viewer, Query(Choice { version, before }): Query<Choice>) -> Reply {
    let (engine, caller) = (&viewer.engine, &viewer.caller);
    let in_force = engine.get_policy(caller, GetPolicyRequest::default()).await?;
    let page = Page::new("Policy").within(POLICY, caller);
    if in_force.version == 0 {
        return Ok(page.render(html! {
            .heading { h1 { "Policy" } }
            .empty {
                h2 { "This ledger has no policy" }
                p { "Every call goes as its sender asks. An admin sets rules with " code { "interlog policy apply FILE" } "." }
            }
        }));
    }
    let newest = in_force.version;
    let shown = match version.filter(|&version| version != newest) {
        Some(_) => engine.get_policy(caller, GetPolicyRequest { version, ..Default::default() }).await?,
        None => in_force,
    };
    let since = Time::from(std::time::SystemTime::now()).as_millis().saturating_sub(HIT_DAYS * 86_400_000);
    let stats = GetStatsRequest { since: Some(Time::from_millis(since)), ..Default::default() };
    let stats = engine.get_stats(caller, stats).await?;
    let history =
        ListPoliciesRequest { before_version: before, limit: viewer.limit(VERSIONS), ..Default::default() };
    let history = engine.list_policies(caller, history).await?.versions;
    Ok(page.render(html! {
        .heading { h1 { "Policy" } }
        p.lede { "Version " (shown.version) ", applied " (applied(&shown)) ". The first rule that matches a call decides." }
        @if shown.version != newest {
            p.notice.warning { "This version is no longer in force. " a href=(links::to("/policy")) { "See version " (newest) } }
        }
        @for warning in &shown.warnings { p.notice.warning { (prose(warning)) } }
        (damage_notice(&stats.damaged_sessions))
        ol.rules aria-label="Rules" {
            @for it in &shown.rules { (rule(it, stats.rules.iter().find(|hits| hits.rule == it.name))) }
        }
        p.hint { "With no rule, a call goes as its sender asks. Hits are of the last " (HIT_DAYS) " days, in any version." }
        @if !shown.people.is_empty() {
            section.figures {
                header { h2 { "People" } }
                dl.values { @for (name, others) in &shown.people { dt { (exact(name)) } dd { (names(others)) } } }
            }
        }
        @if !shown.groups.is_empty() {
            section.figures {
                header { h2 { "Groups" } }
                dl.values { @for (name, people) in &shown.groups { dt { (exact(name)) } dd { (names(people)) } } }
            }
        }
        section.figures { details.more { summary { "The file" } pre.code.source { (prose(&shown.text)) } } }
        (versions(&history, newest))
    }))
}

fn rule(rule: &PolicyRule, hits: Option<&RuleStats>) -> Markup {
    let tone = match rule.then {
        PolicyOutcome::Allow => "good",
        PolicyOutcome::Ask => "warning",
        PolicyOutcome::Deny => "bad",
    };
    html! {
        li.card {
            header { h2 { bdi { (prose(&rule.name)) } } b class={ "then " (tone) } { (rule.then) } }
            dl.values {
                dt { "Tool" }
                dd { @if rule.tools.is_empty() { "Any" } @else { (names(&rule.tools)) } }
                @if let Some(when) = &rule.when { dt { "When" } dd.code.source { (prose(when)) } }
                @if rule.then == PolicyOutcome::Ask { (quorum(rule)) }
                @if let Some(message) = &rule.message { dt { "Message" } dd.prose dir="auto" { (prose(message)) } }
            }
            p.facts { (tally(&hits.cloned().unwrap_or_default())) }
        }
    }
}

fn quorum(rule: &PolicyRule) -> Markup {
    html! {
        dt { "Needs" }
        dd {
            (counted(rule.approvals, "approval")) " from "
            @if rule.approvers.is_empty() { "any responder" } @else { (names(&rule.approvers)) }
            @if rule.exclude_requester { ", but not from the requester" }
        }
        @if let Some(after) = rule.escalate_after_ms {
            dt { "Escalates" }
            dd { "After " (time::duration(after)) " to " (names(&rule.escalate_to)) }
        }
        @if let Some(after) = rule.expires_in_ms { dt { "Expires" } dd { "After " (time::duration(after)) } }
    }
}

fn tally(hits: &RuleStats) -> Markup {
    let figures = [
        (hits.approved, "approved"),
        (hits.declined, "refused"),
        (hits.waiting, "waiting"),
        (hits.errors, "denied for an error"),
        (hits.breaches, "ran in breach"),
    ];
    html! {
        span { b { (counted(hits.calls, "hit")) } }
        @for (count, what) in figures { @if count > 0 { span { (count) " " (what) } } }
    }
}

fn versions(history: &[PolicyVersion], newest: u64) -> Markup {
    html! {
        section.figures {
            header { h2 { "History" } }
            dl.values { @for it in history {
                dt { a href={ (links::to("/policy")) "?version=" (it.version) } { "Version " (it.version) } }
                dd { "Applied " (applied(it)) @if it.version == newest { " · " b { "in force" } } }
            } }
            @if let Some(oldest) = history.last().filter(|oldest| oldest.version > 1) {
                nav.pager aria-label="History" { a.button href={ (links::to("/policy")) "?before=" (oldest.version) } { "Earlier versions" } }
            }
        }
    }
}

fn applied(policy: &PolicyVersion) -> Markup {
    html! {
        "by " (exact(policy.applied_by.as_deref().unwrap_or_default()))
        @if let Some(at) = policy.applied_at { " at " (time::clock(at)) }
    }
}

fn names(names: &[String]) -> Markup {
    html! { @for (index, name) in names.iter().enumerate() { @if index > 0 { ", " } code { (exact(name)) } } }
}
