//! A storage that stops at one step of its work.

use std::{
    collections::BTreeSet,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use async_trait::async_trait;
use carbon_bulk::{BulkSink, Draft, Failure, Merged, Plan, RowKindCount, Storage, StoredTable};
use carbon_table::SinkPolicy;
use tokio::sync::Notify;

/// Each call that changes something is a step. Its writer freezes before the step `at`.
pub(crate) struct Interrupted {
    storage: Arc<dyn Storage>,
    control: Arc<Control>,
}

#[derive(Default)]
pub(crate) struct Control {
    /// 0 is never.
    steps_left: AtomicUsize,
    pub(crate) frozen: Notify,
    pub(crate) thaw: Notify,
}

impl Control {
    pub(crate) fn freeze_before_step(&self, step: usize) {
        self.steps_left.store(step, Relaxed);
    }
}

impl Interrupted {
    pub(crate) fn sink(storage: Arc<dyn Storage>, control: &Arc<Control>) -> BulkSink {
        BulkSink::new(Self { storage, control: control.clone() })
    }

    async fn step(&self) -> &dyn Storage {
        if self.control.steps_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
            == Ok(1)
        {
            self.control.frozen.notify_one();
            self.control.thaw.notified().await;
        }
        &*self.storage
    }
}

#[async_trait]
impl Storage for Interrupted {
    fn policy(&self) -> SinkPolicy {
        self.storage.policy()
    }

    async fn read_manifest(&self) -> Result<Option<Vec<u8>>, Failure> {
        self.storage.read_manifest().await
    }

    async fn write_manifest(&self, version: u64, json: &[u8]) -> Result<(), Failure> {
        self.step().await.write_manifest(version, json).await
    }

    async fn make_tables(&self, tables: &[StoredTable]) -> Result<(), Failure> {
        self.step().await.make_tables(tables).await
    }

    async fn filled(&self, tables: &[StoredTable]) -> Result<BTreeSet<String>, Failure> {
        self.storage.filled(tables).await
    }

    async fn stage(&self, draft: &Draft) -> Result<Option<Plan>, Failure> {
        self.step().await.stage(draft).await
    }

    async fn stage_merge(
        &self,
        id: &str,
        table: &StoredTable,
        dataset: &str,
    ) -> Result<Option<Merged>, Failure> {
        self.step().await.stage_merge(id, table, dataset).await
    }

    async fn publish(&self, id: &str, plan: &Plan) -> Result<(), Failure> {
        self.step().await.publish(id, plan).await
    }

    async fn staged(&self) -> Result<BTreeSet<String>, Failure> {
        self.storage.staged().await
    }

    async fn discard(&self, id: &str) -> Result<(), Failure> {
        self.step().await.discard(id).await
    }

    async fn count(&self, table: &StoredTable) -> Result<Vec<RowKindCount>, Failure> {
        self.storage.count(table).await
    }
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.storage.fmt(f)
    }
}
