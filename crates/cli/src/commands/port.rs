//! `interlog port`

use std::path::PathBuf;

use interlog_bridges::port::{Notice, Port};
use interlog_client::Api;
use interlog_core::model::Part;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_util::sync::CancellationToken;

use crate::connection::Connection;
use crate::interrupt::Interrupts;
use crate::output::{self, paint, safe, style};
use crate::responder::{Responder, is_attended, warn};
use crate::terminal::{self, Outcome};

#[derive(clap::Args)]
#[command(after_help = r#"A run writes {"id":1,"question":"Deploy?"} and reads {"id":1,"answer":"yes"}."#)]
pub struct Args {
    /// The Unix socket to listen on
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,
    /// The session that holds the questions
    #[arg(long)]
    session: String,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    responder: Responder,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let ledger = args.connection.client_of_program()?;
    let mut interrupts = Interrupts::catch()?;
    let (asked, questions) = unbounded_channel();
    let notify = move |notice| match notice {
        Notice::Asked(part) => drop(asked.send((*part).into())),
        Notice::Warning(text) => warn(&text),
    };
    let opening = async {
        let port = Port::open(&args.socket, ledger.clone().into(), args.session.clone(), notify).await?;
        Ok((port, args.responder.at_terminal(&args.connection, &args.session).await?))
    };
    let (port, responder) = interrupts.or(opening).await?;
    let ready = format!("interlog port listening on {}", safe(&args.socket.to_string_lossy()));
    output::line(ready).or_else(output::unless_closed)?;
    let stop = CancellationToken::new();
    let attend = async {
        tokio::select! {
            () = offer(questions, &ledger, responder) => {}
            _ = interrupts.next() => {}
        }
        stop.cancel();
    };
    tokio::join!(port.serve(&stop), attend);
    Ok(())
}

/// Says where each question waits, and on a terminal shows its form. Returns if the person quits.
async fn offer(mut questions: UnboundedReceiver<Part>, ledger: &Api, responder: Option<Api>) {
    while let Some(asked) = questions.recv().await {
        let link = ledger.part_link(&asked.session, asked.part);
        output::note(format_args!("A question waits at {}", paint(style::ACCENT, link)));
        let Some(responder) = responder.as_ref().filter(|_| is_attended()) else { continue };
        // It may have been settled while the person was busy with an earlier one.
        if ledger.part(&asked.session, asked.part).await.is_ok_and(|part| !part.is_waiting()) {
            continue;
        }
        match terminal::prompt(responder, &asked).await {
            Ok(Outcome::Quit) => return,
            Ok(_) => {}
            Err(error) => output::report(&error),
        }
    }
}
