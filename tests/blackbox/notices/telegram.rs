//! People's side of a chat, on a stand-in for Telegram that holds to the Bot API's limits.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use interlog_tests::{Fake, Reply, Request, eventually};
use serde_json::{Value, json};

use super::*;
use crate::access::team::{Start, accept};

on_both_stores!(two_people_approve_and_each_message_follows);

const ANA: i64 = 11;
const BO: i64 = 22;
const CY: i64 = 33;
const STRANGER: i64 = 99;

const POLICY: &str = r#"
[people.ana]
tokens = ["ana-web"]
accounts = ["telegram:11"]

[[rule]]
name = "two eyes"
tool = "refund"
then = "ask"
approvers = ["ana", "bo"]
approvals = 2
expires_in = "1h"

[[rule]]
name = "slow"
tool = "slow"
then = "ask"
approvers = ["ana"]
escalate = { after = "2s", to = ["ana", "cy", "dee"] }
"#;

#[derive(Default)]
struct Chats {
    /// As each stands now. Its id is its place, from 1.
    messages: Vec<Value>,
    updates: Vec<Value>,
    confirmed: usize,
    /// The responses to clicks, by their ids.
    alerts: Vec<Value>,
    /// For the next calls of a method.
    refusals: Vec<(&'static str, u16, Value)>,
    sends: Vec<Instant>,
}

struct Telegram {
    fake: Fake,
    chats: Arc<Mutex<Chats>>,
}

impl Chats {
    fn serve(&mut self, request: &Request) -> Reply {
        let refuse = |status, body: Value| Reply::json(body).with_status(status);
        let Some(method) = request.path.strip_prefix(&format!("/bot{BOT_TOKEN}/")) else {
            return refuse(401, json!({"ok": false, "description": "Unauthorized"}));
        };
        self.sends.extend((method == "sendMessage").then(Instant::now));
        if let Some(at) = self.refusals.iter().position(|(refused, ..)| *refused == method) {
            let (_, status, body) = self.refusals.remove(at);
            return refuse(status, body);
        }
        let mut body = request.json();
        let result = match method {
            "sendMessage" | "editMessageText" => {
                let length = body["text"].as_str().unwrap().encode_utf16().count();
                assert!((1..=4096).contains(&length) && body.get("parse_mode").is_none(), "{body}");
                assert!(buttons(&body).all(|it| it["callback_data"].as_str().unwrap().len() <= 64));
                let id = body["message_id"].as_u64().map_or(self.messages.len() + 1, |id| id as usize);
                (body["message_id"], body["chat"], body["from"]) =
                    (id.into(), json!({"id": body["chat_id"]}), json!({"id": 777}));
                self.messages.resize(self.messages.len().max(id), Value::Null);
                self.messages[id - 1] = body.clone();
                body
            }
            "getUpdates" => {
                self.confirmed = self.confirmed.max(body["offset"].as_u64().unwrap() as usize);
                self.updates[self.confirmed..].into()
            }
            "answerCallbackQuery" => {
                assert!(body["text"].as_str().unwrap().chars().count() <= 200);
                self.alerts.push(body);
                true.into()
            }
            _ => json!({}),
        };
        Reply::json(json!({"ok": true, "result": result}))
    }
}

impl Telegram {
    fn start() -> Self {
        let chats = Arc::<Mutex<Chats>>::default();
        let served = chats.clone();
        Self { fake: Fake::start(move |request| served.lock().unwrap().serve(request)), chats }
    }

    fn settings(&self, more: &str) -> Settings {
        Settings::new(&format!(
            "[people]\nbo.accounts = ['telegram:22']\ncy.accounts = ['telegram:33']\n\
             [[channel]]\nname = 'chat'\ntype = 'telegram'\nbot_token_file = 'bot'\napi_url = '{}'\n{more}",
            self.fake.url()
        ))
    }

