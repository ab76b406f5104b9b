//! Joining datasources to pipes, and running them.
//!
//! ```
//! use carbon_core::{
//!     datasource::BlockDetails, error::CarbonResult, pipeline::Pipeline, processor::Processor,
//! };
//! use carbon_test_utils::{Replay, block_details};
//! use std::sync::mpsc::{SyncSender, sync_channel};
//!
//! struct Slots(SyncSender<u64>);
//!
//! impl Processor<BlockDetails> for Slots {
//!     async fn process(&mut self, block: &BlockDetails) -> CarbonResult<()> {
//!         self.0.send(block.slot).expect("the receiver outlives the run");
//!         Ok(())
//!     }
//! }
//!
//! # #[tokio::main] async fn main() -> CarbonResult<()> {
//! let (sender, slots) = sync_channel(2);
//! Pipeline::builder()
//!     .datasource(Replay::new([block_details(7), block_details(9)]))
//!     .block_details(Slots(sender))
//!     .build()?
//!     .run()
//!     .await?;
//! assert_eq!(slots.try_iter().collect::<Vec<_>>(), [7, 9]);
//! # Ok(()) }
//! ```

mod block_handler;
mod builder;
mod checks;
mod commits;
mod dispatch;
mod feeder;
mod handle;
mod hooks;
mod leftovers;
pub(crate) mod meters;
mod plan;
mod registry;
mod run;
mod shutdown;
mod source_tasks;
mod sources;
mod switch;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;

pub use self::{
    block_handler::{BlockHandler, SharedBlock},
    builder::PipelineBuilder,
    feeder::{PipelineFeeder, PipelineLink, Refused},
    handle::{PipelineHandle, PipelineProgress, Stage},
    registry::PipelineRegistry,
    shutdown::{ShutdownStrategy, Signals, cancel_on_signal},
};
use self::{
    feeder::Feed,
    handle::Owner,
    switch::{AnyProcessor, Route},
};
use crate::{
    account::AccountPipes,
    account_deletion::AccountDeletionPipes,
    block_details::BlockDetailsPipes,
    datasource::{Datasource, DatasourceId, Update},
    error::CarbonResult,
    instruction::InstructionPipes,
    metrics::{MetricsExporter, MetricsRegistry},
    record::RecordPipes,
    store::Store,
    transaction::TransactionPipes,
};

/// How many updates may wait between the datasources and the pipes, unless set.
pub const DEFAULT_CHANNEL_BUFFER_SIZE: usize = 1_000;

/// How long a shutdown may take, unless set.
pub const DEFAULT_SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(30);

/// How long a source may show no sign of life before readiness turns off, unless set.
pub const DEFAULT_STALL_TIMEOUT: Duration = Duration::from_secs(60);

/// Datasources, pipes and exporters, ready to run.
pub struct Pipeline {
    /// The sources, with their ids.
    pub datasources: Vec<(DatasourceId, Arc<dyn Datasource>)>,
    /// The account pipes.
    pub account_pipes: Vec<Box<dyn AccountPipes>>,
    /// The account deletion pipes.
    pub account_deletion_pipes: Vec<Box<dyn AccountDeletionPipes>>,
    /// The block details pipes.
    pub block_details_pipes: Vec<Box<dyn BlockDetailsPipes>>,
    /// The instruction pipes.
    pub instruction_pipes: Vec<Box<dyn for<'a> InstructionPipes<'a>>>,
    /// The transaction pipes.
    pub transaction_pipes: Vec<Box<dyn for<'a> TransactionPipes<'a>>>,
    /// The metrics exporters.
    pub exporters: Vec<Arc<dyn MetricsExporter>>,
    /// The token that stops the run.
    pub datasource_cancellation_token: Option<CancellationToken>,
    /// What happens to queued updates at shutdown.
    pub shutdown_strategy: ShutdownStrategy,
    /// How many updates may wait for the pipes.
    pub channel_buffer_size: usize,
    additions: Additions,
}

