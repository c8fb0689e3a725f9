//! Agents, people and workers race through two engines, while commits fail and callers leave. What they were told is
//! then held against the log, and against the promises of `docs/concepts/promises.md`.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use interlog_store::backend::Budget;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::*;

const SESSIONS: [&str; 3] = ["a", "b", "c"];
const ORDERS: u32 = 4;

struct World {
    rng: Mutex<Rng>,
    servers: Vec<(Engine, Arc<Memory>)>,
    /// Sees the store as it is, with no delay.
    observer: Memory,
    /// The ids of each batch that was sent, and whether it was acknowledged.
    batches: Mutex<Vec<(&'static str, Vec<String>, bool)>>,
    /// Each session and effect key for which a worker was told to run.
    runs: Mutex<Vec<(&'static str, String)>>,
    /// The kinds of trouble that were met.
    troubles: Mutex<BTreeSet<&'static str>>,
}

impl World {
    async fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        // Every fourth is the embedded store's case: one engine, which keeps no batch for a second try.
        let (observer, count) = if seed % 4 == 3 { (Memory::default(), 1) } else { (Memory::shared(), 2) };
        let mut servers = Vec::new();
        for _ in 0..count {
            let (store, mut delays) = (Arc::new(observer.connect()), rng.fork());
            *store.latency.lock() = Some(Box::new(move || Duration::from_millis(delays.u64(..4))));
            let cache_bytes = if rng.bool() { 0 } else { Config::DEFAULT.cache_bytes };
            servers
                .push((Engine::start(store.clone(), Config { cache_bytes, ..Config::DEFAULT }).await, store));
        }
        let (batches, runs, troubles) = Default::default();
        Self { rng: Mutex::new(rng), servers, observer, batches, runs, troubles }
    }

    fn draw(&self, below: u64) -> u64 {
        self.rng.lock().u64(..below)
    }

    /// Any server, whose next commit may fail.
    fn engine(&self) -> &Engine {
        let (engine, store) = &self.servers[self.draw(self.servers.len() as u64) as usize];
        let mut failures = store.failures.lock();
        // At most every sixth, or the retries of one failed group would bring on the next for ever.
        if failures.is_empty() && store.commits.load(SeqCst) % 6 == 0 {
            failures.push_back(if self.draw(3) == 0 {
                Failure::Unreachable
            } else {
                Failure::Partly(self.draw(u64::MAX))
            });
        }
        engine
    }

    async fn log(&self, session: &str) -> Vec<Event> {
        self.observer
            .read(session, 1..=u64::MAX, Budget { items: usize::MAX, bytes: usize::MAX })
            .await
            .unwrap()
    }

    /// Gives the events ids, and notes the batch.
    fn request(&self, session: &'static str, mut events: Value) -> (usize, AppendRequest) {
        let mut batches = self.batches.lock();
        let number = batches.len();
        let ids: Vec<_> =
            (0..events.as_array().unwrap().len()).map(|nth| format!("{number}.{nth}")).collect();
        ids.iter().enumerate().for_each(|(nth, id)| events[nth]["id"] = id.as_str().into());
        batches.push((session, ids, false));
        (number, batch(session, &events))
    }

    /// Nothing leaves the process before the state behind it is synced.
    async fn hear(&self, number: usize, reply: &Result<AppendResponse>) {
        let session = self.batches.lock()[number].0;
        let log = self.log(session).await;
        let has_state = |part, state| log.iter().any(|event| event.part == part && event.state == state);
        match reply {
            Ok(reply) => {
                assert!(reply.last_seq <= log.len() as u64);
                assert!(reply.results.iter().all(|it| it.state.is_none() || has_state(it.part, it.state)));
                let mut batches = self.batches.lock();
                batches[number].2 |= reply.results.iter().all(|result| !result.duplicate);
            }
            Err(error) => assert!(error.part.iter().all(|part| has_state(Some(part.part), part.state))),
        }
    }

    /// Sends a batch as an SDK does, with the same ids until it has an answer. `None` if the sender dies instead.
    async fn send(&self, role: Role, session: &'static str, events: Value) -> Option<Result<AppendResult>> {
        let (caller, (number, request)) =
            (Principal::new(role.to_string(), role), self.request(session, events));
        loop {
            let patience = Duration::from_millis(if self.draw(6) == 0 { self.draw(12) } else { 600_000 });
            let Ok(reply) = timeout(patience, self.engine().append(&caller, request.clone())).await else {
                assert!(patience.as_secs() == 0, "an append hung");
                self.troubles.lock().insert("a caller left");
                if self.draw(4) == 0 {
                    return None;
                }
                continue;
            };
            self.hear(number, &reply).await;
            match reply {
                Err(error) if error.reason.is_transient() => {
                    self.troubles.lock().insert(error.reason.as_str())
                }
                reply => return Some(reply.map(|mut reply| reply.results.remove(0))),
            };
        }
    }

    /// Asks for a refund, in words of its own, plays the person, and runs it if it may.
    async fn refund(&self, session: &'static str, order: u32) -> Option<()> {
        sleep(Duration::from_millis(self.draw(60))).await;
        let (effect_key, worker) = (order.to_string(), self.draw(u64::MAX).to_string());
        let call = json!({"call_id": worker, "tool": "refund", "args": {"note": worker}, "effect_key": effect_key,
            "require_confirmation": true});
        let part = self
            .send(Role::Agent, session, json!([{"type": "tool_started", "data": call}]))
            .await?
            .unwrap()
            .part;
        let action = if self.draw(5) == 0 { "decline" } else { "accept" };
        let answer = json!([{"type": "answer", "data": {"part": part, "action": action}}]);
        assert_eq!(
            self.send(Role::Agent, session, answer.clone()).await?.unwrap_err().reason,
            Reason::PermissionDenied
        );
        self.send(Role::Responder, session, answer).await?.ok();
        let args = self.log(session).await.into_iter().find_map(|event| match event.data {
            Data::ToolStarted(call) if event.part == part => call.args,
            _ => None,
        });
        let claim = json!([{"type": "tool_claimed", "data": {"part": part, "args": args, "worker": worker}}]);
        self.send(Role::Agent, session, claim).await?.ok().filter(|claim| claim.may_run)?;
        self.runs.lock().push((session, effect_key));
        let end = json!([{"type": "tool_ended", "data": {"part": part, "ok": true, "worker": worker}}]);
        self.send(Role::Agent, session, end).await?.unwrap();
        Some(())
    }

    /// Pipelines batches into two sessions, and after a failure sends the unacknowledged ones again. Batches of one
    /// event come in bursts, and so form runs.
    async fn stream(&self, name: &str, events: usize, burst: usize) {
        let delta = |nth| json!({"type": "text", "data": {"message_id": name, "delta": format!("{nth} ")}});
        let request = |nth: usize| {
            self.request(SESSIONS[nth / burst % 2], (events * nth..events * (nth + 1)).map(delta).collect())
        };
        let mut unacknowledged: Vec<_> = (0..16).map(request).collect();
        while !unacknowledged.is_empty() {
            let requests = stream::iter(unacknowledged.clone()).then(move |(nth, request)| async move {
                if nth % (2 * burst - 1) == 0 {
                    sleep(Duration::from_millis(nth as u64 % 3)).await;
                }
                Ok(request)
            });
            let mut replies = self.engine().append_stream(Principal::local(), requests).unwrap();
            while let Some(reply) = replies.next().await {
                self.hear(unacknowledged[0].0, &reply).await;
                if let Err(error) = reply {
                    assert!(error.reason.is_transient(), "{error}");
                    break;
                }
                unacknowledged.remove(0);
            }
        }
    }

    /// Follows a session to its end, taking up again after each error.
    async fn watch(&self, engine: &Engine, session: &str) -> Vec<Event> {
        let mut seen: Vec<Event> = Vec::new();
        while !seen.last().is_some_and(|last| matches!(last.data, Data::SessionClosed(_))) {
            let request = WatchRequest {
                session: session.into(),
                after_seq: Some(seen.len() as u64),
                ..Default::default()
            };
            let mut frames = engine.watch(&Principal::local(), request).await.unwrap();
            while let Some(Ok(frame)) = frames.next().await {
                if let WatchFrame::Update(update) = frame {
                    assert_eq!(self.log(session).await.get(seen.len()), Some(&update.event));
                    seen.push(update.event);
                }
            }
        }
        seen
    }

    async fn run(&self) {
        let refunds =
            SESSIONS.into_iter().flat_map(|session| (0..3 * ORDERS).map(move |nth| (session, nth % ORDERS)));
        let work = async {
            let refunds = join_all(refunds.map(|(session, order)| self.refund(session, order)));
            tokio::join!(refunds, self.stream("x", 2, 1), self.stream("y", 1, 4));
            for session in SESSIONS {
                while self.send(Role::Agent, session, json!([{"type": "session_closed"}])).await.is_none() {}
            }
        };
        let watchers =
            self.servers.iter().flat_map(|(engine, _)| SESSIONS.map(|session| self.watch(engine, session)));
        let (watched, ()) = tokio::join!(join_all(watchers), work);
        for (seen, session) in watched.iter().zip(SESSIONS.iter().cycle()) {
            assert_eq!(*seen, self.log(session).await, "every reader sees the same events");
        }
    }

    async fn check(&self, session: &'static str) {
        let log = self.log(session).await;
        let places: BTreeMap<_, _> = log.iter().map(|event| (event.id.clone(), event.seq)).collect();
        assert_eq!(places.len(), log.len(), "no event is stored twice");
        for (_, ids, is_acknowledged) in self.batches.lock().iter().filter(|batch| batch.0 == session) {
            let seqs: Vec<_> = ids.iter().filter_map(|id| places.get(id)).collect();
            let is_whole = seqs.len() == ids.len() && seqs.is_sorted_by(|a, b| **a + 1 == **b);
            assert!(
                is_whole || seqs.is_empty() && !is_acknowledged,
                "a batch is whole, or absent and unacknowledged"
            );
        }
        let moves = log.iter().filter(|event| matches!(event.data, Data::Answer(_) | Data::ToolClaimed(_)));
        assert!(
            is_distinct(moves.map(|event| (event.part, event.data.type_name()))),
            "settled once, claimed once"
        );
        for name in ["x", "y"] {
            let deltas = log.iter().filter_map(|event| match &event.data {
                Data::Text(text) if text.message_id == name => text.delta.trim().parse::<u32>().ok(),
                _ => None,
            });
            assert!(deltas.is_sorted(), "no batch of a stream overtakes another of its session");
        }
        // An engine that has only read the log must agree with those that decided it.
        let request = GetSessionRequest { session: session.into(), ..Default::default() };
        let view =
            async |engine: &Engine| engine.get_session(&Principal::local(), request.clone()).await.unwrap();
        let expected = view(&Engine::start(Arc::new(self.observer.connect()), Config::DEFAULT).await).await;
        for (engine, _) in &self.servers {
            assert_eq!(view(engine).await, expected);
        }
    }
}

fn is_distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> bool {
    let mut seen = BTreeSet::new();
    items.into_iter().all(|item| seen.insert(item))
}

#[tokio::test(start_paused = true)]
async fn the_promises_hold_through_conflicts_failed_commits_and_callers_that_leave() {
    let mut troubles = BTreeSet::new();
    for seed in 0..std::env::var("INTERLOG_SEEDS").map_or(40, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        let world = World::new(seed).await;
        timeout(Duration::from_secs(3_600), world.run()).await.unwrap();
        for session in SESSIONS {
            world.check(session).await;
        }
        let runs = world.runs.into_inner();
        assert!(!runs.is_empty());
        assert!(is_distinct(runs), "one worker acts on an effect");
        troubles.extend(world.troubles.into_inner());
        for (engine, store) in world.servers {
            troubles.extend((store.conflicts.load(SeqCst) > 0).then_some("a conflict"));
            assert!(!store.has_refused.load(SeqCst));
            engine.close().await.unwrap();
        }
    }
    assert_eq!(Vec::from_iter(troubles), ["OUTCOME_UNKNOWN", "UNAVAILABLE", "a caller left", "a conflict"]);
}
