//! Assembling a pipeline.

use std::{sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;

use super::{
    Additions, DEFAULT_CHANNEL_BUFFER_SIZE, DEFAULT_SHUTDOWN_TIMEOUT, DEFAULT_STALL_TIMEOUT, Feed,
    Owner, Pipeline, PipelineFeeder, PipelineHandle, Route, ShutdownStrategy, Signals, meters,
};
use crate::{
    account::{AccountDecoder, AccountPipe, AccountPipes, AccountProcessorInputType},
    account_deletion::{AccountDeletionPipe, AccountDeletionPipes},
    block_details::{BlockDetailsPipe, BlockDetailsPipes},
    collection::InstructionDecoderCollection,
    datasource::{AccountDeletion, BlockDetails, Datasource, DatasourceId, Update},
    error::CarbonResult,
    failure::Failure,
    filter::Filter,
    instruction::{
        InstructionDecoder, InstructionPipe, InstructionPipes, InstructionProcessorInputType,
    },
    metrics::MetricsExporter,
    processor::Processor,
    record::{RecordDecoder, RecordPipe, RecordProcessorInputType},
    store::Store,
    transaction::{TransactionPipe, TransactionPipes, TransactionProcessorInputType},
};

/// Collects the parts of a [`Pipeline`], whose fields these become.
#[expect(missing_docs, reason = "each field is documented on `Pipeline`")]
pub struct PipelineBuilder {
    pub datasources: Vec<(DatasourceId, Arc<dyn Datasource>)>,
    pub account_pipes: Vec<Box<dyn AccountPipes>>,
    pub account_deletion_pipes: Vec<Box<dyn AccountDeletionPipes>>,
    pub block_details_pipes: Vec<Box<dyn BlockDetailsPipes>>,
    pub instruction_pipes: Vec<Box<dyn for<'a> InstructionPipes<'a>>>,
    pub transaction_pipes: Vec<Box<dyn for<'a> TransactionPipes<'a>>>,
    pub exporters: Vec<Arc<dyn MetricsExporter>>,
    pub datasource_cancellation_token: Option<CancellationToken>,
    pub shutdown_strategy: ShutdownStrategy,
    pub channel_buffer_size: usize,
    additions: Additions,
}

impl Default for PipelineBuilder {
    fn default() -> Self {
        Self {
            datasources: Vec::new(),
            account_pipes: Vec::new(),
            account_deletion_pipes: Vec::new(),
            block_details_pipes: Vec::new(),
            instruction_pipes: Vec::new(),
            transaction_pipes: Vec::new(),
            exporters: Vec::new(),
            datasource_cancellation_token: None,
            shutdown_strategy: ShutdownStrategy::default(),
            channel_buffer_size: DEFAULT_CHANNEL_BUFFER_SIZE,
            additions: Additions {
                record_pipes: Vec::new(),
                update_pipes: Vec::new(),
                routes: Vec::new(),
                feed: None,
                owner: Owner(PipelineHandle::new()),
                stall_timeout: DEFAULT_STALL_TIMEOUT,
                stops_on_source_failure: false,
                store: None,
                block_handler: None,
                uncommitted_slots: Default::default(),
                cursor: "main".into(),
                shutdown_timeout: DEFAULT_SHUTDOWN_TIMEOUT,
                signals: Signals::default(),
            },
        }
    }
}

impl PipelineBuilder {
    /// An empty builder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source under a unique id.
    pub fn datasource(self, datasource: impl Datasource + 'static) -> Self {
        self.datasource_with_id(datasource, DatasourceId::new_unique())
    }

    /// Adds a source under an id that filters and messages can name.
    pub fn datasource_with_id(
        mut self,
        datasource: impl Datasource + 'static,
        id: DatasourceId,
    ) -> Self {
        self.datasources.push((id, Arc::new(datasource)));
        self
    }

    /// Adds a pipe for the accounts that `decoder` reads.
    pub fn account<T, P>(
        self,
        decoder: impl for<'a> AccountDecoder<'a, AccountType = T> + Send + Sync + 'static,
        processor: P,
    ) -> Self
    where
        T: Send + Sync + 'static,
        P: for<'a> Processor<AccountProcessorInputType<'a, T>> + Send + Sync + 'static,
    {
        self.account_with_filters(decoder, processor, Vec::new())
    }

    /// [`account`](Self::account), behind filters.
    pub fn account_with_filters<T, P>(
        mut self,
        decoder: impl for<'a> AccountDecoder<'a, AccountType = T> + Send + Sync + 'static,
        processor: P,
        filters: Vec<Box<dyn Filter + 'static>>,
    ) -> Self
    where
        T: Send + Sync + 'static,
        P: for<'a> Processor<AccountProcessorInputType<'a, T>> + Send + Sync + 'static,
    {
        self.account_pipes.push(Box::new(AccountPipe::new(Box::new(decoder), processor, filters)));
        self
    }

    /// Adds a pipe for account closures.
    pub fn account_deletions<P>(self, processor: P) -> Self
    where
        P: Processor<AccountDeletion> + Send + Sync + 'static,
    {
        self.account_deletions_with_filters(processor, Vec::new())
    }

    /// [`account_deletions`](Self::account_deletions), behind filters.
    pub fn account_deletions_with_filters<P>(
        mut self,
        processor: P,
        filters: Vec<Box<dyn Filter + 'static>>,
    ) -> Self
    where
        P: Processor<AccountDeletion> + Send + Sync + 'static,
    {
        self.account_deletion_pipes.push(Box::new(AccountDeletionPipe::new(processor, filters)));
        self
    }

    /// Adds a pipe for block headers.
    pub fn block_details<P>(self, processor: P) -> Self
    where
        P: Processor<BlockDetails> + Send + Sync + 'static,
    {
        self.block_details_with_filters(processor, Vec::new())
    }

    /// [`block_details`](Self::block_details), behind filters.
    pub fn block_details_with_filters<P>(
        mut self,
        processor: P,
        filters: Vec<Box<dyn Filter + 'static>>,
    ) -> Self
    where
        P: Processor<BlockDetails> + Send + Sync + 'static,
    {
        self.block_details_pipes.push(Box::new(BlockDetailsPipe::new(processor, filters)));
        self
    }

    /// Adds a pipe for the instructions that `decoder` reads, top-level and inner alike.
    pub fn instruction<T, P>(
        self,
        decoder: impl for<'a> InstructionDecoder<'a, InstructionType = T> + Send + Sync + 'static,
        processor: P,
    ) -> Self
    where
        T: Send + Sync + 'static,
        P: for<'a> Processor<InstructionProcessorInputType<'a, T>> + Send + Sync + 'static,
    {
        self.instruction_with_filters(decoder, processor, Vec::new())
    }

    /// [`instruction`](Self::instruction), behind filters.
    pub fn instruction_with_filters<T, P>(
        mut self,
        decoder: impl for<'a> InstructionDecoder<'a, InstructionType = T> + Send + Sync + 'static,
        processor: P,
        filters: Vec<Box<dyn Filter + 'static>>,
    ) -> Self
    where
        T: Send + Sync + 'static,
        P: for<'a> Processor<InstructionProcessorInputType<'a, T>> + Send + Sync + 'static,
    {
        let pipe = InstructionPipe::new(Box::new(decoder), processor, filters);
        self.instruction_pipes.push(Box::new(pipe));
        self
    }

    /// Adds a pipe that sees every transaction, with the instructions that `T` recognises.
    pub fn transaction<T, P>(self, processor: P) -> Self
    where
        T: InstructionDecoderCollection + 'static,
        P: for<'a> Processor<TransactionProcessorInputType<'a, T>> + Send + Sync + 'static,
    {
        self.transaction_with_filters(processor, Vec::new())
    }

    /// [`transaction`](Self::transaction), behind filters.
    pub fn transaction_with_filters<T, P>(
        mut self,
        processor: P,
        filters: Vec<Box<dyn Filter + 'static>>,
    ) -> Self
    where
        T: InstructionDecoderCollection + 'static,
        P: for<'a> Processor<TransactionProcessorInputType<'a, T>> + Send + Sync + 'static,
    {
        self.transaction_pipes.push(Box::new(TransactionPipe::<T, P>::new(processor, filters)));
        self
    }

    /// Adds a pipe for the records that `decoder` reads from whole transactions.
    pub fn records<T, P>(
        self,
        decoder: impl RecordDecoder<Record = T> + 'static,
        processor: P,
    ) -> Self
    where
        T: Send + Sync + 'static,
        P: for<'a> Processor<RecordProcessorInputType<'a, T>> + Send + Sync + 'static,
    {
        self.records_with_filters(decoder, processor, Vec::new())
    }

    /// [`records`](Self::records), behind filters, which judge it as a transaction pipe.
    pub fn records_with_filters<T, P>(
        mut self,
        decoder: impl RecordDecoder<Record = T> + 'static,
        processor: P,
        filters: Vec<Box<dyn Filter + 'static>>,
    ) -> Self
    where
        T: Send + Sync + 'static,
        P: for<'a> Processor<RecordProcessorInputType<'a, T>> + Send + Sync + 'static,
    {
        self.additions.record_pipes.push(Box::new(RecordPipe { decoder, processor, filters }));
        self
    }

    /// Adds a pipe for every update, whole, after the other pipes have had it. With a
    /// [`PipelineLink`](super::PipelineLink), another pipeline becomes this one's next stage.
    pub fn updates(mut self, processor: impl Processor<Update> + Send + Sync + 'static) -> Self {
        self.additions.update_pipes.push(Box::new(processor));
        self
    }

    /// Gives `processor` the [failures](crate::failure) that no earlier route takes.
    pub fn on_failure(self, processor: impl Processor<Failure> + Send + Sync + 'static) -> Self {
        self.on_failure_if(|_| true, processor)
    }

    /// [`on_failure`](Self::on_failure), for those that `predicate` accepts. A panic that no route
    /// takes halts the run.
    pub fn on_failure_if(
        mut self,
        predicate: impl Fn(&Failure) -> bool + Send + Sync + 'static,
        processor: impl Processor<Failure> + Send + Sync + 'static,
    ) -> Self {
        self.additions
            .routes
            .push(Route { takes: Box::new(predicate), processor: Box::new(processor) });
        self
    }

    /// Names the pipeline in logs and metrics.
    pub fn tag(self, tag: impl Into<String>) -> Self {
        self.handle().0.monitor.set_tag(tag.into());
        self
    }

    /// The handle of the pipeline to be, for a processor that needs it.
    pub fn handle(&self) -> PipelineHandle {
        self.additions.owner.0.clone()
    }

    /// Sets how long a source may show no sign of life before readiness turns off.
    pub fn stall_timeout(mut self, timeout: Duration) -> Self {
        self.additions.stall_timeout = timeout;
        self
    }

    /// Shuts down when any source fails, instead of going on with the others.
    pub fn stop_on_source_failure(mut self) -> Self {
        self.additions.stops_on_source_failure = true;
        self
    }

    /// Adds a metrics exporter.
    pub fn metrics(mut self, exporter: Arc<dyn MetricsExporter>) -> Self {
        self.exporters.push(exporter);
        self
    }

    /// Commits to `store` between blocks, and resumes from its checkpoint.
    pub fn store(mut self, store: impl Store + 'static) -> Self {
        self.additions.store = Some(Box::new(store));
        self
    }

    /// Gives each whole block to `handler`, and resumes from its checkpoint.
    pub fn block_handler(mut self, handler: impl super::BlockHandler + 'static) -> Self {
        self.additions.block_handler = Some(Box::new(handler));
        self
    }

    /// Names the store's cursor that this pipeline advances; `main` by default.
    pub fn cursor(mut self, name: impl Into<String>) -> Self {
        self.additions.cursor = name.into();
        self
    }

    /// Shuts down when `cancellation_token` is cancelled. A signal cancels it too.
    pub fn datasource_cancellation_token(mut self, cancellation_token: CancellationToken) -> Self {
        self.datasource_cancellation_token = Some(cancellation_token);
        self
    }

    /// Sets what happens to queued updates at shutdown.
    pub fn shutdown_strategy(mut self, shutdown_strategy: ShutdownStrategy) -> Self {
        self.shutdown_strategy = shutdown_strategy;
        self
    }

    /// Sets how long a shutdown may take before `run` gives up and fails.
    pub fn shutdown_timeout(mut self, timeout: Duration) -> Self {
        self.additions.shutdown_timeout = timeout;
        self
    }

    /// Sets whether `run` listens for Ctrl-C and SIGTERM.
    pub fn signals(mut self, signals: Signals) -> Self {
        self.additions.signals = signals;
        self
    }

    /// Sets how many updates may wait for the pipes before sources have to wait.
    pub fn channel_buffer_size(mut self, size: usize) -> Self {
        self.channel_buffer_size = size;
        self
    }

    /// Finishes the pipeline. Warns of no source, of repeated ids, and of pipes that no source
    /// can feed.
    ///
    /// # Errors
    ///
    /// Fails if the channel size is 0, or if a store has more than one linked source.
    pub fn build(self) -> CarbonResult<Pipeline> {
        self.assemble().inspect(Pipeline::warn_of_likely_mistakes)
    }

    /// [`build`](Self::build), with a feeder as one more source. Its queue has the channel's size.
    ///
    /// # Errors
    ///
    /// As `build`.
    pub fn build_with_feeder(self) -> CarbonResult<(Pipeline, PipelineFeeder)> {
        let mut pipeline = self.assemble()?;
        let (feed, feeder) =
            Feed::new(pipeline.channel_buffer_size, pipeline.handle().0.draining.clone());
        pipeline.additions.feed = Some(feed);
        pipeline.warn_of_likely_mistakes();
        Ok((pipeline, feeder))
    }

    fn assemble(self) -> CarbonResult<Pipeline> {
        let pipeline = Pipeline {
            datasources: self.datasources,
            account_pipes: self.account_pipes,
            account_deletion_pipes: self.account_deletion_pipes,
            block_details_pipes: self.block_details_pipes,
            instruction_pipes: self.instruction_pipes,
            transaction_pipes: self.transaction_pipes,
            exporters: self.exporters,
            datasource_cancellation_token: self.datasource_cancellation_token,
            shutdown_strategy: self.shutdown_strategy,
            channel_buffer_size: self.channel_buffer_size,
            additions: self.additions,
        };
        pipeline.validate()?;
        meters::register();
        Ok(pipeline)
    }
}