/// The settings that Carbon's all-public structs have no field for.
struct Additions {
    record_pipes: Vec<Box<dyn RecordPipes>>,
    update_pipes: Vec<Box<dyn AnyProcessor<Update>>>,
    routes: Vec<Route>,
    feed: Option<Feed>,
    owner: Owner,
    stall_timeout: Duration,
    stops_on_source_failure: bool,
    store: Option<Box<dyn Store>>,
    block_handler: Option<Box<dyn BlockHandler>>,
    /// The slots that pipes have seen since the store's last commit.
    uncommitted_slots: BTreeSet<u64>,
    cursor: String,
    shutdown_timeout: Duration,
    signals: Signals,
}

impl Pipeline {
    /// An empty builder.
    pub fn builder() -> PipelineBuilder {
        PipelineBuilder::new()
    }

    /// A handle to stop it or watch it with.
    pub fn handle(&self) -> PipelineHandle {
        self.additions.owner.0.clone()
    }

    /// Runs until every source has ended, or until a signal, the token or a handle stops it.
    ///
    /// Updates are processed one at a time, in order of arrival, by each pipe in order of
    /// registration. For a transaction, instruction pipes come first, then transaction pipes, then
    /// record pipes, then update pipes.
    ///
    /// After a failure it may be run again: what was staged but not committed is read anew.
    ///
    /// # Errors
    ///
    /// Fails if a source failed or panicked (once the others have ended), if a shutdown ran out of
    /// time or was aborted, if an exporter, a flush or the store failed, or if a pipe's
    /// [failure](crate::failure) halted it.
    pub async fn run(&mut self) -> CarbonResult<()> {
        let owner = Owner(self.handle());
        let control = &owner.0.0;
        control.monitor.start(self.pipe_names().into_iter(), self.additions.stall_timeout);
        control.enter(Stage::Running);
        let outcome = Running(self).0.run_with_exporters(&control.monitor.prefix()).await;
        if let Err(error) = &outcome {
            control.note_failure(error.cause_text());
        }
        control.enter(if outcome.is_ok() { Stage::Finished } else { Stage::Failed });
        outcome
    }

    async fn run_with_exporters(&mut self, tag: &str) -> CarbonResult<()> {
        // Taken first, so that feeders find it closed however this returns.
        let feed = self.additions.feed.take();
        log::info!(
            "{tag}starting pipeline. num_datasources: {}, num_exporters: {}, num_account_pipes: {}, \
             num_account_deletion_pipes: {}, num_instruction_pipes: {}, num_transaction_pipes: {}",
            self.datasources.len(),
            self.exporters.len(),
            self.account_pipes.len(),
            self.account_deletion_pipes.len(),
            self.instruction_pipes.len(),
            self.transaction_pipes.len(),
        );
        // The fields are public, so they may have changed since `build`.
        self.validate()?;
        for exporter in &self.exporters {
            Arc::clone(exporter).initialize()?;
        }
        let mut outcome = run::run(self, feed).await;
        let snapshot = MetricsRegistry::global().snapshot();
        for exporter in &self.exporters {
            outcome = outcome.and(exporter.export(&snapshot)).and(exporter.shutdown());
        }
        log::info!("{tag}pipeline shutdown complete.");
        outcome
    }
}

/// Tidies up when a run ends, also if its future is dropped.
struct Running<'a>(&'a mut Pipeline);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let Self(pipeline) = self;
        let slots = std::mem::take(&mut pipeline.additions.uncommitted_slots);
        if let (Some(store), Some(first)) = (&mut pipeline.additions.store, slots.first()) {
            store.discard_uncommitted(&slots);
            pipeline.roll_back_filters(first.saturating_sub(1));
        }
        for (_, source) in &pipeline.datasources {
            source.run_ended();
        }
    }
}
