//! An indexer's settings.

use std::{sync::Arc, time::Duration};

use carbon_core::{metrics::MetricsExporter, pipeline::Signals};
use carbon_datasets::{CallCounts, ProgramDataset};
use carbon_idl::Decoder;
use carbon_table::Dataset;

use crate::{accounts::Accounts, handle::IndexerHandle, sources::Sources};

/// Datasets, the slots in which they are wanted, and the sources to read them from.
///
/// [`run`](Self::run) subtracts what a sink holds, and reads the rest. Clones share one
/// [handle](Self::handle).
#[derive(Clone)]
pub struct Indexer {
    pub(crate) sources: Sources,
    pub(crate) datasets: Vec<Arc<dyn Dataset>>,
    pub(crate) from_slot: Option<u64>,
    pub(crate) to_slot: Option<u64>,
    pub(crate) includes_failed: bool,
    pub(crate) only_tables: Vec<String>,
    /// If set, the only tables of programs that are made before their first row.
    pub(crate) early_tables: Option<Vec<String>>,
    pub(crate) call_counts: Option<CallCounts>,
    pub(crate) is_reindex: bool,
    pub(crate) keep: Option<Duration>,
    pub(crate) cursor: Option<String>,
    pub(crate) accounts: Option<Accounts>,
    pub(crate) exporters: Vec<Arc<dyn MetricsExporter>>,
    pub(crate) signals: Signals,
    /// Whether it also settles the unfinished blocks that other runs left outside its own slots.
    pub(crate) settles_others: bool,
    pub(crate) handle: IndexerHandle,
}

impl Indexer {
    /// An indexer of no dataset yet.
    pub fn new(sources: Sources) -> Self {
        Self {
            sources,
            datasets: Vec::new(),
            from_slot: None,
            to_slot: None,
            includes_failed: false,
            only_tables: Vec::new(),
            early_tables: None,
            call_counts: None,
            is_reindex: false,
            keep: None,
            cursor: None,
            accounts: None,
            exporters: Vec::new(),
            signals: Signals::default(),
            settles_others: true,
            handle: IndexerHandle::default(),
        }
    }

    /// Adds a dataset.
    #[must_use]
    pub fn dataset(mut self, dataset: impl Dataset) -> Self {
        self.datasets.push(Arc::new(dataset));
        self
    }

    /// Adds a dataset for each of the programs that `decoder` reads.
    #[must_use]
    pub fn programs(mut self, decoder: &Decoder) -> Self {
        for program in ProgramDataset::all(decoder) {
            self = self.dataset(program);
        }
        self
    }

    /// Wants the slots from this one on. By default that is the first slot of the newest range that
    /// the sink holds, or else where the source starts: for a node, at the tip.
    #[must_use]
    pub fn from_slot(self, slot: u64) -> Self {
        Self { from_slot: Some(slot), ..self }
    }

    /// Ends with this slot. By default it follows the tip until it is stopped.
    #[must_use]
    pub fn to_slot(self, slot: u64) -> Self {
        Self { to_slot: Some(slot), ..self }
    }

    /// Reads failed transactions too, for the datasets that leave it open.
    #[must_use]
    pub fn include_failed(self) -> Self {
        Self { includes_failed: true, ..self }
    }

    /// Of the dataset that has this table, keeps only the tables that are named so, and those that it
    /// shares with others.
    #[must_use]
    pub fn only(mut self, table: impl Into<String>) -> Self {
        self.only_tables.push(table.into());
        self
    }

    /// Makes each of the programs' tables at its first row, but for those named in `at_the_start`.
    /// This suits many programs, most of whose thousands of instructions are never called.
    #[must_use]
    pub fn make_tables_at_first_row(self, at_the_start: impl IntoIterator<Item = String>) -> Self {
        Self { early_tables: Some(at_the_start.into_iter().collect()), ..self }
    }

    /// Adds every program's calls in the blocks that it reads to `counts`. It then reads all
    /// transactions but votes, whatever its datasets want.
    #[must_use]
    pub fn count_calls(self, counts: CallCounts) -> Self {
        Self { call_counts: Some(counts), ..self }
    }

    /// Reads the wanted slots again even where they are held, and replaces their rows.
    #[must_use]
    pub fn reindex(self) -> Self {
        Self { is_reindex: true, ..self }
    }

    /// Removes the datasets' rows of blocks older than this, within an hour. Those are not read again.
    #[must_use]
    pub fn keep(self, age: Duration) -> Self {
        Self { keep: Some(age), ..self }
    }

    /// Names the range that it reads. With no first slot, it goes on from the range of this name.
    #[must_use]
    pub fn cursor(self, name: impl Into<String>) -> Self {
        Self { cursor: Some(name.into()), ..self }
    }

    /// Keeps account tables too. The sink must be a clone of their store. They need a node, or a
    /// validator's snapshot.
    #[must_use]
    pub fn accounts(self, accounts: Accounts) -> Self {
        Self { accounts: Some(accounts), ..self }
    }

    /// Adds a metrics exporter.
    #[must_use]
    pub fn metrics(mut self, exporter: Arc<dyn MetricsExporter>) -> Self {
        self.exporters.push(exporter);
        self
    }

    /// Sets whether it listens for Ctrl-C and SIGTERM while it reads.
    #[must_use]
    pub fn signals(self, signals: Signals) -> Self {
        Self { signals, ..self }
    }

    /// A handle to stop it or watch it with.
    pub fn handle(&self) -> IndexerHandle {
        self.handle.clone()
    }
}
