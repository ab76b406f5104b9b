//! One writer: its claim, and the steps of its commits.

use std::{
    collections::BTreeSet,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::UNIX_EPOCH,
};

use carbon_table::{Batch, Claim, Coverage, status::Tally};
use uuid::Uuid;

use crate::{
    Draft, Failure, Merged, StoredTable,
    ledger::{CONTENDED, Ledger},
    manifest::{Manifest, Pending, Range},
    work::Work,
};

/// A table's small pieces are merged after this many commits.
const MERGE_EVERY: u64 = 16;

pub(crate) struct Writer {
    pub(crate) ledger: Ledger,
    id: String,
    /// Whether the manifest should list it. If that does not, it has been fenced.
    is_listed: AtomicBool,
    tally: Mutex<Tally>,
}

impl Writer {
    pub(crate) fn new(ledger: Ledger) -> Self {
        Self {
            ledger,
            id: random_word(),
            is_listed: AtomicBool::new(false),
            tally: Mutex::default(),
        }
    }

    pub(crate) fn tally(&self) -> Tally {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) async fn take_claim(&self, claim: &Claim) -> Result<Coverage, Failure> {
        let ledger = &self.ledger;
        ledger.briefly().update(|_| Ok(())).await?;
        let take = |manifest: &mut Manifest| {
            manifest.take(&self.id, claim, now());
            Ok(())
        };
        let manifest = ledger.update(take).await?;
        let has_slots = claim.datasets.iter().any(|dataset| !dataset.slots.is_empty());
        self.is_listed.fetch_or(has_slots, Relaxed);

        let mut tables = Vec::from_iter(manifest.tables.0.values().cloned());
        tables.retain(|table| claim.datasets.iter().any(|it| table.datasets.contains(&it.id.name)));
        ledger.retrying(|| ledger.storage.make_tables(&tables)).await?;
        ledger.publish_all(&manifest).await?;
        ledger.discard_abandoned().await?;
        self.notice_emptied(&tables).await?;
        if has_slots {
            self.change(Work::Clearing).await?;
        }
        Ok(ledger.read().await?.coverage)
    }

    /// Makes sure that nothing claims the tables which a user has dropped.
    async fn notice_emptied(&self, tables: &[StoredTable]) -> Result<(), Failure> {
        let ledger = &self.ledger;
        let before = ledger.read().await?;
        let filled = ledger.retrying(|| ledger.storage.filled(tables)).await?;
        let mut emptied = Vec::new();
        let note = |manifest: &mut Manifest| {
            // Another writer's commit may have emptied one for a moment.
            let is_quiet = manifest.version == before.version && manifest.pending.is_empty();
            emptied = if is_quiet { manifest.note_filled(tables, &filled) } else { Vec::new() };
            Ok(())
        };
        ledger.update(note).await?;
        for table in emptied {
            log::warn!("{table} was dropped or emptied, so its past must be indexed again");
        }
        Ok(())
    }

    pub(crate) async fn commit_batch(&self, batch: &Batch) -> Result<(), Failure> {
        let ledger = &self.ledger;
        let mut changed = BTreeSet::new();
        let prepare = |manifest: &mut Manifest| {
            if !self.is_listed.load(Relaxed) {
                manifest.admit(&self.id, now());
            }
            for rows in batch.tables.iter() {
                let identity = &rows.schema.identity;
                let width = |it: &Manifest| it.tables.0.get(identity).map(|it| it.columns.len());
                let before = width(manifest);
                manifest.tables.bind(&rows.dataset, &rows.schema);
                changed.extend((width(manifest) != before).then_some(identity));
            }
            Ok(())
        };
        let manifest = ledger.update(prepare).await?;
        let new_tables =
            Vec::from_iter(changed.into_iter().filter_map(|it| manifest.tables.0.get(it).cloned()));
        if !new_tables.is_empty() {
            ledger.retrying(|| ledger.storage.make_tables(&new_tables)).await?;
        }

        let draft = self.change(Work::Batch(batch)).await?;
        for table in batch.tables.iter() {
            let mut tally = self.tally.lock().unwrap_or_else(PoisonError::into_inner);
            let name = manifest.tables.0.get(&table.schema.identity).map_or("", |it| &it.name);
            tally.count(name, &Vec::from_iter(&table.rows));
            tally.written += table.rows.len() as u64;
        }
        for new in
            draft.new.iter().filter(|new| (new.table.commits + 1).is_multiple_of(MERGE_EVERY))
        {
            self.merge(&new.table, &new.dataset).await?;
        }
        Ok(())
    }

