//! The change feed as a subscriber reads it: one table's entries, with their rows as they are now.

use carbon_table::Cell;

use crate::{
    db::{self, Db},
    error::Cause,
    query::{
        condition::Comparison,
        select::{Page, Select},
    },
    schema::format,
};

/// What a subscriber finds after a position.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// A block was applied.
    Rows {
        /// Its place in the feed.
        position: u64,
        /// Its slot.
        slot: u64,
        /// The rows that the query takes of that slot. There may be none.
        page: Page,
    },
    /// The rows of a slot were taken back.
    Undo {
        /// Its place in the feed.
        position: u64,
        /// The slot.
        slot: u64,
    },
    /// The table has no entry up to the feed's end.
    Nothing {
        /// That end.
        end: u64,
    },
}

/// The position of the feed's newest entry, or 0.
pub(super) fn end(db: &mut dyn Db) -> Result<u64, Cause> {
    if format::version(db)?.ok_or(Cause::Foreign)? == 1 {
        return Ok(0);
    }
    let end = db::select(db, "SELECT position FROM carbon_feed_end", &[])?.pop();
    Ok(end.and_then(|[end]| end.number()).unwrap_or(0))
}

pub(super) fn next(db: &mut dyn Db, select: &Select, after: u64) -> Result<Change, Cause> {
    let end = end(db)?;
    if after == end {
        return Ok(Change::Nothing { end });
    }
    if after > end {
        return Err(Cause::Refused(format!(
            "position {after} is past the end of the feed ({end}), so it is of another database; query the table again"
        )));
    }
    let oldest = db::select(db, "SELECT min(position) FROM carbon_feed", &[])?.pop();
    if oldest.and_then(|[oldest]| oldest.number()).is_none_or(|oldest| oldest > after + 1) {
        return Err(Cause::Refused(format!(
            "the feed no longer has what came after position {after}; query the table again"
        )));
    }

    let first = "SELECT position, slot, rows IS NULL FROM carbon_feed
        WHERE position > $1 AND table_name = $2 ORDER BY position LIMIT 1";
    let first = db::select(db, first, &[after.into(), (&select.table().name).into()])?.pop();
    let Some([position, slot, is_an_undo]) = first else { return Ok(Change::Nothing { end }) };
    let position = position.number().unwrap_or(end);
    let slot = slot.number().unwrap_or(0);
    if is_an_undo == Cell::from(true) {
        return Ok(Change::Undo { position, slot });
    }
    let page = select.clone().filter("slot", Comparison::Eq(slot.into())).run(db)?;
    Ok(Change::Rows { position, slot, page })
}
