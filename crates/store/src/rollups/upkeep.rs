//! Keeping every rollup right through one transaction.
//!
//! The rows of the slots that may change are totalled before and after, and the difference is applied.
//! So it does not matter what changed them: a new block, a fork, a reindex or a repair.

use carbon_table::{Coverage, Slots, coverage::Proof};

use crate::{
    db::{self, Db},
    error::Cause,
    held::coverage,
    rollups::{
        groups::{Change, Groups, Stored},
        plan::{Plan, refusal},
        record::Record,
    },
};

/// How many of the source's rows are totalled in memory, when all of it is read.
const ROWS_AT_ONCE: u64 = 50_000;

/// The rollups of a database, within one transaction.
pub(crate) struct Upkeep(Vec<Kept>);

pub(super) struct Kept {
    plan: Plan,
    record: Record,
    /// The slots whose rows may change.
    watched: Vec<Slots>,
    /// Those rows as they were.
    before: Groups,
}

impl Upkeep {
    /// If there are any rollups, other writers wait from now until the transaction ends.
    pub(crate) fn start(db: &mut dyn Db) -> Result<Self, Cause> {
        if Record::all(db)?.is_empty() {
            return Ok(Self(Vec::new()));
        }
        coverage::lock(db)?;
        let mut all = Vec::new();
        for record in Record::all(db)? {
            match Plan::new(db, &record.rollup) {
                Ok(plan) => all.push(Kept::new(db, plan, record)?),
                // What it reads was dropped. It catches up when that is made again.
                Err(Cause::Refused(_)) if record.is_stale => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(Self(all))
    }

    /// Call this once, before any row changes. `slots_of` says in which slots a dataset's rows may.
    pub(crate) fn watch(
        &mut self,
        db: &mut dyn Db,
        slots_of: impl Fn(&str) -> Vec<Slots>,
    ) -> Result<(), Cause> {
        for Kept { plan, record, watched, before } in &mut self.0 {
            *watched = Slots::union(slots_of(&record.dataset));
            for &slots in &*watched {
                before.read(db, plan, slots, &record.open_slots)?;
            }
        }
        Ok(())
    }

    /// Call this before the rows that `dataset` has in `slots` are pruned. Their totals stay.
    pub(crate) fn prune(
        &mut self,
        db: &mut dyn Db,
        dataset: &str,
        slots: Slots,
    ) -> Result<(), Cause> {
        let mut of_the_dataset = self.0.iter_mut().filter(|kept| kept.record.dataset == dataset);
        of_the_dataset.try_for_each(|kept| kept.prune(db, slots))
    }

    /// Call this once the rows and the coverage are as they will be committed, and the lock is held.
    pub(crate) fn finish(self, db: &mut dyn Db) -> Result<(), Cause> {
        if self.0.is_empty() {
            if Record::all(db)?.iter().any(|record| !record.is_stale) {
                return Err(Cause::Passing("a rollup was defined during this commit".into()));
            }
            return Ok(());
        }
        let coverage = coverage::spans(db)?;
        self.0.into_iter().try_for_each(|kept| kept.finish(db, &coverage))
    }

    /// Fails if a rollup has counted rows of `dataset` in `slots` that are pruned in `held`. They
    /// would count twice.
    pub(crate) fn refuse_pruned(
        &self,
        held: &Coverage,
        dataset: &str,
        slots: Slots,
    ) -> Result<(), Cause> {
        let pruned = held.spans(dataset).iter().filter(|span| span.proof == Proof::Pruned);
        for again in pruned.filter_map(|span| span.slots.overlap(slots)) {
            for Kept { record, .. } in self.0.iter().filter(|it| it.record.dataset == dataset) {
                if let Some(counted) = record.pruned_slots.and_then(|it| it.overlap(again)) {
                    let cause = format!(
                        "it has counted the rows of slots {counted}, which were pruned, so they cannot be read \
                         again; start after them, or drop its table"
                    );
                    return Err(refusal(&record.rollup, &cause));
                }
            }
        }
        Ok(())
    }
}

impl Kept {
    /// Totals every row of the source first, if `record` is stale.
    pub(super) fn new(db: &mut dyn Db, plan: Plan, record: Record) -> Result<Self, Cause> {
        let mut kept = Self { plan, record, watched: Vec::new(), before: Groups::default() };
        if kept.record.is_stale {
            kept.rebuild(db)?;
        }
        Ok(kept)
    }

    fn rebuild(&mut self, db: &mut dyn Db) -> Result<(), Cause> {
        let Self { plan, record, .. } = self;
        db.allow_long_statements()?;
        record.open_slots = record.open_slots_in(&coverage::spans(db)?);
        Stored { db, plan, record }.keep_only_pruned()?;
        let mut rest = Some(Slots::ALL);
        while let Some(piece) = next_piece(db, plan, &mut rest)? {
            let mut change = Change::default();
            change.new.read(db, plan, piece, &record.open_slots)?;
            Stored { db, plan, record }.apply(change)?;
        }
        record.is_stale = false;
        record.save(db)
    }

    fn prune(&mut self, db: &mut dyn Db, slots: Slots) -> Result<(), Cause> {
        let Self { plan, record, .. } = self;
        let mut rest = Some(slots);
        while let Some(piece) = next_piece(db, plan, &mut rest)? {
            let mut old = Groups::default();
            old.read(db, plan, piece, &record.open_slots)?;
            record.open_slots = without(&record.open_slots, &[piece]);
            if !old.is_empty() {
                record.pruned_slots = Some(record.pruned_slots.map_or(piece, |it| it.hull(piece)));
                let new = old.as_pruned();
                Stored { db, plan, record }.apply(Change { old, new })?;
            }
        }
        record.save(db)
    }

    fn finish(self, db: &mut dyn Db, coverage: &Coverage) -> Result<(), Cause> {
        let Self { plan, mut record, watched, before } = self;
        let as_it_was = record.clone();
        let were_open = &as_it_was.open_slots;
        record.open_slots = record.open_slots_in(coverage);
        let are_open = &record.open_slots;

        let mut change = Change { old: before, new: Groups::default() };
        for &slots in &watched {
            change.new.read(db, &plan, slots, are_open)?;
        }
        // Rows that are as they were, but have become final, move to that part of their totals.
        let moved =
            Slots::union([without(were_open, are_open), without(are_open, were_open)].concat());
        for slots in without(&moved, &watched) {
            change.old.read(db, &plan, slots, were_open)?;
            change.new.read(db, &plan, slots, are_open)?;
        }
        Stored { db, plan: &plan, record: &mut record }.apply(change)?;
        if record == as_it_was { Ok(()) } else { record.save(db) }
    }
}

/// Takes the first slots off `rest`: as many as have a bounded number of the source's rows.
fn next_piece(
    db: &mut dyn Db,
    plan: &Plan,
    rest: &mut Option<Slots>,
) -> Result<Option<Slots>, Cause> {
    let Some(slots) = *rest else { return Ok(None) };
    let piece =
        db::slots_of_first_rows(db, &plan.source.name, slots, ROWS_AT_ONCE)?.unwrap_or(slots);
    *rest = slots.after(piece.last);
    Ok(Some(piece))
}

/// Both lists are in order.
fn without(all: &[Slots], taken: &[Slots]) -> Vec<Slots> {
    all.iter().flat_map(|slots| slots.without(taken.iter().copied())).collect()
}
