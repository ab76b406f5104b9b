//! Deleting the chunks that a transaction outdates, and making new ones.

use std::collections::{BTreeMap, HashMap};

use carbon_table::Slots;

use crate::{
    counts::chunk::Chunk,
    db::{self, Db, list},
    error::Cause,
    schema::catalog::{self, TableInfo},
};

/// A chunk ends with the slot in which it reaches this many rows.
const CHUNK_ROWS: u64 = 8_192;
/// How many chunks of older rows a commit makes for one table, beyond those of its own rows.
const MAX_CHUNKS_OF_OLDER_ROWS: u64 = 32;

/// What one transaction has done to the tables.
#[derive(Default)]
pub(crate) struct Changes {
    /// By range of slots, the tables that have changed in it.
    tables: BTreeMap<Slots, Vec<String>>,
    /// By table, how many rows were written.
    written: HashMap<String, u64>,
}

/// By table, how many rows a session has written since it last made chunks.
#[derive(Default)]
pub(crate) struct Uncounted(HashMap<String, u64>);

impl Changes {
    /// Notes that `table` has lost rows in `slots`, or been given `written` new ones.
    pub(crate) fn note(&mut self, table: &str, slots: Slots, written: u64) {
        self.tables.entry(slots).or_default().push(table.to_owned());
        *self.written.entry(table.to_owned()).or_default() += written;
    }

    /// The writers' lock must be held, so that no chunk is made beside rows that are not yet committed.
    pub(crate) fn apply(self, db: &mut dyn Db, uncounted: &mut Uncounted) -> Result<(), Cause> {
        let delete = format!(
            "DELETE FROM carbon_counts WHERE table_name IN ({}) AND last_slot >= $2 AND first_slot <= $3
             RETURNING table_name",
            db.dialect().each_of_list
        );
        let mut due = Vec::new();
        for (&slots, tables) in &self.tables {
            let params = [list(tables), db::slot(slots.first), db::slot(slots.last)];
            let outdated = db::texts(db, &delete, &params)?;
            for table in tables {
                if uncounted.add(table, self.written[table]) || outdated.contains(table) {
                    due.push((table, slots));
                }
            }
        }
        for (name, slots) in due {
            if let Some(table) = catalog::table(db, name)?.filter(TableInfo::is_by_slot) {
                let max_chunks = self.written[name] / CHUNK_ROWS + MAX_CHUNKS_OF_OLDER_ROWS;
                fill_gap(db, &table, slots.first, max_chunks)?;
            }
        }
        Ok(())
    }
}

impl Uncounted {
    /// Says whether it is time to make chunks. It is at first, since earlier runs have left rows too.
    fn add(&mut self, table: &str, written: u64) -> bool {
        let rows = self.0.entry(table.to_owned()).or_insert(CHUNK_ROWS);
        *rows += written;
        let is_due = *rows >= CHUNK_ROWS;
        if is_due {
            *rows = 0;
        }
        is_due
    }
}

/// Forgets the counts of tables that have been dropped.
pub(crate) fn forget(db: &mut dyn Db, tables: &[String]) -> Result<(), Cause> {
    let each = db.dialect().each_of_list;
    let delete = format!("DELETE FROM carbon_counts WHERE table_name IN ({each})");
    db.execute(&delete, &[list(tables)]).map(drop)
}

/// Makes chunks of the slots around `slot` that have none. The table's newest rows are left until
/// they fill one.
fn fill_gap(db: &mut dyn Db, table: &TableInfo, slot: u64, max_chunks: u64) -> Result<(), Cause> {
    let neighbours = "SELECT
        (SELECT max(last_slot) FROM carbon_counts WHERE table_name = $1 AND last_slot < $2),
        (SELECT first_slot FROM carbon_counts WHERE table_name = $1 AND last_slot >= $2 ORDER BY last_slot LIMIT 1)";
    let neighbours = db::select(db, neighbours, &[(&table.name).into(), db::slot(slot)])?;
    let Some([end_of_previous, start_of_next]) = neighbours.first() else { return Ok(()) };
    let start_of_next = start_of_next.number();
    let mut gap = Some(Slots::ALL);
    if let Some(slot) = end_of_previous.number() {
        gap = gap.and_then(|gap| gap.after(slot));
    }
    if let Some(slot) = start_of_next {
        gap = gap.and_then(|gap| gap.before(slot));
    }

    for _ in 0..max_chunks {
        let Some(rest) = gap else { break };
        let full = db::slots_of_first_rows(db, &table.name, rest, CHUNK_ROWS)?;
        let Some(slots) = full.or(start_of_next.map(|_| rest)) else { break };
        Chunk::store(db, table, slots)?;
        gap = rest.after(slots.last);
    }
    Ok(())
}