    /// Stages, commits and publishes `work`.
    async fn change(&self, work: Work<'_>) -> Result<Draft, Failure> {
        let ledger = &self.ledger;
        let mut waits = CONTENDED.waits();
        loop {
            let base = ledger.read().await?;
            let removals = work.apply(&mut base.clone(), &self.id, now())?;
            if !removals.is_empty() {
                ledger.publish_all(&base).await?;
            }
            let draft = work.draft(self.new_draft_id(), &base, &removals);
            let plan = ledger.retrying(|| ledger.storage.stage(&draft)).await?;
            if plan.is_none() && matches!(work, Work::Clearing) {
                return Ok(draft);
            }
            let pending = plan.map(|plan| Pending::of(&draft, plan));
            let is_rewrite = !removals.is_empty() || work.has_no_claim();
            let commit = |manifest: &mut Manifest| {
                let is_current = work.apply(manifest, &self.id, now())? == removals;
                manifest.note_draft(&draft);
                Ok(is_current)
            };
            if self.commit(&draft.id, pending, is_rewrite.then_some(&base), commit).await? {
                return Ok(draft);
            }
            if !waits.wait().await {
                return Err(Failure::lasting("other writers keep changing the same rows"));
            }
        }
    }

    async fn merge(&self, table: &StoredTable, dataset: &str) -> Result<(), Failure> {
        let ledger = &self.ledger;
        let is_done = !self.is_listed.load(Relaxed);
        let admit = |manifest: &mut Manifest| {
            if is_done {
                manifest.admit(&self.id, now());
            }
            Ok(())
        };
        let base = ledger.update(admit).await?;
        ledger.publish_all(&base).await?;
        let id = self.new_draft_id();
        // Its files may have columns that this writer does not know of.
        let table = base.tables.0.values().find(|it| it.name == table.name).unwrap_or(table);
        let merged = ledger.retrying(|| ledger.storage.stage_merge(&id, table, dataset)).await?;
        if let Some(Merged { slots, plan }) = merged {
            let ranges = vec![Range { dataset: dataset.into(), slots }];
            let pending = Pending { id: id.clone(), plan, ranges, filled_tables: Vec::new() };
            // If another writer was first, a later merge makes up for this one.
            self.commit(&id, Some(pending), Some(&base), |_| Ok(true)).await?;
        }
        let leave = |manifest: &mut Manifest| {
            manifest.writers.retain(|id, _| !(is_done && *id == self.id));
            Ok(())
        };
        ledger.update(leave).await?;
        self.is_listed.store(!is_done, Relaxed);
        Ok(())
    }

    /// Writes the manifest that commits the draft `id`, and publishes that. It is discarded, and the
    /// result is `false`, if `change` says that it is out of date, or rows were rewritten since
    /// `planned_on`.
    async fn commit(
        &self,
        id: &str,
        pending: Option<Pending>,
        planned_on: Option<&Manifest>,
        change: impl Fn(&mut Manifest) -> Result<bool, Failure>,
    ) -> Result<bool, Failure> {
        let ledger = &self.ledger;
        if planned_on.is_some() {
            // What it replaces may be of a commit that would otherwise be published once more.
            ledger.publish_all(&ledger.read().await?).await?;
        }
        let mut is_committed = false;
        let mut is_listed = false;
        let commit = |manifest: &mut Manifest| {
            if !manifest.writers.contains_key(&self.id) {
                return Err(Failure::Fenced);
            }
            let mut next = manifest.clone();
            is_committed =
                change(&mut next)? && planned_on.is_none_or(|it| it.rewrites == next.rewrites);
            if is_committed {
                next.rewrites += u64::from(planned_on.is_some() && pending.is_some());
                next.pending.extend(pending.clone());
                is_listed = next.writers.contains_key(&self.id);
                *manifest = next;
            }
            Ok(())
        };
        match ledger.update(commit).await {
            Ok(_) if is_committed => self.is_listed.store(is_listed, Relaxed),
            Ok(_) => return ledger.discard(id).await.map(|()| false),
            Err(Failure::Fenced) => return ledger.discard(id).await.and(Err(Failure::Fenced)),
            Err(other) => return Err(other),
        }
        if let Some(pending) = &pending {
            ledger.publish(pending).await?;
        }
        Ok(true)
    }

    fn new_draft_id(&self) -> String {
        format!("{}_{}", self.id, random_word())
    }
}

fn random_word() -> String {
    format!("{:016x}", Uuid::new_v4().as_u64_pair().1)
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
