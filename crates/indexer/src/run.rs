//! Reading each stretch of a run, in a pipeline of its own.

use carbon_core::{
    checkpoint::Checkpoint,
    datasource::DatasourceId,
    failure::Halt,
    pipeline::{Pipeline, PipelineBuilder},
};
use carbon_table::{
    Sink, SinkPolicy,
    coverage::{Extent, Proof},
};
use tokio::sync::{Mutex, mpsc};

use crate::{
    accounts::Accounts,
    error::IndexError,
    indexer::Indexer,
    plan::{self, Stretch},
    reading::{committer::Committer, extractor::Extractor, output::Output, pending::Pending},
    sources::Order,
    start::Start,
    wanted::WantedDataset,
};

/// How a run ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The newest slot that it committed. `None` if it found nothing to read.
    pub last_slot: Option<u64>,
    /// Whether a signal or its handle stopped it.
    pub was_stopped: bool,
}

struct Run<'a, S> {
    indexer: &'a Indexer,
    start: Start,
    policy: SinkPolicy,
    output: Mutex<Output<S>>,
}

impl Indexer {
    /// Reads what `sink` lacks. With no last slot it then follows the tip until it is stopped, and
    /// fills the past meanwhile.
    ///
    /// It may be dropped or killed at any point. The next run goes on from the last commit.
    ///
    /// # Errors
    ///
    /// Fails if the settings are at odds, if the sink holds another chain, or if a source, a dataset or
    /// the sink fails.
    pub async fn run(&self, sink: impl Sink) -> Result<Report, IndexError> {
        self.with_the_slots_of_its_files().await?.fill(sink).await
    }

    async fn fill(&self, mut sink: impl Sink) -> Result<Report, IndexError> {
        let stop = self.handle.stop_token();
        let Some(start) = stop.run_until_cancelled(self.start(&mut sink)).await.transpose()? else {
            return Ok(Report { last_slot: None, was_stopped: true });
        };
        let policy = sink.policy();
        let pruner = self.pruner(&start.datasets, &start.held);
        let run = Run { indexer: self, start, policy, output: Output::new(sink, pruner).into() };
        run.warn_of_other_versions();
        run.read_all().await?;
        Ok(Report {
            last_slot: run.output.into_inner().last_slot,
            was_stopped: stop.is_cancelled(),
        })
    }

    fn pipeline(&self) -> PipelineBuilder {
        let mut builder = Pipeline::builder()
            .datasource_cancellation_token(self.handle.stop_token().clone())
            .signals(self.signals)
            .stop_on_source_failure()
            .on_failure(Halt);
        builder.exporters.clone_from(&self.exporters);
        builder
    }
}

