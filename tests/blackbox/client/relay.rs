//! A bad network between a client and the test's own server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

pub struct Relay {
    pub url: String,
    faults: Arc<Faults>,
}

#[derive(Default)]
struct Faults {
    mute: AtomicBool,
    cut: Notify,
    connections: AtomicUsize,
}

impl Relay {
    /// Its first connection breaks once the server has sent this many bytes.
    pub async fn to(server: &str, first_budget: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), faults: Arc::default() };
        let (faults, server) = (Arc::clone(&relay.faults), server.trim_start_matches("http://").to_owned());
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let budget =
                    if faults.connections.fetch_add(1, SeqCst) == 0 { first_budget } else { usize::MAX };
                tokio::spawn(carry(
                    near,
                    TcpStream::connect(&server).await.unwrap(),
                    budget,
                    Arc::clone(&faults),
                ));
            }
        });
        relay
    }

    /// Requests still arrive, but replies are lost.
    pub fn mute(&self) {
        self.faults.mute.store(true, SeqCst);
    }

    /// Breaks the open connections. New ones work.
    pub fn cut(&self) {
        self.faults.cut.notify_waiters();
        self.faults.mute.store(false, SeqCst);
    }

    pub fn connections(&self) -> usize {
        self.faults.connections.load(SeqCst)
    }
}

async fn carry(mut near: TcpStream, mut far: TcpStream, mut budget: usize, faults: Arc<Faults>) {
    let ((mut requests, mut to_client), (mut replies, mut to_server)) = (near.split(), far.split());
    let back = async {
        let mut buffer = vec![0; 16 << 10];
        while let Ok(read @ 1..) = replies.read(&mut buffer).await {
            budget = budget.checked_sub(read)?;
            if !faults.mute.load(SeqCst) {
                to_client.write_all(&buffer[..read]).await.ok()?;
            }
        }
        Some(())
    };
    tokio::select! {
        biased;
        () = faults.cut.notified() => {}
        _ = tokio::io::copy(&mut requests, &mut to_server) => {}
        _ = back => {}
    }
}
