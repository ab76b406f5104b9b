//! The loop that takes what sources send, runs it through the pipes and commits.
//!
//! Promises that everything queued is processed, or counted in a warning or an error, and that no
//! commit holds part of a block. Stops when the sources have ended, at shutdown, or at the first
//! failure that would leave a hole in the store.

use std::{sync::Arc, time::Instant};

use tokio::task::JoinSet;

use super::{
    Pipeline, ShutdownStrategy,
    commits::Uncommitted,
    meters,
    plan::Plan,
    shutdown::Shutdown,
    sources::{Arrival, Offer, Sources},
};
use crate::{
    block::Chain,
    checkpoint::Checkpoint,
    datasource::{Datasource, DatasourceId, Update},
    error::{CarbonResult, Error},
    interest::Interest,
    linker::Step,
    store::Cursor,
};

pub(super) async fn run(pipeline: &mut Pipeline) -> CarbonResult<()> {
    let mut helpers = JoinSet::new();
    let shutdown = Shutdown::watch(pipeline, &mut helpers)?;
    // Also stops the tasks that sources spawned, if this future is dropped.
    let _stop_sources = shutdown.stopping.clone().drop_guard();

    let (plans, offers) = plan_sources(pipeline);
    let checkpoint = open_store(pipeline, &offers).await?;
    let sources = Sources::spawn(pipeline, offers, &checkpoint, &shutdown, &mut helpers);
    let mut run = Run {
        pipeline,
        sources,
        shutdown: &shutdown,
        uncommitted: Uncommitted::default(),
        in_hand: 0,
    };

    let finished = tokio::select! {
        biased;
        outcome = run.process_all(&plans) => outcome,
        () = shutdown.aborted.cancelled() => Err(Halt::Aborted),
    };
    let outcome = finished.or_else(|halt| {
        let left = run.in_hand + run.sources.abandon();
        match halt {
            Halt::Immediate if left == 0 => Ok(()),
            Halt::Immediate => {
                log::warn!("stopped at once, with {left} updates left unprocessed");
                Ok(())
            }
            Halt::Aborted => Err(Error::FailedToReceiveUpdates(format!(
                "the shutdown timed out or was aborted, with {left} updates left unprocessed"
            ))),
            Halt::Failed(error) => Err(error),
        }
    });
    meters::QUEUED.set(0.0);
    if outcome.is_err() {
        shutdown.stopping.cancel();
    }
    let sources_outcome = run.sources.join().await;
    helpers.shutdown().await;
    match (outcome, sources_outcome) {
        (Err(error), Err(of_sources)) => {
            Err(Error::Custom(format!("{}; {}", error.cause_text(), of_sources.cause_text())))
        }
        (outcome, sources_outcome) => outcome.and(sources_outcome),
    }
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
        None => Ok(Checkpoint::default()),
    }
}

struct Run<'a> {
    pipeline: &'a mut Pipeline,
    sources: Sources,
    shutdown: &'a Shutdown,
    uncommitted: Uncommitted,
    /// Updates taken from a queue and not yet finished.
    in_hand: usize,
}

/// Why the loop left updates behind.
enum Halt {
    Immediate,
    Aborted,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Run<'_> {
    async fn process_all(&mut self, plans: &Plans) -> Result<(), Halt> {
        let immediate = self.pipeline.shutdown_strategy == ShutdownStrategy::Immediate;
        let outcome = loop {
            let arrival = tokio::select! {
                biased;
                () = self.shutdown.stopping.cancelled(), if immediate => break Err(Halt::Immediate),
                arrival = self.sources.next() => arrival,
            };
            meters::QUEUED.set(self.sources.queued_updates() as f64);
            match arrival {
                Some(Arrival::Update(update, id)) => {
                    let own = plans.sources.iter().find(|source| source.0 == id);
                    let plan = own.map_or(&plans.other, |source| &source.1);
                    self.apply(update.slot(), [update].into_iter(), None, &id, plan).await?;
                }
                Some(Arrival::Step(Step::Apply(block, checkpoint), source)) => {
                    let (id, plan) = &plans.sources[source];
                    let (slot, updates) = (block.slot(), block.into_updates().into_iter());
                    self.apply(slot, updates, checkpoint, id, plan).await?;
                }
                Some(Arrival::Step(Step::UndoAbove(ancestor, checkpoint), _)) => {
                    self.undo_above(ancestor.slot, &checkpoint).await?;
                }
                None => {
                    log::info!("update_receiver closed, shutting down.");
                    break Ok(());
                }
            }
        };
        self.uncommitted.commit(self.pipeline, None).await?;
        outcome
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
        self.in_hand = updates.len();
        meters::RECEIVED.inc_by(updates.len() as u64);
        for update in updates {
            if let Err(halt) = self.process(update, id, plan).await {
                self.uncommitted.commit(self.pipeline, Some(slot)).await?;
                return Err(halt);
            }
        }
        if let Some(store) = &self.pipeline.additions.store {
            self.uncommitted.add(slot, checkpoint);
            if self.sources.is_idle() || self.uncommitted.is_due(store.as_ref()) {
                self.uncommitted.commit(self.pipeline, None).await?;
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
        let (kind, slot, started) = (update.update_type(), update.slot(), Instant::now());
        let outcome = self.pipeline.dispatch(update, id, plan).await;
        meters::record(kind, &outcome, started.elapsed());
        self.in_hand -= 1;

        let has_store = self.pipeline.additions.store.is_some();
        if let Err(failures) = outcome {
            if has_store {
                let cause = format!("halted before storing slot {slot}: {failures}");
                return Err(Error::Custom(cause).into());
            }
            log::error!("error processing update (slot {slot}): {failures}");
        }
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

    async fn undo_above(&mut self, slot: u64, checkpoint: &Checkpoint) -> CarbonResult<()> {
        log::warn!("the chain switched forks: the blocks above slot {slot} were abandoned");
        self.uncommitted.commit(self.pipeline, None).await?;
        self.pipeline.roll_back_filters(slot);
        match &mut self.pipeline.additions.store {
            Some(store) => store.rollback(checkpoint).await,
            None => Ok(()),
        }
    }
}
