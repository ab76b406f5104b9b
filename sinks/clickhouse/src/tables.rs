//! Making tables, their columns and their views.

use std::collections::{BTreeMap, BTreeSet};

use carbon_bulk::{Failure, StoredAmount, StoredTable};
use serde::Deserialize;

use crate::{
    columns,
    server::{Server, literal, quoted},
};

/// The column that says which commit a row came with. `SELECT *` leaves it out.
pub(crate) const COMMIT: &str = "carbon_commit";
/// Ten epochs, which is about three weeks.
const PARTITION_SLOTS: u64 = 4_320_000;

#[derive(Deserialize)]
struct Column {
    table: String,
    name: String,
}

/// By table or view, the names of its columns.
async fn existing(
    server: &Server,
    tables: &[StoredTable],
) -> Result<BTreeMap<String, BTreeSet<String>>, Failure> {
    let mut select = format!(
        "SELECT table, name FROM system.columns WHERE database = {}",
        literal(&server.database)
    );
    if let [one] = tables {
        select += &format!(" AND startsWith(table, {})", literal(&one.name));
    }
    let mut existing = BTreeMap::<_, BTreeSet<_>>::new();
    for Column { table, name } in server.select(&select).await? {
        existing.entry(table).or_default().insert(name);
    }
    Ok(existing)
}

pub(crate) async fn make(server: &Server, tables: &[StoredTable]) -> Result<(), Failure> {
    let existing = existing(server, tables).await?;
    for table in tables {
        let name = server.table(&table.name);
        let has = |column: &str| existing.get(&table.name).is_some_and(|it| it.contains(column));
        let lacking =
            (0..table.columns.len()).filter(|&position| !has(&table.columns[position].name));
        let lacking = Vec::from_iter(lacking.map(|position| columns::definition(table, position)));
        if !existing.contains_key(&table.name) {
            let create = format!(
                "CREATE TABLE IF NOT EXISTS {name} ({}, {COMMIT} UInt64 MATERIALIZED 0 CODEC(ZSTD(1)))
                 ENGINE = MergeTree PARTITION BY intDiv(slot, {PARTITION_SLOTS}) ORDER BY ({})
                 SETTINGS fsync_after_insert = 1, fsync_part_directory = 1",
                lacking.join(", "),
                key(table),
            );
            server.execute(&create).await?;
        } else if !has(COMMIT) {
            return Err(Failure::Lasting(format!(
                "the table {} is someone else's; rename it, or use another database",
                table.name
            )));
        } else if !lacking.is_empty() {
            let additions = lacking.join(", ADD COLUMN IF NOT EXISTS ");
            server
                .execute(&format!("ALTER TABLE {name} ADD COLUMN IF NOT EXISTS {additions}"))
                .await?;
        }
        for (view, select) in views(server, table) {
            if !(existing.contains_key(&view) && lacking.is_empty()) {
                server
                    .execute(&format!("CREATE OR REPLACE VIEW {} AS {select}", server.table(&view)))
                    .await?;
            }
        }
    }
    Ok(())
}

/// The columns of its key, joined by commas.
pub(crate) fn key(table: &StoredTable) -> String {
    Vec::from_iter(table.key().iter().map(|column| quoted(&column.name))).join(", ")
}

/// The query of each, by its name.
fn views(server: &Server, table: &StoredTable) -> BTreeMap<String, String> {
    let from = server.table(&table.name);
    let mut views = BTreeMap::new();
    if let Some(view) = &table.once_view {
        views.insert(view.clone(), format!("SELECT * FROM {from} WHERE NOT duplicate"));
    }
    if !table.amounts.is_empty() {
        let in_tokens = |StoredAmount { column, decimals, .. }: &StoredAmount| {
            format!(
                ", {} / pow(10, {}) AS {}",
                quoted(column),
                quoted(decimals),
                quoted(&format!("ui_{column}"))
            )
        };
        let amounts = String::from_iter(table.amounts.iter().map(in_tokens));
        views.insert(format!("{}_ui", table.name), format!("SELECT *{amounts} FROM {from}"));
    }
    views
}
