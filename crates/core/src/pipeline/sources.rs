//! The queues that a pipeline's datasources fill, and the way from each source to its queue.

use std::sync::Arc;

use tokio::{sync::mpsc, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::{
    Pipeline,
    feeder::{Fed, Feed},
    leftovers::Leftovers,
    shutdown::Shutdown,
    source_tasks::{AfterFailure, GRACE, SourceTasks, Supervisor},
};
use crate::{
    block::{BlockSource, Chain},
    chain::linker::{Linker, Step},
    checkpoint::Checkpoint,
    datasource::{Datasource, DatasourceId, Update},
    error::CarbonResult,
    interest::Interest,
    monitor::{Queue, SourceMonitor},
};

/// A block holds thousands of updates, so few are needed to keep the pipes busy.
const QUEUED_BLOCKS: usize = 2;
/// A batch is held beside the channel, and is at most a quarter of its size.
const MAX_BATCH: usize = 256;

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
    tasks: SourceTasks,
    /// Cancelled when sources have had their time to finish sending.
    closing: CancellationToken,
}

/// What a source of lone updates is started with.
struct UpdateOutlet {
    sender: mpsc::Sender<(Update, DatasourceId)>,
    stopping: CancellationToken,
    /// Nothing is sent on this: it closes when the last source that drains has returned.
    draining: mpsc::Sender<()>,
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
        let after_failure = if pipeline.additions.stops_on_source_failure {
            AfterFailure::OthersAreStopped
        } else if offers.len() == 1 && feed.is_none() {
            AfterFailure::NothingIsLeft
        } else {
            AfterFailure::OthersGoOn
        };
        let closing = CancellationToken::new();
        let tasks = SourceTasks::new(Supervisor {
            pipeline: monitor,
            shutdown: shutdown.clone(),
            closing: closing.clone(),
            after_failure,
        });
        let mut sources = Self {
            updates,
            steps,
            feed,
            monitors: Vec::new(),
            leftovers: Vec::new(),
            tasks,
            closing: closing.clone(),
        };

        let stopping = shutdown.stopping.clone();
        let (draining, mut drained) = mpsc::channel(1);
        let outlet = UpdateOutlet { sender: update_sender, stopping: stopping.clone(), draining };
        for (source_index, Offer { blocks, interest }) in offers.into_iter().enumerate() {
            let (id, source) = &pipeline.datasources[source_index];
            let Some(blocks) = blocks else {
                sources.start_updates(id, Arc::clone(source), interest, &outlet);
                continue;
            };
            let is_linked = blocks.chain() != Chain::Unlinked;
            let checkpoint = if is_linked { checkpoint.clone() } else { Checkpoint::default() };
            let linker = Linker { checkpoint, interest, source_index, steps: step_sender.clone() };
            sources.start_blocks(id, blocks, linker, stopping.clone());
        }

        helpers.spawn(async move {
            stopping.cancelled().await;
            tokio::join!(tokio::time::sleep(GRACE), drained.recv());
            closing.cancel();
        });
        sources
    }

    fn start_blocks(
        &mut self,
        id: &DatasourceId,
        blocks: Arc<dyn BlockSource>,
        linker: Linker,
        stopping: CancellationToken,
    ) {
        let link = async move {
            stopping.run_until_cancelled(linker.run(&*blocks)).await.unwrap_or(Ok(()))
        };
        self.monitors.push(self.tasks.start(id, link));
    }

    fn start_updates(
        &mut self,
        id: &DatasourceId,
        source: Arc<dyn Datasource>,
        interest: Interest,
        outlet: &UpdateOutlet,
    ) {
        let own_id = id.clone();
        let sender = outlet.sender.clone();
        let stopping = outlet.stopping.clone();
        let draining = source.drains_on_shutdown().then(|| outlet.draining.clone());
        let wants_leftovers = source.parses_in_its_task();
        let consume = async move {
            let _draining = draining;
            source.consume_wanted(own_id, sender, stopping, interest).await
        };
        let monitor = if wants_leftovers {
            let (leftovers, consume) = Leftovers::of(consume);
            self.leftovers.push((id.clone(), leftovers));
            self.tasks.start(id, consume)
        } else {
            self.tasks.start(id, consume)
        };
        self.monitors.push(monitor);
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
        let fed = self.feed.as_ref().map_or(0, |feed| feed.queue.len());
        self.updates.len() + self.steps.len() + fed == 0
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
    pub(super) async fn join(self) -> CarbonResult<()> {
        self.tasks.join().await
    }
}
