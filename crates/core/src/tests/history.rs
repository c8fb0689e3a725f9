//! Random sessions, from a seed. Few names and few arguments make collisions likely, and many batches are refused.

use fastrand::Rng;

use super::*;

/// Every argument, output, answer and text holds this.
pub const PLANTED: &str = "PLANTED";

pub fn arguments() -> [Value; 3] {
    [json!({"v": PLANTED}), json!({"v": [PLANTED]}), json!({"v": format!("[\"{PLANTED}\"]")})]
}

/// Plays a random history, and shows each request with its outcome to `observe`.
pub fn play(
    seed: u64,
    mut observe: impl FnMut(&World, &str, &AppendRequest, &Result<AppendResponse>),
) -> World {
    let (mut rng, mut world) = (Rng::with_seed(seed), World::new());
    for _ in 0..68 {
        world.wait(rng.u64(0..20));
        let size = [1, 1, 1, 2, 4][rng.usize(..5)];
        let batch = request(&(0..size).map(|_| random_event(&mut rng, &world)).collect());
        let actor = ["ada", "bob"][rng.usize(..2)];
        let outcome = world.submit(actor, batch.clone());
        observe(&world, actor, &batch, &outcome);
    }
    world
}

fn random_event(rng: &mut Rng, world: &World) -> Value {
    let call_id = ["a", "b", "c"][rng.usize(..3)];
    let args = arguments()[rng.usize(..3)].clone();
    let open: Vec<_> = world.session.open_parts().map(|part| part.number).collect();
    let any = rng.u64(1..world.session.last_seq() + 3);
    let approved =
        open.iter().copied().find(|&part| world.session.state_of(part) == Some(PartState::Approved));
    let part =
        approved.filter(|_| rng.bool()).or(rng.choice(open)).filter(|_| rng.u8(..5) > 0).unwrap_or(any);
    let target = if rng.u8(..4) == 0 { json!({"call_id": call_id}) } else { json!({"part": part}) };
    let render = json!({"kind": rng.choice(["chart", "map"]), "data": PLANTED});
    let waits = json!({"call_id": call_id, "expires_in_ms": rng.bool().then(|| rng.u64(..150)), "occurrence": (rng.u8(..4) == 0).then(|| rng.u8(..2))});
    let mut event = match rng.u8(..39) {
        0..=1 => {
            json!({"turn_started": {"text": PLANTED, "supersede": rng.bool(), "keep_approved": rng.u8(..4) == 0}})
        }
        2 if rng.bool() => json!({"turn_ended": {"reason": PLANTED, "usage": {"cost": 0.25}}}),
        2..=4 => json!({"text": {"message_id": call_id, "delta": PLANTED}}),
        5..=7 => with(json!({"render_hint": {"render": render}}), target),
        8..=9 => {
            json!({"tool_started": {"call_id": call_id, "tool": "search", "args": args, "render": rng.bool().then_some(render)}})
        }
        10..=13 => with(
            with(pay(args), waits),
            json!({"reuse_approval": rng.bool(), "input_schema": {"description": PLANTED}}),
        ),
        14 => with(json!({"tool_started": {"tool": "locate", "client": true, "args": args}}), waits),
        15..=16 => with(prompt(PLANTED), waits),
        17 => with(
            json!({"elicitation": {"kind": "form", "payload": {"message": PLANTED, "requestedSchema": {"properties": {PLANTED: []}}}}}),
            waits,
        ),
        18..=21 => with(
            answer(part, "accept"),
            json!({"content": rng.choice([json!(null), json!(null), args, json!({"answer": PLANTED})]), "once": rng.u8(..4) == 0, "seen_seq": (rng.u8(..4) == 0).then(|| world.session.last_seq().saturating_sub(rng.u64(..6)))}),
        ),
        22 => with(answer(part, ["decline", "cancel"][rng.usize(..2)]), json!({"message": PLANTED})),
        23..=25 => with(json!({"tool_claimed": {"args": rng.bool().then_some(args)}}), target),
        26..=29 => with(
            json!({"tool_ended": {"ok": rng.bool(), "cancelled": rng.u8(..5) == 0, "output": rng.bool().then_some(args)}}),
            target,
        ),
        30 => {
            json!({"part_closed": {"part": part, "state": rng.choice(["withdrawn", "degraded", "not_handled"]), "reason": PLANTED}})
        }
        31 if rng.bool() => json!({"approval_revoked": {"part": approved.unwrap_or(any)}}),
        31 => json!({"feedback": {"rating": "partly", "part": part}}),
        32 if rng.u8(..8) == 0 => json!({"session_closed": {"reason": PLANTED}}),
        34..=38 => with(
            json!({"tool_progress": {"message": rng.bool().then_some(PLANTED), "done": rng.bool().then(|| rng.u8(..)), "output": rng.bool().then(|| format!("{PLANTED}{}", rng.u8(..)))}}),
            target,
        ),
        _ => {
            json!({"session_configured": {"title": format!("{PLANTED} {call_id}"), "headless": rng.u8(..6) == 0, "capture": rng.choice(["full", "full", "keys_only"])}})
        }
    };
    if rng.u8(..3) == 0 {
        event["id"] = format!("id-{}", rng.u8(..100)).into();
    }
    event
}