impl<S: Sink> Run<'_, S> {
    fn warn_of_other_versions(&self) {
        let Start { datasets, held, work, .. } = &self.start;
        for dataset in datasets {
            if let Some(slots) = plan::read_otherwise(held, &dataset.part(), work) {
                log::warn!(
                    "rows of {} within slots {slots} were read by another IDL or version, and stay as \
                     they are; to read them again, run with --reindex --from-slot {} --to-slot {}",
                    dataset.id.shown(),
                    slots.first,
                    slots.last
                );
            }
        }
    }

    /// The last stretch carries the accounts. If it has no end, the others are read beside it.
    async fn read_all(&self) -> Result<(), IndexError> {
        let stop = self.indexer.handle.stop_token();
        let prune = async { self.output.lock().await.prune().await };
        stop.run_until_cancelled(prune).await.transpose()?;
        let accounts = self.indexer.accounts.as_ref();
        let Some((last, earlier)) = self.start.work.split_last() else {
            self.settle_others().await;
            return self.run_pipeline(self.indexer.pipeline(), accounts).await;
        };
        let past = async {
            self.settle_others().await;
            for stretch in earlier {
                self.read(stretch, self.indexer.pipeline().tag("backfill"), None).await?;
            }
            Ok(())
        };
        let present = self.read(last, self.indexer.pipeline(), accounts);
        if last.is_endless() {
            return tokio::try_join!(past, present).map(drop);
        }
        past.await?;
        present.await
    }

    /// The node may no longer have those blocks, and this run's own work does not need them.
    async fn settle_others(&self) {
        let may_settle =
            self.indexer.settles_others && self.indexer.sources.proof() == Proof::Proven;
        let Some(finalized_slot) = self.start.finalized_slot.filter(|_| may_settle) else { return };
        for stretch in plan::settling(&self.start.held, &self.start.work, finalized_slot) {
            let builder = self.indexer.pipeline().tag("settle");
            if let Err(error) = self.read(&stretch, builder, None).await {
                log::warn!(
                    "slots {} stay unsettled, and may hold a lost fork: {error}",
                    stretch.slots
                );
            }
        }
    }

    async fn read(
        &self,
        stretch: &Stretch,
        builder: PipelineBuilder,
        accounts: Option<&Accounts>,
    ) -> Result<(), IndexError> {
        let Indexer { sources, handle, .. } = self.indexer;
        if handle.stop_token().is_cancelled() {
            return Ok(());
        }
        let datasets = datasets_of(&self.start.datasets, stretch);
        let starts_freely = self.start.first_slot.is_none() && stretch.slots.first == 0;
        let first_slot = Some(stretch.slots.first)
            .filter(|_| !starts_freely && sources.proof() != Proof::Unlinked);
        let (tasks, queue) = mpsc::channel(Extractor::queued_blocks());
        let extractor = Extractor::new(&datasets, self.checkpoint(stretch, first_slot), tasks)
            .counting(self.indexer.call_counts.clone());
        let blocks = sources.open(Order {
            slots: stretch.slots,
            has_first_slot: first_slot.is_some(),
            datasets: &datasets,
            account_hooks: accounts.map(Accounts::hooks),
        })?;
        let builder = builder
            .datasource_with_id(blocks, DatasourceId::new_named("source"))
            .block_handler(extractor);
        handle.watch(builder.handle(), stretch.slots.last);

        let pending = Pending::new(datasets, self.template(stretch), first_slot);
        let mut committer = Committer::new(&self.output, self.policy, pending, builder.handle());
        tokio::select! {
            biased;
            failed = committer.run(queue) => match failed? {},
            ended = self.run_pipeline(builder, accounts) => ended?,
        }
        if handle.stop_token().is_cancelled() || !self.proves_its_end(stretch) {
            return Ok(());
        }
        handle.stop_token().run_until_cancelled(committer.finish()).await.unwrap_or(Ok(()))
    }

    async fn run_pipeline(
        &self,
        builder: PipelineBuilder,
        accounts: Option<&Accounts>,
    ) -> Result<(), IndexError> {
        let Indexer { sources, to_slot, .. } = self.indexer;
        match accounts {
            Some(accounts) => {
                accounts.run_with(builder, sources, &self.start.held, to_slot.is_none()).await
            }
            None if builder.datasources.is_empty() => Ok(()),
            None => Ok(builder.build()?.run().await?),
        }
    }

    /// At the tip, a block with another parent than the one held is asked for again. In the past, the
    /// commit refuses it at once.
    fn checkpoint(&self, stretch: &Stretch, first_slot: Option<u64>) -> Checkpoint {
        let is_linked = self.indexer.sources.proof() == Proof::Proven;
        let root = stretch.parent(&self.start.held).filter(|_| is_linked && stretch.is_endless());
        first_slot.map(|slot| Checkpoint::restore(slot, root, Vec::new())).unwrap_or_default()
    }

    fn template(&self, stretch: &Stretch) -> Extent {
        let proof = self.indexer.sources.proof();
        let mut extent = Extent::new(stretch.slots, proof, stretch.parts.clone());
        extent.is_reindex = self.indexer.is_reindex;
        extent.is_listed = self.indexer.sources.lists_by_address();
        extent.genesis = self.start.genesis;
        if proof != Proof::Unlinked {
            extent.cursor = Some(self.indexer.cursor_of(stretch, &self.start.held));
        }
        extent
    }

    /// Whether a source that has ended has shown, for good, that no block of `stretch` is left.
    fn proves_its_end(&self, stretch: &Stretch) -> bool {
        let sources = &self.indexer.sources;
        let was_final = Some(stretch.slots.last) <= self.start.finalized_slot;
        let is_final = was_final || sources.commitment.is_finalized();
        is_final && !stretch.is_endless() && sources.proof() != Proof::Unlinked
    }
}

/// Those that `stretch` reads, each for the rows that it reads there.
fn datasets_of(all: &[WantedDataset], stretch: &Stretch) -> Vec<WantedDataset> {
    let in_stretch = |dataset: &WantedDataset| {
        let part = stretch.parts.iter().find(|part| part.id == dataset.id)?;
        Some(dataset.reading(part))
    };
    all.iter().filter_map(in_stretch).collect()
}
