//! The bridges that run, of which there are only so many.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use super::Listening;
use super::caller::{self, Caller};
use super::connection::Connection;
use super::reply::Refusal;

/// How long a new bridge waits for the place of one that is leaving.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Connections {
    listening: Listening,
    /// Each until it has left.
    all: Mutex<Vec<Arc<Connection>>>,
    places: Arc<Semaphore>,
    tasks: TaskTracker,
}

impl Connections {
    pub fn new(listening: Listening) -> Self {
        let places = Arc::new(Semaphore::new(listening.max_sessions.min(Semaphore::MAX_PERMITS)));
        Self { listening, all: Mutex::default(), places, tasks: TaskTracker::new() }
    }

    pub async fn finished(&self) {
        self.listening.setup.options.stop.cancelled().await;
        self.places.close();
        self.tasks.close();
        self.tasks.wait().await;
    }

    pub async fn admit(&self, headers: &HeaderMap, is_local: bool) -> Result<Caller, Refusal> {
        let token = caller::token(headers);
        let key = caller::key(token);
        let known = self.all.lock().iter().find(|it| it.caller.key == key).map(|it| it.caller.client.clone());
        let client = known.map_or_else(|| self.listening.ledger.clone().token(token).build(), Ok);
        let client = client.map_err(|error| Refusal::new(StatusCode::UNAUTHORIZED, error.message))?;
        Caller::admit(&self.listening, key, client, is_local).await
    }

    /// A session serves only the token that began it.
    pub fn find(&self, caller: &Caller, id: Option<&str>) -> Option<Arc<Connection>> {
        self.all.lock().iter().find(|connection| connection.serves(caller, id)).cloned()
    }

    pub async fn open_session(self: &Arc<Self>, caller: Caller) -> Result<Arc<Connection>, Refusal> {
        let place = self.place(&caller).await?;
        Ok(self.start(caller, Some(Uuid::new_v4().to_string()), place))
    }

    /// The connection for this token's requests that have no session.
    pub async fn shared(self: &Arc<Self>, caller: Caller) -> Result<Arc<Connection>, Refusal> {
        if let Some(connection) = self.find(&caller, None) {
            return Ok(connection);
        }
        let place = self.place(&caller).await?;
        Ok(self.start(caller, None, place))
    }

    /// Many hosts never end their sessions, so the token's own that has been idle longest makes way.
    async fn place(&self, caller: &Caller) -> Result<OwnedSemaphorePermit, Refusal> {
        if let Ok(place) = self.places.clone().try_acquire_owned() {
            return Ok(place);
        }
        let (all, most) = (self.all.lock().clone(), self.listening.max_sessions);
        let full =
            || Refusal::new(StatusCode::SERVICE_UNAVAILABLE, format!("all {most} sessions are in use"));
        let own = all.iter().filter(|it| it.caller.key == caller.key && !it.closing.is_cancelled());
        if let Some((_, idlest)) =
            own.filter_map(|it| Some((it.idle_for()?, it))).max_by_key(|(idle, _)| *idle)
        {
            idlest.close();
        }
        if !all.iter().any(|connection| connection.closing.is_cancelled()) {
            return Err(full());
        }
        timeout(PATIENCE, self.places.clone().acquire_owned())
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or_else(full)
    }

    fn start(
        self: &Arc<Self>,
        caller: Caller,
        id: Option<String>,
        place: OwnedSemaphorePermit,
    ) -> Arc<Connection> {
        let mut all = self.all.lock();
        if let Some(quicker) = all.iter().find(|connection| connection.serves(&caller, id.as_deref())) {
            return quicker.clone();
        }
        let sibling = all.iter().find(|connection| connection.caller.session == caller.session);
        let turn = sibling.map(|sibling| sibling.turn.clone()).unwrap_or_default();
        let (connection, life) = Connection::new(&self.listening, caller, id, turn);
        all.push(connection.clone());
        let (connections, leaving) = (self.clone(), connection.clone());
        self.tasks.spawn(async move {
            life.await;
            drop(place);
            connections.all.lock().retain(|other| !Arc::ptr_eq(other, &leaving));
        });
        connection
    }
}
