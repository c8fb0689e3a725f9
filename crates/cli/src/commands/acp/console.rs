//! The conversation on a terminal. What it prints comes from the ledger, as any other reader sees it.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use futures_util::TryStreamExt;
use futures_util::stream::{self, BoxStream, StreamExt};
use interlog_bridges::acp::{Bridge, Conversation, Setup};
use interlog_client::api::{Api, Frames};
use interlog_core::model::{GetSessionRequest, Part, Update, WatchFrame, WatchRequest};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::output::{self, Transcript, paint, part, safe, style};
use crate::terminal::{self, Outcome};

/// How long the last events are waited for while the ledger is out of reach.
const FAREWELL: Duration = Duration::from_secs(2);

pub struct Console {
    ledger: Api,
    session: String,
    /// Answers for the person at the terminal.
    responder: Option<Api>,
    stop: CancellationToken,
    frames: Frames<WatchFrame>,
    subagent_requests: BoxStream<'static, Part>,
    transcript: Transcript,
    /// The last event printed.
    seq: u64,
    /// The parts whose outcome a form has printed, ahead of the event that settled them.
    settled: Vec<u64>,
}

impl Console {
    pub fn new(bridge: &Bridge, seq: u64, responder: Option<Api>, stop: &CancellationToken) -> Self {
        let (ledger, session) = (bridge.ledger.api().clone(), bridge.session.clone());
        let frames = ledger.watch(WatchRequest {
            session: session.clone(),
            after_seq: Some(seq),
            ..Default::default()
        });
        let (transcript, settled) = Default::default();
        let subagent_requests = stream::empty().boxed();
        Self {
            ledger,
            session,
            responder,
            stop: stop.clone(),
            frames,
            subagent_requests,
            transcript,
            seq,
            settled,
        }
    }

    /// Runs these prompts, or with none those of stdin.
    pub async fn run(mut self, setup: Setup, prompts: Vec<String>) -> anyhow::Result<()> {
        let stop = self.stop.clone();
        let outcome =
            setup.converse(&stop, async |conversation| self.talk(conversation, prompts).await).await;
        let _ = timeout(FAREWELL, self.catch_up()).await;
        outcome?.unwrap_or(Ok(()))
    }

    async fn talk(&mut self, mut conversation: Conversation, prompts: Vec<String>) -> anyhow::Result<()> {
        self.subagent_requests = conversation.subagent_requests();
        self.during(conversation.open(std::env::current_dir()?)).await??;
        for prompt in &prompts {
            self.during(conversation.prompt(prompt)).await??;
        }
        while prompts.is_empty()
            && let Some(line) = read_line("\n> ").await?
        {
            if line.trim().is_empty() {
                continue;
            }
            match self.during(conversation.prompt(&line)).await? {
                // A person can try again. A script must not go on as if the turn had been done.
                Err(error) if io::stdin().is_terminal() => output::report(&error.into()),
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Prints the session while the agent works, and to the end of that work.
    async fn during<T>(&mut self, work: impl Future<Output = T>) -> anyhow::Result<T> {
        let mut work = std::pin::pin!(work);
        let outcome = tokio::select! {
            outcome = &mut work => outcome,
            followed = self.follow() => {
                followed?;
                work.await
            }
        };
        self.catch_up().await?;
        Ok(outcome)
    }

    async fn follow(&mut self) -> anyhow::Result<()> {
        loop {
            tokio::select! {
                biased;
                update = next(&mut self.frames, &mut self.seq) => match update? {
                    Some(update) => self.show(&update).await?,
                    None => return Ok(()),
                },
                Some(asked) = self.subagent_requests.next() => self.show_subagent_request(&asked).await?,
            }
        }
    }

    async fn show(&mut self, update: &Update) -> anyhow::Result<()> {
        let asked = update.change.part.as_ref().filter(|part| update.event.opens_part() && part.is_waiting());
        match asked.zip(self.responder.clone()) {
            Some((asked, responder)) => self.ask(&responder, asked).await,
            None => self.print(update),
        }
    }

    /// Of a subagent's session only what waits is shown.
    async fn show_subagent_request(&mut self, asked: &Part) -> anyhow::Result<()> {
        // It may have been settled while another form was open.
        let asked = self.ledger.part(&asked.session, asked.part).await?;
        if !asked.is_waiting() {
            return Ok(());
        }
        if let Some(responder) = self.responder.clone() {
            return self.ask(&responder, &asked).await;
        }
        let card = format!("{}\n{}", paint(style::NAME, safe(&asked.session)), part::card(&asked));
        let printed = self.transcript.finish().and_then(|()| output::line(card));
        printed.and_then(|()| self.point_to(&asked)).or_else(output::unless_closed)
    }

    async fn catch_up(&mut self) -> anyhow::Result<()> {
        let head = GetSessionRequest { session: self.session.clone(), limit: Some(1), ..Default::default() };
        let last_seq = self.ledger.get_session(head).await?.last_seq;
        while self.seq < last_seq
            && let Some(update) = next(&mut self.frames, &mut self.seq).await?
        {
            self.print(&update)?;
        }
        self.transcript.finish().or_else(output::unless_closed)
    }

    /// The agent goes on whether or not anyone reads this.
    fn print(&mut self, update: &Update) -> anyhow::Result<()> {
        if self.settled.extract_if(.., |part| Some(*part) == update.event.part).count() > 0 {
            return Ok(());
        }
        let waiting = update.change.part.as_ref().filter(|part| part.is_waiting());
        let printed = self.transcript.update(update);
        printed
            .and_then(|()| waiting.map_or(Ok(()), |part| self.point_to(part)))
            .or_else(output::unless_closed)
    }

    async fn ask(&mut self, responder: &Api, asked: &Part) -> anyhow::Result<()> {
        self.transcript.finish().or_else(output::unless_closed)?;
        match terminal::prompt(responder, asked).await? {
            Outcome::Settled(_) => self.settled.extend((asked.session == self.session).then_some(asked.part)),
            Outcome::Skipped | Outcome::LeftToOthers => {
                self.point_to(asked).or_else(output::unless_closed)?
            }
            Outcome::Quit => self.stop.cancel(),
        }
        Ok(())
    }

    fn point_to(&self, asked: &Part) -> anyhow::Result<()> {
        let link = paint(style::ACCENT, self.ledger.part_link(&asked.session, asked.part));
        output::line(format_args!("{}Answer with `interlog inbox`, or at {link}", part::MARGIN))
    }
}

/// The next event of a watch, whose `seq` is noted.
async fn next(frames: &mut Frames<WatchFrame>, seq: &mut u64) -> anyhow::Result<Option<Box<Update>>> {
    while let Some(frame) = frames.try_next().await? {
        match frame {
            WatchFrame::Update(update) => {
                *seq = update.event.seq;
                return Ok(Some(update));
            }
            WatchFrame::Snapshot(view) => {
                *seq = view.last_seq;
                output::note(paint(style::WAITING, crate::commands::watch::RESTORED));
                Transcript::view(&view).or_else(output::unless_closed)?;
            }
            _ => {}
        }
    }
    Ok(None)
}

/// The next line of stdin, after this cue if a person types it.
pub async fn read_line(cue: &'static str) -> anyhow::Result<Option<String>> {
    let read = move || {
        if io::stdin().is_terminal() {
            let _ = io::stderr().write_all(cue.as_bytes());
        }
        io::stdin().lines().next().transpose()
    };
    Ok(tokio::task::spawn_blocking(read).await??)
}
