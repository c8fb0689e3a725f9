//! A form in the terminal for one waiting part.
//!
//! It is drawn on the controlling terminal, not on stdout, so a bridge whose stdio carries a protocol can
//! use it. It is not built on a prompt library because those block until a key comes, and this form must
//! give way as soon as its part is settled elsewhere.

mod form;
mod input;
mod menu;
mod screen;
#[cfg(test)]
mod tests;

use std::time::Duration;

use interlog_client::Api;
use interlog_core::model::{Answer, Error, ListSessionsRequest, Part, Reason};

use self::form::{Form, Verdict};
use self::screen::Screen;
pub use self::screen::is_available;
use crate::groups;
use crate::output::{ago, paint, part, safe, style};

/// Keys that were meant for a part that has just gone must not reach the next one.
const PAUSE_AFTER_LOSS: Duration = Duration::from_millis(1_500);

/// How a form ended.
#[derive(Debug)]
pub enum Outcome {
    /// The part no longer waits, by this person's answer or otherwise.
    Settled(Box<Part>),
    /// It waits for other people, with or without this person's vote.
    LeftToOthers,
    /// The person left it for later.
    Skipped,
    /// The person pressed Ctrl-C. The part still waits.
    Quit,
}

/// Shows the part and records the person's answer. The ledger checks it, and its objections are shown
/// in the form. Calls take turns at the terminal, and dropping the future restores it.
pub async fn prompt(client: &Api, asked: &Part) -> anyhow::Result<Outcome> {
    let mut screen = Screen::open().await?;
    let (mut shown, mut seen_seq) = show(client, &mut screen, asked).await?;
    let mut form = Form::new(&shown);
    let mut elsewhere = std::pin::pin!(client.settled(asked));
    loop {
        screen.draw(&form.lines())?;
        let key = tokio::select! {
            key = screen.key() => key?,
            settled = &mut elsewhere => return lost(screen, settled?).await,
        };
        let answer = match key.and_then(|key| form.press(key)) {
            None => continue,
            Some(Verdict::Skip) => return Ok(Outcome::Skipped),
            Some(Verdict::Quit) => return Ok(Outcome::Quit),
            Some(Verdict::Answer(answer)) => Answer { seen_seq: Some(seen_seq), ..answer },
        };
        screen.draw(&[(style::DIM, "Sending…".into())])?;
        let sent = tokio::select! {
            sent = client.record(&asked.session, answer) => sent,
            () = screen.quit() => anyhow::bail!("interrupted; see with `interlog show` whether the answer arrived"),
        };
        match sent {
            Ok(_) => {
                let settled = client.part(&asked.session, asked.part).await?;
                screen.print(&part::outcome(&settled))?;
                return Ok(if settled.is_waiting() {
                    Outcome::LeftToOthers
                } else {
                    Outcome::Settled(settled.into())
                });
            }
            Err(error) if matches!(error.reason, Reason::AlreadySettled | Reason::SessionClosed) => {
                return lost(screen, client.part(&asked.session, asked.part).await?).await;
            }
            Err(error) if matches!(error.reason, Reason::PermissionDenied | Reason::Unauthenticated) => {
                return Err(error.into());
            }
            Err(error) if matches!(error.reason, Reason::NotAnApprover | Reason::AlreadyVoted) => {
                screen.print(&paint(
                    style::WAITING,
                    format!("{}Not recorded: {}.", part::MARGIN, safe(&error.message)),
                ))?;
                return Ok(Outcome::LeftToOthers);
            }
            Err(error) if error.reason == Reason::StaleAnswer => {
                let fresh;
                (fresh, seen_seq) = show(client, &mut screen, asked).await?;
                // What was typed is a change to arguments that are gone.
                if fresh.edited_args != shown.edited_args {
                    shown = fresh;
                    form = Form::new(&shown);
                }
                let message =
                    "Your answer was not recorded, since this changed. Read it again, and then decide.";
                form.refused(&Error::new(error.reason, message));
            }
            // What the person typed is kept, to correct or to send again.
            Err(error) => form.refused(&error),
        }
    }
}

/// Prints the part as it stands, and returns it with the seq up to which the person has then seen all that concerns it.
async fn show(client: &Api, screen: &mut Screen, asked: &Part) -> anyhow::Result<(Part, u64)> {
    // By name, a session comes first among those that it is a prefix of. It is read before the part.
    let request =
        ListSessionsRequest { session_prefix: asked.session.clone(), limit: Some(1), ..Default::default() };
    let listed = client.list_sessions(request).await?.sessions;
    let info = listed.into_iter().find(|info| info.session == asked.session).unwrap_or_default();
    let mut asked = client.refresh(asked).await?;
    groups::regroup(client, std::slice::from_mut(&mut asked)).await;
    let labels = info.labels.iter().map(|(name, value)| format!("{name}={value}"));
    let facts: String = [ago(asked.opened_at)]
        .into_iter()
        .chain(info.title.clone())
        .chain(labels)
        .map(|it| format!(" · {it}"))
        .collect();
    screen.print(&format!(
        "\n{}{}",
        paint(style::NAME, safe(&asked.session)),
        paint(style::DIM, safe(&facts))
    ))?;
    screen.print(&part::question(&asked))?;
    part::alterations(&asked, info.title.as_deref(), &info.labels)
        .iter()
        .try_for_each(|line| screen.print(line))?;
    Ok((asked, info.last_seq))
}

async fn lost(mut screen: Screen, settled: Part) -> anyhow::Result<Outcome> {
    screen.print(&paint(
        style::WAITING,
        format!("{}Settled elsewhere: {}.", part::MARGIN, part::winner(&settled)),
    ))?;
    screen.print(&part::outcome(&settled))?;
    let quit = tokio::time::timeout(PAUSE_AFTER_LOSS, screen.quit()).await.is_ok();
    Ok(if quit { Outcome::Quit } else { Outcome::Settled(settled.into()) })
}
