//! Random policies, answers, edits and claims race each other. A model that shares no code with the ledger then reads
//! the log, and checks each claim.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use fastrand::Rng;

use super::*;

const SEEDS: u64 = 12;
const CALLS: usize = 8;
const STEPS: usize = 30;
const PEOPLE: [&str; 4] = ["p0", "p1", "p2", "p3"];
const REQUESTER: &str = "p0";

struct Rule {
    above: u64,
    then: &'static str,
    /// None is anyone.
    approvers: Vec<&'static str>,
    approvals: usize,
    excludes_requester: bool,
}

fn random_policy(rng: &mut Rng) -> Vec<Rule> {
    let rule = |above| {
        let count = rng.usize(..=3);
        let approvers = rng.choose_multiple(PEOPLE, count);
        let (approvals, then) = (
            rng.usize(1..=count.max(1)),
            *rng.choice(&["allow", "deny", "ask", "ask", "ask", "ask"]).unwrap(),
        );
        Some(Rule { above, then, approvers, approvals, excludes_requester: rng.bool() })
            .filter(|_| rng.u8(..5) > 0)
    };
    [75, 50, 25, 0].into_iter().filter_map(rule).collect()
}

fn text(policy: &[Rule], seed: u64) -> String {
    let mut text = format!("# {seed}\n");
    for Rule { above, then, approvers, approvals, excludes_requester } in policy {
        text += &format!("[[rule]]\nname = '{above}'\nwhen = 'args.amount > {above}'\nthen = '{then}'\n");
        if *then == "ask" {
            text += &format!("approvals = {approvals}\nexclude_requester = {excludes_requester}\n");
            text +=
                &if approvers.is_empty() { String::new() } else { format!("approvers = {approvers:?}\n") };
        }
    }
    text
}

fn permits(policy: &[Rule], amount: u64, accepted: &[&str]) -> bool {
    let Some(rule) = policy.iter().find(|rule| amount > rule.above) else { return !accepted.is_empty() };
    let counts = |person: &&&str| {
        accepted.contains(person)
            && (rule.approvers.is_empty() || rule.approvers.contains(person))
            && !(rule.excludes_requester && **person == REQUESTER)
    };
    rule.then == "allow" || rule.then == "ask" && PEOPLE.iter().filter(counts).count() >= rule.approvals
}

/// The call's last amount before this seq, and who accepted it knowing that amount.
fn final_state(events: &[Value], part: u64, seq: u64) -> (u64, Vec<&str>) {
    let (mut amount, mut edited_in, mut accepted) = (0, 0, Vec::new());
    for event in events.iter().filter(|event| event["part"] == part && event["seq"].as_u64() < Some(seq)) {
        let (data, seen) = (&event["data"], event["data"]["seen_seq"].as_u64().unwrap_or(0));
        match (data["args"]["amount"].as_u64(), data["content"]["amount"].as_u64()) {
            (Some(sent), _) => amount = sent,
            (_, Some(edit)) if edit != amount => {
                (amount, edited_in, accepted) =
                    (edit, event["seq"].as_u64().unwrap(), vec![event["actor"].as_str().unwrap()]);
            }
            _ if data["action"] == "accept" && seen >= edited_in => {
                accepted.push(event["actor"].as_str().unwrap())
            }
            _ => {}
        }
    }
    (amount, accepted)
}