    fn chats(&self) -> std::sync::MutexGuard<'_, Chats> {
        self.chats.lock().unwrap()
    }

    /// The newest message in a chat that has all these words.
    fn message(&self, chat: i64, words: &[&str]) -> Value {
        let fits = |it: &&Value| it["chat_id"] == chat && words.iter().all(|words| text(it).contains(words));
        eventually(&format!("{chat} has {words:?}"), || self.chats().messages.iter().rfind(fits).cloned())
    }

    fn push(&self, kind: &str, mut update: Value) -> String {
        let mut chats = self.chats();
        let id = chats.updates.len();
        update["id"] = id.to_string().into();
        chats.updates.push(json!({"update_id": id, kind: update}));
        id.to_string()
    }

    /// Returns what they are told.
    fn click(&self, user: i64, message: &Value, label: &str) -> String {
        let button = buttons(message)
            .find(|it| it["text"] == label)
            .unwrap_or_else(|| panic!("no {label}: {message}"));
        self.send_data(user, message, button["callback_data"].as_str().unwrap())
    }

    fn send_data(&self, user: i64, message: &Value, data: &str) -> String {
        let id = self.push("callback_query", json!({"from": {"id": user}, "message": message, "data": data}));
        let alert = || {
            self.chats().alerts.iter().find(|it| it["callback_query_id"] == id).map(|it| text(it).to_owned())
        };
        eventually("the click has a response", alert)
    }

    fn reply(&self, user: i64, to: &Value, typed: &str) {
        let id = 1_000 + self.chats().updates.len();
        self.push("message", json!({"message_id": id, "from": {"id": user}, "chat": to["chat"], "text": typed, "reply_to_message": to}));
    }
}

fn text(message: &Value) -> &str {
    message["text"].as_str().unwrap()
}

