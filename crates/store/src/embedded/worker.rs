//! A thread of the store's own.

use std::io;
use std::sync::mpsc::Receiver;
use std::thread::{self, JoinHandle};

/// Dropping it closes the channel, and then waits for the thread.
pub(super) struct Worker<Sender> {
    pub sender: Sender,
    _thread: Joined,
}

impl<Sender> Worker<Sender> {
    pub fn start<T: Send + 'static>(
        name: &str,
        (sender, receiver): (Sender, Receiver<T>),
        work: impl FnOnce(Receiver<T>) + Send + 'static,
    ) -> io::Result<Self> {
        let thread = thread::Builder::new().name(name.into()).spawn(move || work(receiver))?;
        Ok(Self { sender, _thread: Joined(Some(thread)) })
    }
}

struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}
