//! Writers and readers that record what they are told. The readers resume by hand, so that the server is
//! what is tested and not the client library.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use interlog_client::Client;
use interlog_core::{
    AppendRequest, Event, NewEvent, ReadEventsRequest, SessionClosed, TailFrame, TailItem, Text, WatchFrame,
};
use interlog_proto::v1::ledger_service_client::LedgerServiceClient;
use interlog_proto::{Convert, v1};
use interlog_tests::PATIENCE;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tonic::transport::{Channel, Endpoint};

use super::checkers::{Acknowledged, Frame, History, Seen};

const SESSIONS: usize = 4;
const WRITERS: usize = 8;
/// Bounds the load, however slowly the test disturbs it.
const MOST_BATCHES: usize = 400;

pub struct Load {
    clients: Vec<Client>,
    sessions: Vec<String>,
    acknowledged: Arc<AtomicUsize>,
    stop: Arc<AtomicBool>,
    writers: Vec<JoinHandle<Vec<Acknowledged>>>,
    readers: Vec<JoinHandle<(Vec<String>, Vec<Frame>)>>,
}

impl Load {
    /// Writers keep to one server each, and readers pick one for each connection.
    pub fn start(clients: Vec<Client>) -> Self {
        let sessions: Vec<_> = (0..SESSIONS).map(|number| format!("load-{number}")).collect();
        let mut load = Self {
            clients,
            sessions,
            acknowledged: Arc::default(),
            stop: Arc::default(),
            writers: vec![],
            readers: vec![],
        };
        load.writers = (0..WRITERS).map(|number| tokio::spawn(load.write(number))).collect();
        load.add_readers();
        load
    }

    /// A watcher for each session and two readers of the feed, half of them slow.
    pub fn add_readers(&mut self) {
        let followed =
            self.sessions.iter().map(|session| vec![session.clone()]).chain(vec![self.sessions.clone(); 2]);
        for sessions in followed {
            let (number, servers) =
                (self.readers.len(), self.clients.iter().map(|client| client.server().to_owned()).collect());
            let reader = Reader {
                servers,
                sessions,
                rng: Rng::with_seed(number as u64),
                is_slow: number % 2 == 1,
                frames: vec![],
            };
            self.readers.push(tokio::spawn(reader.read()));
        }
    }

    /// Returns once some more batches are acknowledged.
    pub async fn progress(&self) {
        let goal = (self.acknowledged.load(SeqCst) + 60).min(WRITERS * MOST_BATCHES);
        let polling = async {
            while self.acknowledged.load(SeqCst) < goal {
                sleep(Duration::from_millis(2)).await;
            }
        };
        timeout(PATIENCE, polling).await.unwrap();
    }

    pub async fn finish(self) -> History {
        self.stop.store(true, SeqCst);
        let mut history = History::default();
        history.acknowledged.extend(join_all(self.writers).await.into_iter().flat_map(Result::unwrap));
        for session in self.sessions {
            self.clients[0].record(&session, SessionClosed::default()).await.unwrap();
            history.stored.insert(session.clone(), stored(&self.clients[0], session).await);
        }
        history.readers.extend(
            timeout(2 * PATIENCE, join_all(self.readers)).await.unwrap().into_iter().map(Result::unwrap),
        );
        history
    }

    fn write(&self, writer: usize) -> impl Future<Output = Vec<Acknowledged>> + use<> {
        let (client, sessions) = (self.clients[writer % self.clients.len()].clone(), self.sessions.clone());
        let (count, stop) = (self.acknowledged.clone(), self.stop.clone());
        async move {
            let (mut rng, appender, mut acknowledged) =
                (Rng::with_seed(writer as u64), client.appender(), Vec::new());
            while !stop.load(SeqCst) && acknowledged.len() < MOST_BATCHES {
                let session = rng.choice(&sessions).unwrap().clone();
                let ids: Vec<_> = (0..rng.usize(1..5))
                    .map(|index| format!("{writer}-{}-{index}", acknowledged.len()))
                    .collect();
                let text = |id: &String| {
                    NewEvent::with_id(
                        id,
                        Text { message_id: writer.to_string(), delta: id.clone(), ..Text::default() },
                    )
                };
                let batch = AppendRequest::new(&session, ids.iter().map(text));
                let reply = if writer % 4 < 2 {
                    client.append(batch).await
                } else {
                    appender.send(batch).await.await
                };
                acknowledged.push((session, reply.unwrap().results[0].seq, ids));
                count.fetch_add(1, SeqCst);
            }
            acknowledged
        }
    }
}