fn buttons(message: &Value) -> impl Iterator<Item = &Value> {
    let rows = message["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    rows.flat_map(|row| row.as_array().unwrap())
}

fn started(start: Start, more: &str) -> (Team, Telegram, Notifier) {
    let (team, telegram) = (start(&[]), Telegram::start());
    team.apply(POLICY);
    let notifier = telegram.settings(more).run(&team, &delegate(&team));
    (team, telegram, notifier)
}

fn part(team: &Team, session: &str) -> Value {
    team.admin().get(&format!("/v1/sessions/{session}/parts/1"))
}

fn two_people_approve_and_each_message_follows(start: Start) {
    let (team, telegram, _notifier) = started(start, "to = 'approvers'");
    team.member("shop", "agent").append("s", json!([call("refund")]));
    let facts = [
        "Approval needed",
        "Asked by: shop",
        "refund",
        "\"amount\": 5000",
        "two eyes",
        "Deadline: 20",
        "/sessions/s/parts/1",
    ];
    let [to_ana, to_bo] = [ANA, BO].map(|chat| telegram.message(chat, &facts));

    assert!(telegram.click(STRANGER, &to_ana, "Approve").contains("You may not answer"));
    assert!(telegram.click(CY, &to_ana, "Approve").contains("may not decide"));
    assert!(telegram.click(ANA, &to_ana, "Approve").contains("needs more"));
    assert!(telegram.click(ANA, &to_ana, "Approve").contains("already"));
    assert_eq!(
        team.member("ana-web", "responder").try_append("s", json!([accept(1)])).1["error"]["reason"],
        "ALREADY_VOTED"
    );
    telegram.message(BO, &["Accepted by ana", "Still needed: bo"]);

    assert_eq!(telegram.click(BO, &to_bo, "Approve"), "Your answer is recorded.");
    let approved = part(&team, "s");
    assert_eq!(
        [&approved["state"], &approved["approved_by"], &approved["settled_via"]],
        ["approved", "bo", "notifier"]
    );
    for chat in [ANA, BO] {
        assert_eq!(buttons(&telegram.message(chat, &["Approved\n", "By: ana and bo"])).count(), 0);
    }
    assert_eq!(team.admin().text("DELETE", "/v1/sessions/s", "").0, 200);
    assert!(!text(&telegram.message(ANA, &["no longer in the ledger"])).contains("5000"));
    assert_eq!(telegram.chats().messages.len(), 2);
}

#[test]
fn a_click_approves_only_what_the_message_showed_and_loses_a_race_aloud() {
    let (team, telegram, _notifier) = started(Team::embedded, "to = 11");
    let (http, web) = (team.admin(), team.member("ana-web", "responder"));
    http.append("edited", json!([call("refund")]));
    let before = telegram.message(ANA, &["edited"]);
    web.append("edited", json!([with(accept(1), "content", json!({"amount": 99_999}))]));
    assert!(telegram.click(BO, &before, "Approve").contains("has changed"));
    assert_eq!(part(&team, "edited")["state"], "pending");
    telegram.click(BO, &telegram.message(ANA, &["Edited arguments", "99999"]), "Approve");
    assert_eq!(part(&team, "edited")["approved_args"], json!({"amount": 99_999}));

    http.append("raced", json!([with(gated("pay"), "reuse_approval", true)]));
    let raced = telegram.message(ANA, &["raced"]);
    web.append("raced", json!([event("answer", json!({"part": 1, "action": "decline"}))]));
    assert!(telegram.click(BO, &raced, "Approve").ends_with("already settled. Rejected by ana."));

    http.append(
        "long",
        json!([with(gated("pay"), "args", json!({"to": "@everyone https://a.example ".repeat(200)}))]),
    );
    let long = telegram.message(ANA, &["long", "Open the link"]);
    assert_eq!(Vec::from_iter(buttons(&long).map(text)), ["Reject", "Reject with a reason"]);
    let forged =
        buttons(&long).next().unwrap()["callback_data"].as_str().unwrap().replace("reject", "approve");
    assert!(telegram.send_data(ANA, &long, &forged).contains("not recorded"));
    assert_eq!(part(&team, "long")["state"], "pending");

    let mut unmarked = Vec::from_iter(text(&long).encode_utf16());
    for entity in long["entities"].as_array().unwrap().iter().rev().filter(|it| it["type"] != "bold") {
        let [offset, length] = ["offset", "length"].map(|key| entity[key].as_u64().unwrap() as usize);
        unmarked.drain(offset..offset + length);
    }
    assert!(
        !String::from_utf16(&unmarked).unwrap().contains(['@', '{']),
        "an agent's text is all marked as code"
    );
}

#[test]
fn people_choose_type_and_give_reasons_across_a_restart() {
    let (team, telegram) = (Team::embedded(&[]), Telegram::start());
    let (settings, token, http) = (telegram.settings("to = 22"), delegate(&team), team.admin());
    let first = settings.run(&team, &token);
    for session in ["chosen", "typed"] {
        http.append(session, json!([prompt(json!({"question": "Which region?", "choices": ["eu", "us"]}))]));
    }
    ["denied", "elsewhere", "once"]
        .iter()
        .for_each(|it| drop(http.append(it, json!([with(gated("pay"), "reuse_approval", true)]))));
    let [chosen, typed, denied, _, once] =
        ["chosen", "typed", "denied", "elsewhere", "once"].map(|it| telegram.message(BO, &[it]));
    telegram.click(BO, &denied, "Reject with a reason");
    let request = telegram.message(BO, &["Your reason"]);
    channel_is(&http, "chat", |it| it["backlog"] == 0 && it["sent"] == 5);
    first.terminate();

    http.append("elsewhere", json!([accept(1)]));
    http.append("missed", json!([gated("pay"), accept(1)]));
    let mut imitation = request.clone();
    imitation["from"]["id"] = STRANGER.into();
    telegram.reply(BO, &imitation, "Not meant for the ledger");
    telegram.reply(BO, &request, "Too much");
    let _second = settings.run(&team, &token);
    telegram.click(BO, &chosen, "us");
    telegram.click(BO, &once, "Approve");
    telegram.click(BO, &typed, "Something else");
    telegram.reply(BO, &telegram.message(BO, &["Your answer:"]), "ap \"south\"");

    telegram.message(BO, &["Answered", "typed"]);
    telegram.message(BO, &["Approved", "elsewhere"]);
    assert_eq!(
        [part(&team, "chosen"), part(&team, "typed")].map(|it| it["output"]["answer"].clone()),
        ["us", "ap \"south\""]
    );
    assert_eq!([&part(&team, "denied")["state"], &part(&team, "denied")["reason"]], ["declined", "Too much"]);
    assert_eq!(
        (&part(&team, "once")["state"], part(&team, "once").get("standing")),
        (&json!("approved"), None)
    );
    assert!(
        !telegram.chats().messages.iter().any(|it| text(it).contains("missed")),
        "nobody is asked about what is settled"
    );
}

#[test]
fn escalation_tells_those_whom_it_adds_and_reminders_those_who_have_not_voted() {
    let (team, telegram, _notifier) =
        started(Team::embedded, "to = 'approvers'\notherwise = 44\nremind = '5s'");
    team.admin().append("slow", json!([call("slow")]));
    team.admin().append("half", json!([call("refund")]));
    team.member("ana-web", "responder").append("half", json!([accept(1)]));
    // Dee has no account.
    for (chat, words) in [
        (CY, ["Escalated", "slow"]),
        (44, ["Escalated", "slow"]),
        (BO, ["Reminder", "half"]),
        (ANA, ["Reminder", "slow"]),
    ] {
        telegram.message(chat, &words);
    }
    let to_ana = Vec::from_iter(
        telegram.chats().messages.iter().filter(|it| it["chat_id"] == ANA).map(|it| text(it).to_owned()),
    );
    assert!(
        !to_ana.iter().any(|it| it.contains("Escalated") || it.contains("Reminder") && it.contains("half")),
        "{to_ana:#?}"
    );
}

#[test]
fn two_hundred_parts_make_one_digest_after_the_pause_that_a_429_asks_for() {
    let (team, telegram, notifier) = started(Team::embedded, "to = -5");
    let slow_down = json!({"ok": false, "description": format!("Too Many Requests for {BOT_TOKEN}"), "parameters": {"retry_after": 4}});
    telegram.chats().refusals = vec![("sendMessage", 429, slow_down), ("getUpdates", 502, json!({}))];
    let calls =
        (0..200).map(|number| with(gated(["pay", "ship"][number % 2]), "call_id", number.to_string()));
    team.admin().append("many", calls.collect());

    let digest = telegram.message(-5, &["200 requests are waiting", "100 × Approval needed: pay"]);
    channel_is(&team.admin(), "chat", |it| it["backlog"] == 0 && it["sent"] == 1);
    let Chats { messages, sends, .. } = &*telegram.chats();
    assert!(*messages == [digest] && (sends[1] - sends[0]).as_secs() >= 4);
    notifier.logs("Too Many Requests");
    assert!(!notifier.log().contains("bot-secret"));
}

#[test]
fn an_approver_who_is_given_an_account_hears_of_what_waits() {
    let (team, telegram, _notifier) = started(Team::embedded, "to = 'approvers'");
    let policy = POLICY.replace(r#"["ana", "bo"]"#, r#"["ana", "dee"]"#);
    team.apply(&policy);
    team.admin().append("early", json!([call("refund")]));
    telegram.message(ANA, &["early"]);
    team.apply(&format!("[people.dee]\naccounts = ['telegram:55']\n{policy}"));
    team.admin().append("late", json!([call("refund")]));
    for session in ["early", "late"] {
        telegram.message(55, &[session]);
    }
    channel_is(&team.admin(), "chat", |it| it["backlog"] == 0 && it["sent"] == 4);
}
