//! The coverage that the cursors of format 1 proved.

use carbon_datasets::RecordTables;
use carbon_idl::Decoder;
use carbon_table::{
    Coverage, DatasetId, Slots,
    coverage::{Branch, Extent, Part, Proof, SlotTime, Span, Version},
};

use crate::{
    db::Db,
    error::Cause,
    held::{
        cursors::{self, StoredCursor},
        labels::{CursorName, Label},
    },
    schema::catalog,
};

/// Each program that a cursor lists is held in the cursor's slots, by an unknown version.
pub(crate) fn coverage(db: &mut dyn Db) -> Result<Coverage, Cause> {
    let cursors = cursors::all(db)?;
    let mut spans = Vec::new();
    for cursor in &cursors {
        let programs = cursor.fingerprint.iter().filter_map(|label| Label::of(label).program());
        for program in programs.filter(|&it| it != Label::ALL_PROGRAMS) {
            spans.extend(spans_of(cursor).into_iter().map(|span| (program, span)));
        }
    }
    // Where cursors overlap, the later span wins. A block that was not final goes last, since its
    // rows may be of a lost fork even where another cursor has passed over them.
    spans.sort_by_key(|(_, span)| {
        (!span.is_final, span.scope.includes_failed, span.proof == Proof::Proven)
    });
    let mut coverage = Coverage::default();
    for (program, span) in spans {
        coverage.restore(program, span);
    }
    for cursor in &cursors {
        if let Some((commit, root)) = cursor.commit.zip(cursor.checkpoint.root()) {
            coverage.note_time(SlotTime { slot: root.slot, time: commit.time });
        }
    }
    Ok(coverage)
}

/// Notes that the programs of `coverage` have rows in the tables which all programs share.
pub(crate) fn note_shared_tables(db: &mut dyn Db, coverage: &Coverage) -> Result<(), Cause> {
    let shared = RecordTables::new(&Decoder::new());
    for program in coverage.datasets() {
        shared.schemas().iter().try_for_each(|table| catalog::note_table(db, program, table))?;
    }
    Ok(())
}

fn spans_of(cursor: &StoredCursor) -> Vec<Span> {
    let checkpoint = &cursor.checkpoint;
    let proof = if checkpoint.is_proven() { Proof::Proven } else { Proof::Trusted };
    let mut part = Part::new(DatasetId::new("", ""));
    for label in &cursor.fingerprint {
        match Label::of(label) {
            Label::FailedTransactions => part.scope.includes_failed = true,
            Label::SomeSlots(read)
                if read.and_then(|it| it.overlap(cursor.slots)) != Some(cursor.slots) =>
            {
                return Vec::new();
            }
            _ => {}
        }
    }
    let mut extent = Extent::new(cursor.slots, proof, Vec::new());
    extent.cursor = Some(CursorName::of(&cursor.name).whole.to_owned());
    extent.commit = cursor.commit;
    extent.parent = checkpoint.base();
    extent.blocks = checkpoint.root().iter().chain(checkpoint.unfinalized()).copied().collect();
    let final_slots = match checkpoint.unfinalized() {
        [] => Some(cursor.slots),
        _ => checkpoint.root().and_then(|root| Slots::new(cursor.slots.first, root.slot)),
    };
    extent.finalized = final_slots.map(|slots| Branch { slots, blocks: Vec::new() });

    let mut spans = extent.spans(&part);
    spans.iter_mut().for_each(|span| span.version = Version::Unknown);
    spans
}
