//! The tasks that run datasources, and the queues that they fill.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use tokio::{
    sync::mpsc,
    task::{self, JoinSet},
};
use tokio_util::sync::CancellationToken;

use super::{
    Pipeline,
    feeder::{Fed, Feed},
    leftovers::Leftovers,
    shutdown::Shutdown,
};
use crate::{
    block::{BlockSource, Chain},
    checkpoint::Checkpoint,
    datasource::{DatasourceId, Update},
    error::{CarbonResult, Error},
    interest::Interest,
    linker::{Linker, Step},
    monitor::{PipelineMonitor, Queue, SourceMonitor},
};

/// A block holds thousands of updates, so few are needed to keep the pipes busy.
const QUEUED_BLOCKS: usize = 2;
/// A batch is held beside the channel, and is at most a quarter of its size.
const MAX_BATCH: usize = 256;
/// How long a source that has no backlog may go on sending after it was told to stop.
pub(super) const GRACE: Duration = Duration::from_secs(1);

/// What to ask of a datasource, and its blocks if it offers them.
pub(super) struct Offer {
    pub(super) blocks: Option<Arc<dyn BlockSource>>,
    pub(super) interest: Interest,
}

pub(super) enum Arrival {
    Update(Update, DatasourceId),
    /// With the position of its source in the pipeline.
    Step(Step, usize),
    Fed(Fed),
}

pub(super) struct Sources {
    updates: Queue<(Update, DatasourceId)>,
    steps: Queue<(Step, usize)>,
    feed: Option<Feed>,
    /// One for each datasource.
    pub(super) monitors: Vec<SourceMonitor>,
    /// One for each datasource that wants them.
    pub(super) leftovers: Vec<(DatasourceId, Leftovers)>,
    pipeline: Arc<PipelineMonitor>,
    tasks: JoinSet<CarbonResult<()>>,
    ids: HashMap<task::Id, DatasourceId>,
    /// Cancelled when sources have had their time to finish sending.
    closing: CancellationToken,
    alone: bool,
    stops_on_failure: bool,
}

impl Sources {
    /// `offers` has one entry per datasource. The helper that times the closing joins `helpers`.
    pub(super) fn spawn(
        pipeline: &Pipeline,
        feed: Option<Feed>,
        offers: Vec<Offer>,
        checkpoint: &Checkpoint,
        shutdown: &Shutdown,
        helpers: &mut JoinSet<()>,
    ) -> Self {
        let capacity = pipeline.channel_buffer_size;
        let (update_sender, updates) = Queue::batched(capacity, (capacity / 4).clamp(1, MAX_BATCH));
        let (step_sender, steps) = Queue::new(QUEUED_BLOCKS);
        let monitor = Arc::clone(&pipeline.handle().0.monitor);
        let of_feed = feed.as_ref().map(|feed| feed.queue.view("feeder"));
        for view in [updates.view("updates"), steps.view("blocks")].into_iter().chain(of_feed) {
            monitor.add_queue(view);
        }
        let mut sources = Self {
            alone: offers.len() == 1 && feed.is_none(),
            updates,
            steps,
            feed,
            stops_on_failure: pipeline.additions.stops_on_source_failure,
            monitors: Vec::new(),
            leftovers: Vec::new(),
            pipeline: monitor,
            tasks: JoinSet::new(),
            ids: HashMap::new(),
            closing: CancellationToken::new(),
        };
        // Nothing is sent on this: it closes when the last draining source returns.
        let (draining, mut drained) = mpsc::channel::<()>(1);

        for (source_index, ((id, source), offer)) in
            pipeline.datasources.iter().zip(offers).enumerate()
        {
            let stopping = shutdown.stopping.clone();
            let Offer { blocks, interest } = offer;
            if let Some(blocks) = blocks {
                let linked = blocks.chain() != Chain::Unlinked;
                let checkpoint = if linked { checkpoint.clone() } else { Checkpoint::default() };
                let steps = step_sender.clone();
                let linker = Linker { checkpoint, interest, source_index, steps };
                sources.start(id, shutdown, async move {
                    stopping.run_until_cancelled(linker.run(&*blocks)).await.unwrap_or(Ok(()))
                });
            } else {
                let (source, own_id, sender) =
                    (Arc::clone(source), id.clone(), update_sender.clone());
                let draining = source.drains_on_shutdown().then(|| draining.clone());
                let wants_leftovers = source.parses_in_its_task();
                let consume = async move {
                    let _draining = draining;
                    source.consume_wanted(own_id, sender, stopping, interest).await
                };
                if wants_leftovers {
                    let (leftovers, consume) = Leftovers::of(consume);
                    sources.leftovers.push((id.clone(), leftovers));
                    sources.start(id, shutdown, consume);
                } else {
                    sources.start(id, shutdown, consume);
                }
            }
        }

        let (stopping, closing) = (shutdown.stopping.clone(), sources.closing.clone());
        helpers.spawn(async move {
            stopping.cancelled().await;
            tokio::join!(tokio::time::sleep(GRACE), drained.recv());
            closing.cancel();
        });
        sources
    }

