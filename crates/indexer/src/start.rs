//! The start of a run: checking the settings, opening the sink, and claiming the work.

use carbon_table::{Claim, Coverage, Sink, SinkPolicy, Slots, TableSchema, coverage::Proof};
use solana_commitment_config::CommitmentConfig;
use solana_hash::Hash;

use crate::{
    accounts::Accounts,
    chain,
    error::{IndexError, refuse},
    indexer::Indexer,
    plan::{self, Request, Stretch},
    reading::output::Pruner,
    wanted::WantedDataset,
};

/// What is known once the sink has given its claim to this run.
pub(crate) struct Start {
    pub(crate) datasets: Vec<WantedDataset>,
    pub(crate) held: Coverage,
    pub(crate) genesis: Option<Hash>,
    /// `None` if only the source's first block will tell.
    pub(crate) first_slot: Option<u64>,
    /// The node's, before anything was read.
    pub(crate) finalized_slot: Option<u64>,
    pub(crate) work: Vec<Stretch>,
}

impl Indexer {
    /// Checks the settings and makes the tables, with no block read. Returns what is held.
    ///
    /// # Errors
    ///
    /// Fails if the settings are at odds, or if the sink fails.
    pub async fn create_tables(&self, sink: &mut impl Sink) -> Result<Coverage, IndexError> {
        let datasets = self.wanted()?;
        self.check(&datasets, sink.policy())?;
        sink.open(&self.claim(&datasets, &[])).await.map_err(IndexError::Sink)
    }

    pub(crate) fn wanted(&self) -> Result<Vec<WantedDataset>, IndexError> {
        WantedDataset::all(&self.datasets, self.includes_failed, &self.only_tables)
    }

    fn check(&self, datasets: &[WantedDataset], policy: SinkPolicy) -> Result<(), IndexError> {
        self.sources.check(datasets)?;
        if let Some((from, to)) = self.from_slot.zip(self.to_slot).filter(|(from, to)| from > to) {
            return refuse(format!("the first slot, {from}, is after the last, {to}"));
        }
        if !(policy.can_undo || self.sources.commitment.is_finalized()) {
            return refuse(
                "this sink cannot undo a fork, so it takes only finalized blocks; for confirmed ones, use SQLite or PostgreSQL",
            );
        }
        let has_a_snapshot = self.accounts.as_ref().map(Accounts::has_a_snapshot);
        if has_a_snapshot == Some(false) && self.sources.rpc().is_none() {
            return refuse("account tables need a node, or a validator's snapshot");
        }
        if has_a_snapshot.is_none() && !self.sources.has_blocks() {
            return refuse("there is no source of blocks");
        }
        Ok(())
    }

    /// Single CAR files say which slots are wanted, where the settings do not.
    pub(crate) async fn with_the_slots_of_its_files(&self) -> Result<Self, IndexError> {
        let mut indexer = self.clone();
        let Some(archive) = self.sources.lone_archive() else { return Ok(indexer) };
        indexer.sources.commitment = CommitmentConfig::finalized();
        if self.from_slot.is_none() {
            indexer.from_slot = archive.first_slot().await?;
        }
        if self.to_slot.is_none() {
            indexer.to_slot = archive.last_slot().await?;
        }
        Ok(indexer)
    }

    pub(crate) async fn start(&self, sink: &mut impl Sink) -> Result<Start, IndexError> {
        let datasets = self.wanted()?;
        let mut held = self.create_tables(sink).await?;
        let mut genesis = None;
        let mut finalized_slot = None;
        if let Some(rpc) = self.sources.rpc() {
            genesis = chain::genesis(rpc, &held).await?;
            finalized_slot = Some(rpc.slot(CommitmentConfig::finalized()).await?);
        }
        let first_slot = self.first_slot(&datasets, &held).await?;

        let mut work = self.work(&datasets, &held, first_slot);
        // An earlier writer may commit more until the claim has fenced it.
        while !work.is_empty() && self.sources.proof() != Proof::Unlinked {
            held = sink.open(&self.claim(&datasets, &work)).await.map_err(IndexError::Sink)?;
            let claimed = std::mem::replace(&mut work, self.work(&datasets, &held, first_slot));
            if work.iter().all(|stretch| claimed.iter().any(|it| it.includes(stretch))) {
                break;
            }
        }
        Ok(Start { datasets, held, genesis, first_slot, finalized_slot, work })
    }

    async fn first_slot(
        &self,
        datasets: &[WantedDataset],
        held: &Coverage,
    ) -> Result<Option<u64>, IndexError> {
        if self.sources.proof() == Proof::Unlinked {
            return Ok(None);
        }
        let parts = Vec::from_iter(datasets.iter().map(WantedDataset::part));
        let last_slot = self.to_slot.unwrap_or(u64::MAX);
        match self.from_slot.or(plan::first_slot(held, &parts, self.cursor.as_deref(), last_slot)) {
            Some(slot) => Ok(Some(slot)),
            None => self.sources.default_first_slot().await,
        }
    }

    pub(crate) fn work(
        &self,
        datasets: &[WantedDataset],
        held: &Coverage,
        first_slot: Option<u64>,
    ) -> Vec<Stretch> {
        let first_slot = first_slot.or(self.from_slot).unwrap_or(0);
        let mut slots = Slots::new(first_slot, self.to_slot.unwrap_or(u64::MAX));
        if let Some(old) = self.pruner(datasets, held).and_then(|it| it.last_old_slot()) {
            slots = slots.and_then(|slots| slots.after(old));
        }
        let Some(slots) = slots.filter(|_| self.sources.has_blocks()) else { return Vec::new() };
        let parts = datasets.iter().map(WantedDataset::part).collect();
        let proof = self.sources.proof();
        if proof == Proof::Unlinked {
            return vec![Stretch::new(slots, parts)];
        }
        let wants_proof = proof == Proof::Proven && self.from_slot.is_some();
        Request { parts, slots, wants_proof, is_reindex: self.is_reindex }.stretches(held)
    }

    /// The name under which the slots of `stretch` are listed.
    pub(crate) fn cursor_of(&self, stretch: &Stretch, held: &Coverage) -> String {
        let inherited = || stretch.cursor(held, self.sources.proof());
        let named = self.cursor.clone().or_else(inherited);
        named.unwrap_or_else(|| self.sources.cursor_name(self.from_slot))
    }

    pub(crate) fn pruner(&self, datasets: &[WantedDataset], held: &Coverage) -> Option<Pruner> {
        Some(Pruner::new(self.keep?, datasets.iter().map(WantedDataset::part).collect(), held))
    }

    fn claim(&self, datasets: &[WantedDataset], work: &[Stretch]) -> Claim {
        let mut claim = Claim::default();
        for dataset in datasets {
            let mut scope = dataset.scope.clone();
            let mut slots = Vec::new();
            for stretch in work {
                if let Some(part) = stretch.parts.iter().find(|part| part.id == dataset.id) {
                    scope = scope.union(&part.scope);
                    slots.push(stretch.slots);
                }
            }
            let kept = dataset.tables.iter().filter(|table| scope.tables.contains(&table.identity));
            let tables = kept.filter(|table| self.makes_at_the_start(table));
            claim = claim.with(dataset.id.clone(), tables.cloned().collect(), slots);
        }
        claim
    }

    fn makes_at_the_start(&self, table: &TableSchema) -> bool {
        let is_early = |names: &Vec<String>| table.program.is_none() || names.contains(&table.name);
        self.early_tables.as_ref().is_none_or(is_early)
    }
}