async fn stored(client: &Client, session: String) -> Vec<Seen> {
    let mut events = Vec::new();
    loop {
        let request =
            ReadEventsRequest { session: session.clone(), after_seq: events.len() as u64, limit: None };
        let page = client.read_events(request).await.unwrap();
        events.extend(page.events.iter().map(seen));
        if events.len() as u64 >= page.last_seq {
            return events;
        }
    }
}

fn seen(event: &Event) -> Seen {
    Seen { session: event.session.clone(), seq: event.seq, id: event.id.clone(), continues: event.continues }
}

struct Reader {
    servers: Vec<String>,
    /// One is watched; several are read from the feed.
    sessions: Vec<String>,
    rng: Rng,
    is_slow: bool,
    frames: Vec<Frame>,
}

impl Reader {
    async fn read(mut self) -> (Vec<String>, Vec<Frame>) {
        let (mut after_seq, mut cursor, mut open_sessions) = (None, None, self.sessions.len());
        while open_sessions > 0 {
            let server = Endpoint::from_shared(self.rng.choice(&self.servers).unwrap().clone()).unwrap();
            let Ok(channel) = server.connect().await else {
                sleep(Duration::from_millis(20)).await;
                continue;
            };
            self.frames.push(Frame::Connected);
            let grpc = LedgerServiceClient::new(channel);
            match self.sessions.len() {
                1 => self.watch(grpc, &mut after_seq, &mut open_sessions).await,
                _ => self.tail(grpc, &mut cursor, &mut open_sessions).await,
            };
        }
        (self.sessions, self.frames)
    }

    async fn watch(
        &mut self,
        mut grpc: LedgerServiceClient<Channel>,
        after_seq: &mut Option<u64>,
        open: &mut usize,
    ) -> Option<()> {
        let session = self.sessions[0].clone();
        let mut frames = grpc
            .watch(v1::WatchRequest { session: session.clone(), after_seq: *after_seq, epoch: None })
            .await
            .ok()?
            .into_inner();
        loop {
            let frame = WatchFrame::from_proto(frames.message().await.ok()??.frame?).unwrap();
            *after_seq = frame.resume_point().or(*after_seq);
            let frame = match frame {
                WatchFrame::Snapshot(view) => Frame::Snapshot(session.clone(), view.last_seq),
                WatchFrame::Update(update) => event(&update.event, open),
                WatchFrame::CaughtUp { seq } | WatchFrame::Heartbeat { seq } => {
                    Frame::Mark(Some((session.clone(), seq)))
                }
                WatchFrame::End { reason } => {
                    *open = usize::from(reason != interlog_core::EndReason::Closed);
                    return None;
                }
            };
            self.record(frame).await?;
        }
    }

    async fn tail(
        &mut self,
        mut grpc: LedgerServiceClient<Channel>,
        cursor: &mut Option<String>,
        open: &mut usize,
    ) -> Option<()> {
        let request =
            v1::TailRequest { cursor: cursor.clone(), session_prefix: "load-".into(), ..Default::default() };
        let mut frames = grpc.tail(request).await.ok()?.into_inner();
        while *open > 0 {
            let frame = TailFrame::from_proto(frames.message().await.ok()??).unwrap();
            *cursor = Some(frame.cursor);
            self.record(if let TailItem::Event(next) = frame.item {
                event(&next, open)
            } else {
                Frame::Mark(None)
            })
            .await?;
        }
        None
    }

    /// `None` to hang up, which happens at random and more often at a mark.
    async fn record(&mut self, frame: Frame) -> Option<()> {
        let odds = if matches!(frame, Frame::Mark(_)) { 4 } else { 100 };
        self.frames.push(frame);
        if self.is_slow && self.rng.u8(..50) == 0 {
            sleep(Duration::from_millis(50)).await;
        }
        (self.rng.u8(..odds) > 0).then_some(())
    }
}

fn event(event: &Event, open_sessions: &mut usize) -> Frame {
    *open_sessions -= usize::from(matches!(event.data, interlog_core::Data::SessionClosed(_)));
    Frame::Event(seen(event))
}
