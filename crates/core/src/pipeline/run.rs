//! The loop that takes what sources send, runs it through the pipes and commits.
//!
//! Promises that everything queued is processed, or counted in a warning or an error, and that no
//! commit holds part of a block. Stops when the sources have ended, at shutdown, or at the first
//! failure that would leave a hole in the store.

use std::{
    ops::RangeInclusive,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::OptionFuture;
use tokio::{task::JoinSet, time::sleep_until};

use super::{
    Pipeline, SharedBlock, ShutdownStrategy,
    commits::Uncommitted,
    feeder::{Fed, Feed, LOST_SLOTS},
    meters,
    plan::Plan,
    shutdown::Shutdown,
    source_tasks::GRACE,
    sources::{Arrival, Offer, Sources},
};
use crate::{
    block::{Block, Chain},
    call::{Origin, RunScope, Subject},
    chain::linker::Step,
    checkpoint::Checkpoint,
    datasource::{Datasource, DatasourceId, Update},
    error::{CarbonResult, Error},
    interest::Interest,
    monitor::SourceMonitor,
    store::Cursor,
};

/// How long jobs have to notice that the run is over. One stuck in blocking code never does.
const LAST_CALL: Duration = Duration::from_secs(1);

pub(super) async fn run(pipeline: &mut Pipeline, feed: Option<Feed>) -> CarbonResult<()> {
    let mut helpers = JoinSet::new();
    let shutdown = Shutdown::watch(pipeline, &mut helpers)?;
    // Also stops the tasks that sources spawned, if this future is dropped.
    let _stop_sources = shutdown.stopping.clone().drop_guard();
    let control = pipeline.handle().0;
    let scope = Arc::new(RunScope::new(Arc::clone(&control.monitor)));
    let _stop_jobs = scope.ended.clone().drop_guard();

    let (plans, offers) = plan_sources(pipeline);
    let may_drain = pipeline.datasources.iter().any(|(_, source)| source.drains_on_shutdown());
    let stopped_with_nothing_owed = async {
        shutdown.stopping.cancelled().await;
        tokio::time::sleep(GRACE).await;
        !may_drain && feed.as_ref().is_none_or(Feed::is_spent)
    };
    let checkpoint = tokio::select! {
        biased;
        opened = open_store(pipeline, &offers) => opened?,
        true = stopped_with_nothing_owed => {
            note_early_stop(pipeline);
            return Ok(());
        }
        () = async { tokio::join!(shutdown.aborted.cancelled(), tokio::time::sleep(GRACE)).0 } => {
            let cause = "the shutdown timed out or was aborted while the store was opening";
            return Err(Error::FailedToReceiveUpdates(cause.into()));
        }
    };
    let has_blocks = offers.iter().any(|offer| offer.blocks.is_some());
    let sources = Sources::spawn(pipeline, feed, offers, &checkpoint, &shutdown, &mut helpers);
    let mut run = Run {
        pipeline,
        sources,
        shutdown: &shutdown,
        scope: Arc::clone(&scope),
        uncommitted: Uncommitted::default(),
        in_hand: 0,
        whole_block: None,
        has_blocks,
    };

    let finished = tokio::select! {
        biased;
        outcome = run.process_all(&plans) => outcome,
        () = shutdown.aborted.cancelled() => Err(Halt::Aborted),
    };
    let outcome = match finished {
        Ok(()) => Ok(()),
        Err(halt) => {
            // Before the queues close, which may fail the pipelines that feed this one.
            if !matches!(halt, Halt::Immediate) {
                control.note_failure(String::new());
            }
            let jobs = scope.jobs.len();
            scope.ended.cancel();
            let _ = tokio::time::timeout(LAST_CALL, scope.jobs.wait()).await;
            // They hold the scope, and would keep it for ever.
            let jobs = jobs + scope.take_late().len();
            halt.outcome(run.in_hand + run.sources.abandon().await, jobs, &control.monitor.prefix())
        }
    };
    meters::QUEUED.set(0.0);
    if outcome.is_err() {
        shutdown.stopping.cancel();
    }
    let sources_outcome = run.sources.join().await;
    helpers.shutdown().await;
    let was_stopped = shutdown.is_requested() || shutdown.stopping.is_cancelled();
    if was_stopped || sources_outcome.is_err() {
        note_early_stop(run.pipeline);
    }
    match (outcome, sources_outcome) {
        (Err(error), Err(of_sources)) => Err(both(&error, &of_sources)),
        (outcome, sources_outcome) => outcome.and(sources_outcome),
    }
}

fn both(first: &Error, second: &Error) -> Error {
    Error::Custom(format!("{}; {}", first.cause_text(), second.cause_text()))
}

/// The id and plan of each source, and the plan for an update under any other id.
struct Plans {
    other: Plan,
    sources: Vec<(DatasourceId, Plan)>,
}

fn plan_sources(pipeline: &Pipeline) -> (Plans, Vec<Offer>) {
    let plan_source = |(id, source): &(DatasourceId, Arc<dyn Datasource>)| {
        let plan = Plan::new(pipeline, &source.default_interest());
        let offer = Offer { blocks: source.block_source(), interest: plan.united.clone() };
        ((id.clone(), plan), offer)
    };
    let (sources, offers) = pipeline.datasources.iter().map(plan_source).unzip();
    (Plans { other: Plan::new(pipeline, &Interest::all()), sources }, offers)
}

async fn open_store(pipeline: &mut Pipeline, offers: &[Offer]) -> CarbonResult<Checkpoint> {
    let linked = offers
        .iter()
        .find(|offer| offer.blocks.as_ref().is_some_and(|it| it.chain() != Chain::Unlinked));
    let cursor = linked.map(|offer| Cursor::new(&pipeline.additions.cursor, &offer.interest));
    match &mut pipeline.additions.store {
        Some(store) => store.open(cursor.as_ref()).await,
        None => {
            let handler = pipeline.additions.block_handler.as_ref();
            Ok(handler.map(|it| it.checkpoint()).unwrap_or_default())
        }
    }
}

struct Run<'a> {
    pipeline: &'a mut Pipeline,
    sources: Sources,
    shutdown: &'a Shutdown,
    uncommitted: Uncommitted,
    /// Updates taken from a queue and not yet finished.
    in_hand: usize,
    /// What the block handler will be given of the block that is being processed.
    whole_block: Option<SharedBlock>,
    scope: Arc<RunScope>,
    /// If so, a snapshot of the tip must not pass for how far the blocks have come.
    has_blocks: bool,
}