    fn start(
        &mut self,
        id: &DatasourceId,
        shutdown: &Shutdown,
        source: impl Future<Output = CarbonResult<()>> + Send + 'static,
    ) {
        let (own_id, shutdown, tag) = (id.clone(), shutdown.clone(), self.pipeline.prefix());
        let (closing, alone, monitor) =
            (self.closing.clone(), self.alone, self.pipeline.add_source(id));
        self.monitors.push(monitor.clone());
        let stop = self.stops_on_failure.then(|| shutdown.stopping.clone());
        let alone = alone || stop.is_some();
        let fail = move |monitor: &SourceMonitor| {
            monitor.failed();
            stop.iter().for_each(CancellationToken::cancel);
        };
        let task = self.tasks.spawn(async move {
            let outcome = AssertUnwindSafe(monitor.clone().scope(source)).catch_unwind().await;
            let outcome = outcome.unwrap_or_else(|panic| {
                fail(&monitor);
                std::panic::resume_unwind(panic)
            });
            let Err(error) = outcome else {
                monitor.finished();
                return Ok(());
            };
            // Sources commonly report the shutdown itself as an error.
            if shutdown.is_requested() || closing.is_cancelled() {
                log::warn!("{tag}datasource {own_id} stopped with: {}", error.cause_text());
                return Ok(());
            }
            fail(&monitor);
            // The other sources may run for days before `run` can return this.
            if !alone {
                log::error!("{tag}datasource {own_id} failed: {}", error.cause_text());
            }
            Err(error)
        });
        self.ids.insert(task.id(), id.clone());
    }

    /// The next arrival, or `None` when all queues are empty for good. Safe to cancel.
    pub(super) async fn next(&mut self) -> Option<Arrival> {
        if let Some((update, id)) = self.updates.next_taken() {
            return Some(Arrival::Update(update, id));
        }
        if !self.closing.is_cancelled() {
            tokio::select! {
                biased;
                arrival = self.receive() => return arrival,
                () = self.closing.cancelled() => {}
            }
        }
        self.updates.close();
        self.receive().await
    }

    async fn receive(&self) -> Option<Arrival> {
        tokio::select! {
            Some((update, id)) = self.updates.recv() => Some(Arrival::Update(update, id)),
            Some((step, source)) = self.steps.recv() => Some(Arrival::Step(step, source)),
            Some(fed) = async { self.feed.as_ref()?.recv().await } => Some(Arrival::Fed(fed)),
            else => None,
        }
    }

    pub(super) fn queued_updates(&self) -> usize {
        self.updates.len()
    }

    pub(super) fn is_idle(&self) -> bool {
        self.updates.len()
            + self.steps.len()
            + self.feed.as_ref().map_or(0, |feed| feed.queue.len())
            == 0
    }

    /// Closes the queues, and counts the updates that were still in them.
    pub(super) async fn abandon(&mut self) -> usize {
        self.closing.cancel();
        self.updates.close();
        self.steps.close();
        let mut left = std::iter::from_fn(|| self.updates.try_recv()).count();
        while let Some((step, _)) = self.steps.try_recv() {
            if let Step::Apply(block, _) = step {
                left += block.updates().len();
            }
        }
        if let Some(Feed { queue, .. }) = self.feed.take() {
            queue.close();
            // A feeder that has been given room is about to use it.
            while let Ok(Some(fed)) = tokio::time::timeout(GRACE, queue.recv()).await {
                left += usize::from(matches!(fed, Fed::Update(_)));
            }
        }
        left
    }

    /// Ends every source's task, and names those that failed.
    pub(super) async fn join(mut self) -> CarbonResult<()> {
        let mut failures = Vec::new();
        let mut patience = std::pin::pin!(tokio::time::sleep(GRACE));
        loop {
            let joined = tokio::select! {
                biased;
                joined = self.tasks.join_next_with_id() => joined,
                () = &mut patience => break,
            };
            let (task, cause) = match joined {
                None => break,
                Some(Ok((_, Ok(())))) => continue,
                Some(Ok((task, Err(error)))) => (task, error.cause_text()),
                Some(Err(panic)) => (panic.id(), panic.to_string()),
            };
            failures.push(format!("{}: {cause}", self.ids[&task]));
        }
        if !self.tasks.is_empty() {
            log::warn!(
                "{}{} datasource(s) had ended but not returned, and were aborted",
                self.pipeline.prefix(),
                self.tasks.len()
            );
        }
        // A source stuck in blocking code would hold the run for ever.
        let _ = tokio::time::timeout(GRACE, self.tasks.shutdown()).await;
        if failures.is_empty() {
            Ok(())
        } else {
            Err(Error::FailedToConsumeDatasource(failures.join("; ")))
        }
    }
}
