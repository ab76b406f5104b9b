//! The database as requests share it: a few connections, and a few turns.

use std::{path::PathBuf, sync::Arc};

use carbon_store::{StoreError, reader::Reader};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Limits;

const MAX_CONNECTIONS: usize = 8;
/// Each may take its limit of memory, so the others wait.
const MAX_RUNNING_REQUESTS: usize = 8;

pub(crate) struct Database {
    pub(crate) limits: Limits,
    reader: Arc<Reader>,
    connections: Arc<Semaphore>,
    requests: Semaphore,
}

impl Database {
    pub(crate) fn new(database: PathBuf, limits: Limits) -> Self {
        Self {
            limits,
            reader: Reader::new(database, limits.time).into(),
            connections: Semaphore::new(MAX_CONNECTIONS).into(),
            requests: Semaphore::new(MAX_RUNNING_REQUESTS),
        }
    }

    /// Waits until a request may run, which it may until the result is dropped.
    pub(crate) async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.requests.acquire().await.ok()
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