/// Why the loop left updates behind.
enum Halt {
    Immediate,
    Aborted,
    Failed(Error),
}

impl Halt {
    fn outcome(self, left: usize, jobs: usize, tag: &str) -> CarbonResult<()> {
        let jobs = if jobs == 0 { String::new() } else { format!(" and {jobs} jobs unfinished") };
        match self {
            Self::Immediate if left == 0 => Ok(()),
            Self::Immediate => {
                log::warn!("{tag}stopped at once, with {left} updates left unprocessed");
                Ok(())
            }
            Self::Aborted => Err(Error::FailedToReceiveUpdates(format!(
                "the shutdown timed out or was aborted, with {left} updates left unprocessed{jobs}"
            ))),
            Self::Failed(error) => Err(error),
        }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Run<'_> {
    async fn process_all(&mut self, plans: &Plans) -> Result<(), Halt> {
        let immediate = self.pipeline.shutdown_strategy == ShutdownStrategy::Immediate;
        let feeder = DatasourceId::new_named("feeder");
        let unmonitored = SourceMonitor::default();
        let outcome = loop {
            let resting_until = self.uncommitted.resting_until();
            let arrival = tokio::select! {
                biased;
                () = self.shutdown.stopping.cancelled(), if immediate => break Err(Halt::Immediate),
                () = self.scope.job_failed.notified() => {
                    self.pipeline.settle_late_failures(&self.scope).await?;
                    continue;
                }
                arrival = self.sources.next() => arrival,
                Some(()) = async { OptionFuture::from(resting_until.map(sleep_until)).await } => {
                    self.commit(None).await?;
                    continue;
                }
            };
            meters::QUEUED.set(self.sources.queued_updates() as f64);
            match arrival {
                Some(Arrival::Update(update, id)) => {
                    let slot = update.slot();
                    let own = plans.sources.iter().position(|source| source.0 == id);
                    let plan = own.map_or(&plans.other, |source| &plans.sources[source].1);
                    self.apply(slot, [update].into_iter(), None, &id, plan).await?;
                    own.map_or(&unmonitored, |source| &self.sources.monitors[source])
                        .delivered(slot, 1);
                }
                Some(Arrival::Step(Step::Apply(block, checkpoint), source)) => {
                    let (id, plan) = &plans.sources[source];
                    let slot = block.slot();
                    let count = block.updates().len();
                    self.apply_block(block, checkpoint, id, plan).await?;
                    self.sources.monitors[source].delivered(slot, count);
                }
                Some(Arrival::Step(Step::Undo(fork), _)) => {
                    let lost = fork.ancestor.slot.saturating_add(1)..=fork.last_lost_slot;
                    self.undo(lost, Some(&fork.checkpoint)).await?;
                }
                Some(Arrival::Fed(Fed::Undo(lost, done))) => {
                    self.undo(lost, None).await?;
                    // The pipeline that asked may have been aborted since.
                    let _ = done.send(());
                }
                Some(Arrival::Fed(Fed::Update(update))) => {
                    self.apply(update.slot(), [update].into_iter(), None, &feeder, &plans.other)
                        .await?;
                }
                Some(Arrival::Fed(Fed::Barrier(done))) => {
                    self.commit(None).await?;
                    // The pipeline that asked may have been aborted since.
                    let _ = done.send(());
                }
                None => {
                    log::info!(
                        "{}update_receiver closed, shutting down.",
                        self.scope.monitor.prefix()
                    );
                    break Ok(());
                }
            }
        };
        self.commit(None).await?;
        outcome
    }

    async fn commit(&mut self, unfinished: Option<u64>) -> CarbonResult<()> {
        self.uncommitted.commit(self.pipeline, &self.scope, unfinished).await
    }

    async fn apply_block(
        &mut self,
        block: Block,
        checkpoint: Option<Checkpoint>,
        id: &DatasourceId,
        plan: &Plan,
    ) -> Result<(), Halt> {
        if self.pipeline.additions.block_handler.is_some() {
            let monitor = Arc::clone(&self.scope.monitor);
            self.whole_block = Some(SharedBlock::like(&block, checkpoint.clone(), monitor));
        }
        self.apply(block.slot(), block.into_updates().into_iter(), checkpoint, id, plan).await?;
        if let Some(handler) = &mut self.pipeline.additions.block_handler
            && let Some(block) = self.whole_block.take()
        {
            handler.apply(block).await?;
        }
        Ok(())
    }

    /// Processes updates that stand or fall together, then commits if that is due.
    async fn apply(
        &mut self,
        slot: u64,
        updates: impl ExactSizeIterator<Item = Update>,
        checkpoint: Option<Checkpoint>,
        id: &DatasourceId,
        plan: &Plan,
    ) -> Result<(), Halt> {
        let count = updates.len() as u64;
        self.in_hand = updates.len();
        meters::RECEIVED.inc_by(count);
        if self.pipeline.additions.store.is_some() {
            self.pipeline.additions.uncommitted_slots.insert(slot);
        }
        let mut is_state_only = count > 0;
        for update in updates {
            is_state_only &= matches!(update, Update::Account(_) | Update::AccountDeletion(_));
            if let Err(halt) = self.process(update, id, plan).await {
                if matches!(halt, Halt::Aborted) {
                    return Err(halt);
                }
                return Err(match (self.commit(Some(slot)).await, halt) {
                    (Err(later), Halt::Failed(first)) => both(&first, &later).into(),
                    (Err(error), _) => error.into(),
                    (Ok(()), halt) => halt,
                });
            }
        }
        self.scope.monitor.progress.send_modify(|progress| {
            progress.processed += count;
            if checkpoint.is_some() || !(is_state_only && self.has_blocks) {
                progress.slot = Some(slot);
            }
        });
        if let Some(store) = &self.pipeline.additions.store {
            self.uncommitted.add((!is_state_only).then_some(slot), checkpoint);
            let is_free = self.sources.is_idle() && self.uncommitted.is_rested();
            if is_free || self.uncommitted.is_due(store.as_ref()) {
                self.commit(None).await?;
            }
        }
        Ok(())
    }

    async fn process(
        &mut self,
        update: Update,
        id: &DatasourceId,
        plan: &Plan,
    ) -> Result<(), Halt> {
        let kind = update.update_type();
        let started = Instant::now();
        let run = Arc::clone(&self.scope);
        let source = id.clone();
        let origin =
            Arc::new(Origin { run, source, subject: update.into(), fed_to: Default::default() });
        let outcome = self.pipeline.dispatch(&origin, plan).await;
        if let Some(block) = &mut self.whole_block {
            block.add(&origin.subject);
        }
        meters::record(kind, outcome.has_failed, started.elapsed());
        if let Subject::Transaction(shared, _) = &origin.subject
            && let Some((_, leftovers)) = self.sources.leftovers.iter().find(|it| it.0 == *id)
        {
            let transaction = Arc::clone(shared.metadata());
            drop(origin);
            leftovers.hand_back(transaction);
        }
        self.in_hand -= 1;
        outcome.into_result(self.pipeline.additions.store.is_some())?;

        // Pipes that never wait would otherwise starve the runtime, signals included.
        tokio::task::consume_budget().await;
        let immediate = self.pipeline.shutdown_strategy == ShutdownStrategy::Immediate;
        if self.shutdown.aborted.is_cancelled() && (self.in_hand > 0 || !self.sources.is_idle()) {
            Err(Halt::Aborted)
        } else if immediate && self.in_hand > 0 && self.shutdown.stopping.is_cancelled() {
            Err(Halt::Immediate)
        } else {
            Ok(())
        }
    }

    /// A fork that came through a link has no checkpoint.
    async fn undo(
        &mut self,
        lost: RangeInclusive<u64>,
        checkpoint: Option<&Checkpoint>,
    ) -> CarbonResult<()> {
        let slot = lost.start().saturating_sub(1);
        let tag = self.scope.monitor.prefix();
        log::warn!("{tag}the chain switched forks: the blocks above slot {slot} were abandoned");
        self.commit(None).await?;
        self.scope.monitor.rolled_back();
        self.scope
            .monitor
            .progress
            .send_modify(|now| (now.slot, now.committed_slot) = (Some(slot), Some(slot)));
        self.pipeline.roll_back_filters(slot);
        if let Some(store) = &mut self.pipeline.additions.store {
            match checkpoint {
                Some(checkpoint) => store.rollback(checkpoint).await?,
                None => store.remove_fed(lost.clone()).await?,
            }
        }
        if let Some(handler) = &mut self.pipeline.additions.block_handler
            && let Some(checkpoint) = checkpoint
        {
            handler.undo(checkpoint).await?;
        }
        LOST_SLOTS.scope(lost, self.pipeline.roll_back_pipes(slot)).await
    }
}

fn note_early_stop(pipeline: &mut Pipeline) {
    if let Some(store) = &mut pipeline.additions.store {
        store.stopped_early();
    }
}
