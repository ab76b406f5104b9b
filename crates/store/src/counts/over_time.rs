//! How many rows each period has.

use std::collections::BTreeMap;

use crate::{
    counts::chunk::{Chunk, Chunks, Timed},
    db::{self, Db},
    error::Cause,
    schema::{catalog, format},
};

/// Equal periods, one after the other.
#[derive(Default)]
pub(crate) struct Periods {
    /// By the Unix time at which a period starts, its rows. Empty periods are left out.
    pub(crate) rows: BTreeMap<u64, u64>,
    pub(crate) seconds: u64,
}

/// Splits the time from the first row to the last into at most `count` periods. Of a table's rows,
/// it reads only those that no stored chunk has.
pub(crate) fn read(db: &mut dyn Db, count: u64) -> Result<Periods, Cause> {
    let format = format::version(db)?.ok_or(Cause::Foreign)?;
    let mut tables = catalog::tables(db)?;
    tables.retain(|table| table.is_by_slot() && table.has_built_in("block_time"));
    let mut stored = Chunks::load(db, format, None)?;
    let mut chunks = BTreeMap::new();
    db::look_at_each(db, &tables, |db, table| {
        chunks.insert(table.name.clone(), stored.complete(db, table)?);
        Ok(())
    })?;

    let Some(all) = chunks.values().flatten().filter_map(Chunk::timed).reduce(Timed::join) else {
        return Ok(Periods { seconds: 1, ..Periods::default() });
    };
    let seconds = (all.last - all.first) / count.max(1) + 1;
    let start_of = |time: u64| time - (time - all.first) % seconds;
    let mut rows = BTreeMap::new();
    db::look_at_each(db, &tables, |db, table| {
        let split = format!(
            "SELECT block_time - (block_time - $1) % $2, count(*) FROM {}
             WHERE slot BETWEEN $3 AND $4 AND block_time > 0 GROUP BY 1",
            table.rows
        );
        for chunk in &chunks[&table.name] {
            let Some(timed) = chunk.timed() else { continue };
            if start_of(timed.first) == start_of(timed.last) {
                *rows.entry(start_of(timed.first)).or_default() += timed.rows;
                continue;
            }
            if chunk.is_stored {
                for (time, count) in chunk.times(db, table)? {
                    *rows.entry(start_of(time)).or_default() += count;
                }
                continue;
            }
            let params = [all.first, seconds, chunk.slots.first, chunk.slots.last].map(db::slot);
            for [start, count] in db::select(db, &split, &params)? {
                *rows.entry(start.number().unwrap_or(0)).or_default() +=
                    count.number().unwrap_or(0);
            }
        }
        Ok(())
    })?;
    Ok(Periods { rows, seconds })
}