/// The servers share a ledger, and `token` makes a token for it.
pub fn check(servers: &[&Server], token: impl Fn(&str, &str) -> String) {
    let (root, bot, people) =
        (token("root", "admin"), token("bot", "agent"), PEOPLE.map(|name| token(name, "responder")));
    let http = |token: &str, rng: &mut Rng| rng.choice(servers).unwrap().http().with_token(token);
    let (mut claimed, mut with_several, mut edited, mut withdrawn) = (0, 0, 0, 0);
    for seed in 0..SEEDS {
        let (mut rng, session) = (Rng::with_seed(seed), format!("s{seed}"));
        let policies = [(); 2].map(|()| random_policy(&mut rng));
        let apply = |index: usize, rng: &mut Rng| {
            assert_eq!(http(&root, rng).text("PUT", "/v1/policy", &text(&policies[index], seed)).0, 200);
        };
        apply(0, &mut rng);
        let mut events = vec![configured(json!({"requester": REQUESTER}))];
        events.extend((0..CALLS).map(|_| refund(rng.u64(1..100))));
        events.iter_mut().skip(1).for_each(|call| call["data"]["require_confirmation"] = rng.bool().into());
        http(&bot, &mut rng).append(&session, events.into());

        // The newest policy that may be in force, and the newest that must be.
        let (begun, applied, claims) = (AtomicUsize::new(0), AtomicUsize::new(0), Mutex::new(Vec::new()));
        let claim = |part: &Value, rng: &mut Rng| {
            let data = json!({"part": part["part"], "args": part["approved_args"]});
            let oldest = applied.load(SeqCst);
            let (_, reply) =
                http(&bot, rng).try_append(&session, json!([{"type": "tool_claimed", "data": data}]));
            if reply["results"][0]["may_run"] == true {
                claims.lock().unwrap().push((reply["results"][0].clone(), data, oldest..=begun.load(SeqCst)));
            }
        };
        let view = |rng: &mut Rng| http(&bot, rng).get(&format!("/v1/sessions/{session}"));
        let act = |racer: usize, mut rng: Rng| {
            for step in 0..STEPS {
                if (racer, step) == (0, STEPS / 2) {
                    begun.store(1, SeqCst);
                    apply(1, &mut rng);
                    applied.store(1, SeqCst);
                }
                let view = view(&mut rng);
                let part = &view["parts"][rng.usize(..CALLS)];
                let mut answer =
                    json!({"part": part["part"], "action": "accept", "seen_seq": view["last_seq"]});
                match rng.u8(..40) {
                    0 => answer["action"] = "decline".into(),
                    1..4 => answer["seen_seq"] = Value::Null,
                    4..10 => answer["content"] = json!({"amount": rng.u64(1..100)}),
                    10..16 => claim(part, &mut rng),
                    _ => {}
                }
                let person = rng.choice(&people).unwrap();
                http(person, &mut rng).try_append(&session, json!([{"type": "answer", "data": answer}]));
            }
        };
        std::thread::scope(|scope| {
            for racer in 0..3 {
                let (act, rng) = (&act, rng.fork());
                scope.spawn(move || act(racer, rng));
            }
        });
        view(&mut rng)["parts"].as_array().unwrap().iter().for_each(|part| claim(part, &mut rng));

        let log = http(&bot, &mut rng).get(&format!("/v1/sessions/{session}/events?limit=1000"));
        let (log, claims) = (log["events"].as_array().unwrap(), claims.into_inner().unwrap());
        assert_eq!(
            log.iter().filter(|event| event["type"] == "tool_claimed").count(),
            claims.len(),
            "seed {seed}"
        );
        for (result, data, mut in_force) in claims {
            let part = result["part"].as_u64().unwrap();
            let (amount, accepted) = final_state(log, part, result["seq"].as_u64().unwrap());
            assert!(data["args"].is_null() || data["args"]["amount"] == amount, "seed {seed}, part {part}");
            assert!(
                in_force.any(|index| permits(&policies[index], amount, &accepted)),
                "seed {seed}, part {part}: {log:?}"
            );
            claimed += 1;
            with_several += usize::from(accepted.len() > 1);
            edited += usize::from(log[part as usize - 1]["data"]["args"]["amount"] != amount);
        }
        withdrawn += log.iter().filter(|event| event["state"] == "withdrawn").count();
    }
    assert!(
        [claimed, with_several, edited, withdrawn].iter().all(|count| *count > 0),
        "{claimed} {with_several} {edited} {withdrawn}"
    );
}
