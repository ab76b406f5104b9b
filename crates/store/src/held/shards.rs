//! Ranges that are filled side by side, each under its own cursor, and then joined into one.

use std::{collections::BTreeMap, ops::RangeInclusive};

use carbon_core::{checkpoint::Checkpoint, store::Cursor};

use crate::{
    db::{self, Db},
    error::Cause,
    held::{
        cursors::{self, Lease},
        labels::{CursorName, Label},
    },
};

/// How far the shards of one cursor have come.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shards {
    /// The first slot that the cursor itself does not hold.
    pub next_slot: u64,
    /// The shards that have been started and not yet joined, by first slot.
    pub started: BTreeMap<u64, ShardStatus>,
}

/// How far one shard has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShardStatus {
    /// The end of its range.
    pub last_slot: u64,
    /// Its newest block.
    pub reached: Option<u64>,
    /// Whether its whole range is stored.
    pub is_finished: bool,
}

impl Shards {
    /// The name of the cursor under which `slots` are filled for `cursor`.
    pub fn cursor_name(cursor: &str, slots: &RangeInclusive<u64>) -> String {
        CursorName::of_shard(cursor, *slots.start(), *slots.end())
    }

    /// Whether the shard of `slots` is stored, joined or not.
    pub fn holds(&self, slots: &RangeInclusive<u64>) -> bool {
        let own = self.started.get(slots.start());
        self.next_slot > *slots.end()
            || own.is_some_and(|it| it.is_finished && it.last_slot == *slots.end())
    }
}

/// A pipeline that went on from `cursor` would read its shards' slots a second time.
pub(crate) fn refuse_if_unjoined(db: &mut dyn Db, cursor: &str) -> Result<(), Cause> {
    match read(db, cursor)? {
        Some(shards) if !shards.started.is_empty() => Err(Cause::Refused(format!(
            "the cursor {cursor:?} has a backfill that is not finished; run that again, or use another cursor"
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn check(db: &mut dyn Db, cursor: &Cursor) -> Result<(), Cause> {
    let filled = db::texts(db, "SELECT name FROM carbon_cursors WHERE root_slot IS NOT NULL", &[])?;
    for name in filled
        .into_iter()
        .filter(|it| it == cursor.name() || CursorName::of(it).shard_of(cursor.name()).is_some())
    {
        let mut additions = cursor.additions(&cursors::fingerprint(db, &name)?);
        additions.retain(|label| {
            matches!(Label::of(label), Label::Program(_) | Label::FailedTransactions)
        });
        if !additions.is_empty() {
            return Err(Cause::WouldLeaveHole { cursor: name, additions: additions.join(", ") });
        }
    }
    Ok(())
}

pub(crate) fn read(db: &mut dyn Db, cursor: &str) -> Result<Option<Shards>, Cause> {
    let Some(resume_slot) = cursors::checkpoint(db, cursor)?.resume_slot() else { return Ok(None) };
    let next_slot =
        cursors::end_slot(db, cursor)?.map_or(resume_slot, |end| resume_slot.max(end + 1));
    let select =
        "SELECT name, root_slot, end_slot FROM carbon_cursors WHERE first_slot IS NOT NULL";
    let started = db::select(db, select, &[])?.into_iter().filter_map(|[name, root, end]| {
        let slots = CursorName::of(name.as_str()).shard_of(cursor)?;
        let is_finished = end.number().is_some();
        Some((
            slots.first,
            ShardStatus { last_slot: slots.last, reached: root.number(), is_finished },
        ))
    });
    Ok(Some(Shards { next_slot, started: started.collect() }))
}

pub(crate) fn join(db: &mut dyn Db, cursor: &str, first_slot: u64) -> Result<Shards, Cause> {
    // This also locks the row, so that two joiners take turns.
    let start = "INSERT INTO carbon_cursors AS held (name, first_slot, unfinalized, fingerprint, fence)
        VALUES ($1, $2, '[]', '[]', 0) ON CONFLICT (name) DO UPDATE SET first_slot = coalesce(held.first_slot, $2)";
    db.execute(start, &[cursor.into(), first_slot.into()])?;
    let held = cursors::checkpoint(db, cursor)?;
    if !held.unfinalized().is_empty() {
        return Err(Cause::Refused(format!(
            "the cursor {cursor:?} ends in blocks that were not final; use another"
        )));
    }
    let starts_in_time = held.first_slot() <= Some(first_slot);
    let Some(mut shards) =
        read(db, cursor)?.filter(|it| starts_in_time && first_slot <= it.next_slot)
    else {
        return Err(Cause::Refused(format!(
            "the cursor {cursor:?} does not reach slot {first_slot}; use another"
        )));
    };
    while let Some(&shard) = shards.started.get(&shards.next_slot).filter(|it| it.is_finished) {
        absorb(db, cursor, &(shards.next_slot..=shard.last_slot))?;
        shards.started.remove(&shards.next_slot);
        shards.next_slot = shard.last_slot + 1;
    }
    Ok(shards)
}

/// The shard's row stays, with no range, so that a late worker cannot fill it again.
fn absorb(db: &mut dyn Db, cursor: &str, slots: &RangeInclusive<u64>) -> Result<(), Cause> {
    let whole = Lease::fence(db, cursor)?;
    let shard = Lease::fence(db, &Shards::cursor_name(cursor, slots))?;
    let before = whole.load(db)?;
    let part = shard.load(db)?;
    let first_slot = before.first_slot().unwrap_or(*slots.start());
    if let Some(base) = part.base()
        && before.root().map_or(base.slot >= first_slot && base.slot > 0, |root| !base.names(root))
    {
        let held = before
            .root()
            .map_or("no block".into(), |it| format!("block {} ({})", it.slot, it.hash));
        return Err(Cause::Refused(format!(
            "the shard from slot {} builds on block {} ({}), but those before it end with {held}; \
             were they read from different chains?",
            slots.start(),
            base.slot,
            base.hash,
        )));
    }
    let mut labels = cursors::fingerprint(db, &shard.name)?;
    if before.root().is_some() {
        labels = &labels & &cursors::fingerprint(db, cursor)?;
    }
    whole.set_fingerprint(db, &labels)?;
    let joined = Checkpoint::restore(first_slot, part.root().or(before.root()), Vec::new());
    whole.save(db, &joined.with_base(before.base().or(part.base())), None)?;
    whole.update(db, "end_slot = $3", [(*slots.end()).into()])?;
    shard.save(db, &Checkpoint::default(), None)?;
    shard.set_fingerprint(db, &Default::default())
}
