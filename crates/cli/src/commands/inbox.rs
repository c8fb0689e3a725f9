//! `interlog inbox`

use std::collections::{HashMap, HashSet};
use std::io::{self, IsTerminal};

use anyhow::ensure;
use futures_util::{StreamExt, TryStreamExt, future};
use interlog_client::api::{Api, Frames};
use interlog_core::model::{
    EventType, Json, ListPendingRequest, Origin, Part, PartState, Reason, TailFrame, TailItem, TailRequest,
};

use super::pending::Scope;
use crate::connection::Connection;
use crate::damage::past_damage;
use crate::interrupt::Interrupts;
use crate::output::{self, count, paint, style};
use crate::terminal::{self, Outcome};

#[derive(clap::Args)]
#[command(
    after_help = "It shows each waiting part in turn, and then waits for more. With no terminal it says so and exits.

Keys:
  Arrows            move; a single choice follows the cursor, and an option shows its preview
  Space             toggles one of several choices
  letters           type, also into the Other row; Ctrl-J starts a new line, Ctrl-U clears
  Enter, Shift-Tab  go on, go back
  Esc               dismisses the part; in an edit or a reason, goes back to the menu
  Ctrl-C            quits, and leaves the part waiting

Approvals, confirmations, links and client tools start with nothing selected, and keys typed before a part appears are \
dropped, so a stray Enter agrees to nothing. The ledger checks each answer, and its objections show at their fields. If \
someone else answers first, the form says who and moves on.

An approval covers one call unless the form says otherwise. If the part has changed since it was printed, your approval \
is not recorded, and the part is printed again with what changed. Under a policy the form shows the rule and the votes. \
Once you have voted, or the ledger has said that the call is for others, the inbox moves on, and brings it back only \
after an edit."
)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Stop once nothing waits
    #[arg(long)]
    no_follow: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal() && terminal::is_available(),
        "the inbox needs a terminal; in a script, use `interlog pending` and `interlog answer`"
    );
    let inbox = Inbox {
        client: args.connection.client()?,
        scope: args.scope.request(),
        skipped: HashSet::new(),
        passed_on: HashMap::new(),
    };
    let mut interrupts = Interrupts::catch()?;
    // Dropping the work takes the terminal out of raw mode.
    tokio::select! {
        outcome = inbox.work(!args.no_follow) => outcome,
        _ = interrupts.next() => Ok(()),
    }
}

struct Inbox {
    client: Api,
    scope: ListPendingRequest,
    skipped: HashSet<(String, u64)>,
    /// Parts that wait for others, with the edit that this person saw. A new edit needs them again.
    passed_on: HashMap<(String, u64), Option<Json>>,
}

impl Inbox {
    async fn work(mut self, follow: bool) -> anyhow::Result<()> {
        let mut said_idle = false;
        loop {
            // Its place in the feed is fixed before the list is read, so nothing falls between the two.
            let mut news = self.news().await?;
            let Some(shown) = self.show_all().await? else { return Ok(()) };
            if shown > 0 {
                said_idle = false;
                continue;
            }
            if !std::mem::replace(&mut said_idle, true) {
                self.say_idle(follow)?;
            }
            if !follow {
                return Ok(());
            }
            match news.try_next().await {
                Err(error) if error.reason == Reason::InvalidCursor => {
                    output::line(paint(style::WAITING, super::watch::RESTORED))?;
                    self.skipped.clear();
                    self.passed_on.clear();
                }
                news => drop(news?),
            }
        }
    }

    /// Shows what waits now, and says how many parts that was; none if the person quit.
    async fn show_all(&mut self) -> anyhow::Result<Option<u64>> {
        let mut parts = self.client.pending(self.scope.clone());
        let (mut shown, mut damage) = (0, None);
        while let Some(listed) = past_damage(parts.try_next().await, &mut damage)? {
            let name = (listed.session.clone(), listed.part);
            if self.skipped.contains(&name) || self.passed_on.get(&name) == Some(&listed.edited_args) {
                continue;
            }
            match self.show(&listed).await {
                Ok(Some(Outcome::Quit)) => return Ok(None),
                Ok(Some(Outcome::Skipped)) => drop(self.skipped.insert(name)),
                Ok(Some(Outcome::LeftToOthers)) => {
                    let edit = self.client.refresh(&listed).await?.edited_args;
                    self.passed_on.insert(name, edit);
                }
                Ok(_) => {}
                Err(error) if is_erasure(&error) => output::report(&error),
                Err(error) => return Err(error),
            }
            shown += 1;
        }
        damage.filter(|_| shown == 0).into_iter().for_each(|error| output::report(&error.into()));
        Ok(Some(shown))
    }

    async fn show(&self, listed: &Part) -> anyhow::Result<Option<Outcome>> {
        // The list is as old as the time spent on the parts before this one.
        let part = self.client.part(&listed.session, listed.part).await?;
        if part.is_waiting() { terminal::prompt(&self.client, &part).await.map(Some) } else { Ok(None) }
    }

    /// The events from now on that open a waiting part, or vote on one.
    async fn news(&self) -> anyhow::Result<Frames<TailFrame>> {
        let mut frames = self.client.tail(TailRequest {
            from: Some(Origin::Now),
            types: vec![EventType::ToolStarted, EventType::Elicitation, EventType::Answer],
            session_prefix: self.scope.session_prefix.clone(),
            ..TailRequest::default()
        });
        frames.try_next().await?;
        let asks = |item: &TailItem| matches!(item, TailItem::Event(event) if event.state.is_some_and(PartState::is_waiting));
        Ok(frames.try_filter(move |frame| future::ready(asks(&frame.item))).boxed())
    }

    fn say_idle(&self, follow: bool) -> anyhow::Result<()> {
        let state = match self.skipped.len() as u64 {
            0 => "Nothing waits for you.".into(),
            skipped => format!("Nothing else waits; you skipped {}.", count(skipped, "part")),
        };
        let next = if follow { " Watching for more; Ctrl-C quits." } else { "" };
        output::line(paint(style::DIM, format!("\n{state}{next}")))
    }
}

fn is_erasure(error: &anyhow::Error) -> bool {
    error
        .downcast_ref()
        .is_some_and(|error: &interlog_core::model::Error| error.reason == Reason::SessionErased)
}
