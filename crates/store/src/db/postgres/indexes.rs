//! Secondary indexes that no value is too long for.
//!
//! An entry of a B-tree holds 2,704 bytes at most, and anyone can put a longer string on chain. An
//! index that meets one keeps only its columns before that one. If none are left, it becomes a hash
//! index, which serves `=` but no order.

use std::collections::HashMap;

use carbon_table::Cell;

use super::Postgres;
use crate::{
    db::{Bound, Db, create_index_sql, quoted, texts},
    error::Cause,
};

/// The rest is for the entry's header and padding.
const MAX_ENTRY_BYTES: usize = 2_400;

/// The longest value of each column, in bytes, by its quoted name.
struct Widths(HashMap<String, usize>);

impl Widths {
    /// The first columns, as many as fit in one entry.
    fn fitting<'a>(&self, columns: &'a [String]) -> &'a [String] {
        let mut bytes = 0;
        let fits = |column: &&String| {
            bytes += self.0.get(&quoted(column)).unwrap_or(&0);
            bytes <= MAX_ENTRY_BYTES
        };
        &columns[..columns.iter().take_while(fits).count()]
    }
}

pub(super) fn create(
    db: &mut Postgres,
    name: &str,
    table: &str,
    columns: &[String],
) -> Result<(), Cause> {
    let mut widths = HashMap::new();
    for column in columns.iter().map(|column| quoted(column)) {
        let longest = format!("SELECT max(octet_length({column}::text)) FROM {}", quoted(table));
        let longest = db.query(&longest, &[])?.concat().pop().and_then(|cell| cell.number());
        widths.insert(column, longest.unwrap_or(0) as usize);
    }
    create_to_fit(db, name, table, columns, &Widths(widths))
}

/// Rebuilds those of our indexes on `table` that `rows` are too long for.
pub(super) fn make_room(db: &mut Postgres, table: &Bound, rows: &[&[Cell]]) -> Result<(), Cause> {
    let bytes_of = |row: &[Cell]| row.iter().map(Cell::bytes).sum::<usize>();
    if rows.iter().all(|row| bytes_of(row) <= MAX_ENTRY_BYTES) {
        return Ok(());
    }
    let longest = |at: usize| rows.iter().filter_map(|row| row.get(at)).map(Cell::bytes).max();
    let widths = table.columns.iter().enumerate();
    let widths =
        Widths(widths.map(|(at, name)| (name.clone(), longest(at).unwrap_or(0))).collect());

    let our_btrees = r"SELECT relname::text FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
        JOIN pg_am ON pg_am.oid = relam
        WHERE indrelid = to_regclass(quote_ident($1)) AND amname = 'btree' AND relname LIKE 'carbon\_index\_%'";
    let its_columns = "SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass(quote_ident($1)) ORDER BY attnum";
    for index in texts(db, our_btrees, &[(&table.name).into()])? {
        let columns = texts(db, its_columns, &[(&index).into()])?;
        if widths.fitting(&columns).len() < columns.len() {
            db.allow_long_statements()?;
            db.batch(&format!("DROP INDEX {}", quoted(&index)))?;
            create_to_fit(db, &index, &table.name, &columns, &widths)?;
        }
    }
    Ok(())
}

fn create_to_fit(
    db: &mut Postgres,
    name: &str,
    table: &str,
    columns: &[String],
    widths: &Widths,
) -> Result<(), Cause> {
    let fitting = widths.fitting(columns);
    let Some(too_long) = columns.get(fitting.len()) else {
        return db.batch(&create_index_sql(name, table, columns));
    };
    let cause = format!("{table}.{too_long} has a value that is too long for a B-tree");
    if fitting.is_empty() {
        log::warn!("{cause}, so the index {name} is a hash of that column, for `=` only");
        let [name, table, column] = [name, table, too_long].map(quoted);
        return db.batch(&format!("CREATE INDEX {name} ON {table} USING hash ({column})"));
    }
    log::warn!("{cause}, so the index {name} has only the columns before it");
    db.batch(&create_index_sql(name, table, fitting))
}
