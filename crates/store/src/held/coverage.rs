//! Loading and saving the [`Coverage`].

use carbon_table::{
    Cell, Coverage,
    coverage::{SlotTime, Span},
};

use crate::{
    db::{self, Db},
    error::Cause,
    held::from_format_1,
};

/// What is held, in a database of any format. It changes nothing.
pub(crate) fn read(db: &mut dyn Db, format: u32) -> Result<Coverage, Cause> {
    if format == 1 {
        return from_format_1::coverage(db);
    }
    let mut coverage = spans(db)?;
    for lists in db::texts(db, "SELECT lists FROM carbon_selections", &[])? {
        coverage.restore_selection(serde_json::from_str(&lists)?);
    }
    for [time, slot] in db::select(db, "SELECT by_time, slot FROM carbon_slot_times", &[])? {
        if let Some((time, slot)) = time.number().zip(slot.number()) {
            coverage.note_time(SlotTime { slot, time });
        }
    }
    Ok(coverage)
}

/// The coverage without its selections' lists and its slots' times, which no commit needs.
pub(crate) fn spans(db: &mut dyn Db) -> Result<Coverage, Cause> {
    let mut coverage = Coverage::default();
    let genesis = "SELECT genesis_hash FROM carbon_database WHERE genesis_hash IS NOT NULL";
    for hash in db::texts(db, genesis, &[])? {
        let damaged = |_| Cause::Damaged(format!("{hash:?} is no genesis hash"));
        coverage.set_genesis(hash.parse().map_err(damaged)?)?;
    }
    let select = "SELECT dataset, span FROM carbon_coverage ORDER BY dataset, first_slot";
    for [dataset, span] in db::select(db, select, &[])? {
        coverage.restore(dataset.as_str(), serde_json::from_str(span.as_str())?);
    }
    Ok(coverage)
}

/// Takes the writers' lock. The others wait from now until the transaction ends.
pub(crate) fn lock(db: &mut dyn Db) -> Result<(), Cause> {
    let lock = format!("SELECT id FROM carbon_database {}", db.dialect().for_update);
    db.query(&lock, &[]).map(drop)
}

/// Saves what `change` makes of the coverage. Other writers wait from now until the transaction ends,
/// so call it last.
pub(crate) fn change<T>(
    db: &mut dyn Db,
    change: impl FnOnce(&mut Coverage) -> Result<T, Cause>,
) -> Result<T, Cause> {
    lock(db)?;
    let old = spans(db)?;
    let mut new = old.clone();
    let outcome = change(&mut new)?;

    if let Some(genesis) = new.genesis().filter(|_| old.genesis().is_none()) {
        db.execute("UPDATE carbon_database SET genesis_hash = $1", &[Cell::text(genesis)])?;
    }
    for (dataset, span) in only_in(&old, &new) {
        let delete = "DELETE FROM carbon_coverage WHERE dataset = $1 AND first_slot = $2";
        db.execute(delete, &[dataset.into(), db::slot(span.slots.first)])?;
    }
    for (dataset, span) in only_in(&new, &old) {
        let [first, last] = [span.slots.first, span.slots.last].map(db::slot);
        let row = [dataset.into(), first, last, serde_json::to_string(span)?.into()];
        db.execute("INSERT INTO carbon_coverage VALUES ($1, $2, $3, $4)", &row)?;
    }
    save_selections(db, &old, &new)?;
    for SlotTime { slot, time } in new.times() {
        let note = "INSERT INTO carbon_slot_times AS held VALUES ($1, $2)
            ON CONFLICT (by_time) DO UPDATE SET slot = $2 WHERE held.slot < $2";
        db.execute(note, &[db::slot(time), db::slot(slot)])?;
    }
    Ok(outcome)
}

/// Each is stored once, for as long as any span has it.
fn save_selections(db: &mut dyn Db, old: &Coverage, new: &Coverage) -> Result<(), Cause> {
    let old_ids = old.selection_ids();
    let new_ids = new.selection_ids();
    for id in old_ids.difference(&new_ids) {
        db.execute("DELETE FROM carbon_selections WHERE id = $1", &[id.as_str().into()])?;
    }
    for selection in new_ids.difference(&old_ids).filter_map(|id| new.selection(id)) {
        let row = [selection.id().as_str().into(), serde_json::to_string(selection)?.into()];
        db.execute("INSERT INTO carbon_selections VALUES ($1, $2) ON CONFLICT DO NOTHING", &row)?;
    }
    Ok(())
}

/// The spans that `ours` has and `theirs` lacks, each after its dataset.
fn only_in<'a>(
    ours: &'a Coverage,
    theirs: &'a Coverage,
) -> impl Iterator<Item = (&'a str, &'a Span)> {
    ours.datasets().flat_map(|dataset| {
        let theirs = theirs.spans(dataset);
        let is_theirs = |span: &Span| {
            let position = theirs.binary_search_by_key(&span.slots, |it| it.slots);
            position.is_ok_and(|position| theirs[position] == *span)
        };
        ours.spans(dataset).iter().filter(move |span| !is_theirs(span)).map(move |it| (dataset, it))
    })
}
