//! The database as requests share it: a few connections, and a few turns.

use std::{path::PathBuf, sync::Arc, time::Duration};

use carbon_store::{StoreError, reader::Reader};
use tokio::{
    sync::{Mutex, OwnedSemaphorePermit, Semaphore, SemaphorePermit},
    time::Instant,
};

use crate::limits::Limits;

const MAX_CONNECTIONS: usize = 8;
/// Each may take its limit of memory, so the others wait.
const MAX_RUNNING_REQUESTS: usize = 8;

pub(crate) struct Database {
    pub(crate) limits: Limits,
    reader: Arc<Reader>,
    connections: Arc<Semaphore>,
    requests: Semaphore,
    sockets: Arc<Semaphore>,
    subscriptions: Arc<Semaphore>,
    feed_end: Mutex<Option<FeedEnd>>,
}

#[derive(Clone, Copy)]
struct FeedEnd {
    position: u64,
    read_at: Instant,
}

impl Database {
    pub(crate) fn new(database: PathBuf, limits: Limits) -> Self {
        let places = || Semaphore::new(limits.subscriptions.min(Semaphore::MAX_PERMITS)).into();
        Self {
            limits,
            reader: Reader::new(database, limits.time).into(),
            connections: Semaphore::new(MAX_CONNECTIONS).into(),
            requests: Semaphore::new(MAX_RUNNING_REQUESTS),
            sockets: places(),
            subscriptions: places(),
            feed_end: Mutex::default(),
        }
    }

    /// Waits until a request may run, which it may until the result is dropped.
    pub(crate) async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.requests.acquire().await.ok()
    }

    pub(crate) fn place_for_a_socket(&self) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.sockets).try_acquire_owned().ok()
    }

    pub(crate) fn place_for_a_subscription(&self) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.subscriptions).try_acquire_owned().ok()
    }

    /// The feed's end, as of at most `max_age` ago. So any number of idle subscribers cost one query.
    pub(crate) async fn feed_end(&self, max_age: Duration) -> Result<u64, String> {
        let mut known = self.feed_end.lock().await;
        if let Some(end) = known.filter(|end| end.read_at.elapsed() < max_age) {
            return Ok(end.position);
        }
        let position = self.read(Reader::feed_end).await?;
        *known = Some(FeedEnd { position, read_at: Instant::now() });
        Ok(position)
    }

    pub(crate) async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        let late = |_| Err(format!("the request is over the limit of {:?}", self.limits.time));
        tokio::time::timeout(self.limits.time, work).await.unwrap_or_else(late)
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Reader) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, String> {
        let (reader, turn) =
            (Arc::clone(&self.reader), Arc::clone(&self.connections).acquire_owned().await);
        let task = tokio::task::spawn_blocking(move || (work(&reader), turn).0);
        task.await.map_err(|panic| panic.to_string())?.map_err(|error| error.cause_text())
    }
}
