//! The terminal in raw mode: keys in, and a few lines that are redrawn below what has been printed.

use std::fs::File;
use std::io::{self, Write};
use std::time::Duration;

use anstream::AutoStream;
use anstyle::Style;
use anyhow::Context;
use crossterm::event::{
    DisableBracketedPaste, EnableBracketedPaste, Event, EventStream, KeyCode, KeyEvent, KeyEventKind,
    KeyModifiers,
};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute};
use futures_util::StreamExt;
use tokio::sync::{Mutex, MutexGuard};
use tui_input::InputRequest;
use unicode_width::UnicodeWidthChar;

use crate::output::part::MARGIN;
use crate::output::{paint, safe};

const DEVICE: &str = if cfg!(windows) { "CONOUT$" } else { "/dev/tty" };

static TERMINAL: Mutex<()> = Mutex::const_new(());

/// A line to draw. Its text is made safe.
pub type Line = (Style, String);

/// What a key means to a form.
#[derive(Debug, Clone, PartialEq)]
pub enum Key {
    Up,
    Down,
    Enter,
    Back,
    Escape,
    Quit,
    Edit(InputRequest),
    Paste(String),
}

pub struct Screen {
    device: File,
    events: EventStream,
    drawn: u16,
    _turn: MutexGuard<'static, ()>,
}

/// Whether this process has a terminal to draw on.
pub fn is_available() -> bool {
    device().is_ok()
}

fn device() -> io::Result<File> {
    File::options().read(true).write(true).open(DEVICE)
}

impl Screen {
    pub async fn open() -> anyhow::Result<Self> {
        let turn = TERMINAL.lock().await;
        let device = device().context("there is no terminal to show a form on")?;
        terminal::enable_raw_mode()?;
        let discarded = discard_typed_keys();
        let mut screen = Self { device, events: EventStream::new(), drawn: 0, _turn: turn };
        discarded?;
        // Where this is not supported, a paste arrives as keys.
        let _ = execute!(screen.device, EnableBracketedPaste);
        Ok(screen)
    }

    /// Prints safe text for good, in place of the lines last drawn.
    pub fn print(&mut self, text: &str) -> io::Result<()> {
        self.erase()?;
        let text = format!("{text}\n").replace('\n', "\r\n");
        AutoStream::auto(&mut self.device).write_all(text.as_bytes())
    }

    /// Replaces the lines last drawn.
    pub fn draw(&mut self, lines: &[Line]) -> io::Result<()> {
        let columns =
            terminal::size().ok().map(|(columns, _)| usize::from(columns)).filter(|&columns| columns > 20);
        let room = columns.unwrap_or(80) - MARGIN.len() - 1;
        let mut rows = vec![String::new()];
        for (style, text) in lines {
            rows.extend(wrap(&safe(text), room).iter().map(|row| format!("{MARGIN}{}", paint(*style, row))));
        }
        self.print(&rows.join("\n"))?;
        self.drawn = rows.len().try_into().unwrap_or(u16::MAX);
        Ok(())
    }

    /// The next key, or none for an event that only calls for drawing again.
    pub async fn key(&mut self) -> io::Result<Option<Key>> {
        Ok(match self.events.next().await.transpose()? {
            None => Some(Key::Quit),
            Some(Event::Key(event)) if event.kind != KeyEventKind::Release => meaning(event),
            Some(Event::Paste(text)) => Some(Key::Paste(text.replace("\r\n", "\n").replace('\r', "\n"))),
            Some(_) => None,
        })
    }

    /// Drops keys until Ctrl-C, which raw mode does not turn into a signal.
    pub async fn quit(&mut self) {
        while self.key().await.is_ok_and(|key| key != Some(Key::Quit)) {}
    }

    fn erase(&mut self) -> io::Result<()> {
        match std::mem::take(&mut self.drawn) {
            0 => Ok(()),
            rows => execute!(self.device, cursor::MoveToPreviousLine(rows), Clear(ClearType::FromCursorDown)),
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.erase();
        let _ = execute!(self.device, DisableBracketedPaste);
        let _ = terminal::disable_raw_mode();
    }
}

/// What was typed before a part was shown is no decision on it.
fn discard_typed_keys() -> io::Result<()> {
    while crossterm::event::poll(Duration::from_millis(10))? {
        crossterm::event::read()?;
    }
    Ok(())
}

fn meaning(KeyEvent { code, modifiers, .. }: KeyEvent) -> Option<Key> {
    use InputRequest::*;
    let (control, alt) = (modifiers == KeyModifiers::CONTROL, modifiers == KeyModifiers::ALT);
    Some(match code {
        KeyCode::Up => Key::Up,
        KeyCode::Down => Key::Down,
        KeyCode::Enter if alt => Key::Edit(InsertChar('\n')),
        KeyCode::Enter => Key::Enter,
        KeyCode::BackTab => Key::Back,
        KeyCode::Esc => Key::Escape,
        KeyCode::Left => Key::Edit(if control || alt { GoToPrevWord } else { GoToPrevChar }),
        KeyCode::Right => Key::Edit(if control || alt { GoToNextWord } else { GoToNextChar }),
        KeyCode::Home => Key::Edit(GoToStart),
        KeyCode::End => Key::Edit(GoToEnd),
        KeyCode::Backspace => Key::Edit(DeletePrevChar),
        KeyCode::Delete => Key::Edit(DeleteNextChar),
        KeyCode::Char('c' | 'd') if control => Key::Quit,
        KeyCode::Char(letter) if control => Key::Edit(match letter {
            'a' => GoToStart,
            'e' => GoToEnd,
            'h' => DeletePrevChar,
            'j' => InsertChar('\n'),
            'k' => DeleteTillEnd,
            'u' => DeleteLine,
            'w' => DeletePrevWord,
            _ => return None,
        }),
        KeyCode::Char(character) if !alt => Key::Edit(InsertChar(character)),
        _ => return None,
    })
}

/// Breaks lines here, so that the number of rows to erase is known.
fn wrap(text: &str, room: usize) -> Vec<String> {
    let (mut rows, mut row, mut width) = (Vec::new(), String::new(), 0);
    for character in text.chars() {
        let columns = character.width().unwrap_or(0);
        if width + columns > room {
            rows.push(std::mem::take(&mut row));
            width = 0;
        }
        row.push(character);
        width += columns;
    }
    rows.push(row);
    rows
}
