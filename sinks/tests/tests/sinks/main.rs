//! The bulk sinks, on a folder and on real servers.

mod interrupted;
mod warehouses;

use std::sync::Arc;

use carbon_bulk::Storage;
use carbon_clickhouse_sink::ClickHouse;
use carbon_parquet_sink::{AmazonS3Builder, ParquetFiles};
use carbon_table::{
    Batch, Cell, Claim, ColumnType, DatasetId, Row, Slots, TableRows, TableSchema,
    coverage::{Extent, Part, Proof},
};
use carbon_test_utils::TestWarehouse;

const NOTES: &str = "notes";

fn storage(warehouse: &TestWarehouse) -> Arc<dyn Storage> {
    let url = warehouse.url();
    if url.starts_with("clickhouse") {
        return Arc::new(ClickHouse::from_url(&url).unwrap());
    }
    if url.starts_with("parquet") {
        return Arc::new(ParquetFiles::from_url(&url).unwrap());
    }
    let mut settings = AmazonS3Builder::new();
    for (name, value) in warehouse.variables() {
        settings = settings.with_config(name.to_lowercase().parse().unwrap(), value);
    }
    Arc::new(ParquetFiles::in_bucket(settings, "lake", "solana").unwrap())
}

fn slots(first: u64, last: u64) -> Slots {
    Slots::new(first, last).unwrap()
}

fn schema(table: &str) -> Arc<TableSchema> {
    TableSchema::new(table, &[], &[("note", ColumnType::Text)]).into()
}

fn claim(schema: &Arc<TableSchema>, slots: Vec<Slots>) -> Claim {
    Claim::default().with(DatasetId::new(&schema.name, "1"), vec![schema.clone()], slots)
}

fn batch(schema: &Arc<TableSchema>, slots: Slots, rows: Vec<Row>) -> Batch {
    let extent =
        Extent::new(slots, Proof::Trusted, vec![Part::new(DatasetId::new(&schema.name, "1"))]);
    Batch::new(extent, vec![TableRows::new(&schema.name, schema.clone(), rows)])
}

/// One row for each slot.
fn notes(table: &str, slots: Slots, note: &str) -> Batch {
    let rows = (slots.first..=slots.last).map(|slot| Row::after_slot(slot, [Cell::from(note)]));
    batch(&schema(table), slots, rows.collect())
}

/// Each row's `columns`, joined by spaces, in order.
fn rows(warehouse: &TestWarehouse, table: &str, columns: &str) -> Vec<String> {
    let columns = Vec::from_iter(columns.split(' ').map(String::from));
    let line = |row: Vec<Option<String>>| {
        Vec::from_iter(row.into_iter().map(|it| it.unwrap_or("null".into()))).join(" ")
    };
    let mut rows = Vec::from_iter(warehouse.select(&columns, table).into_iter().map(line));
    rows.sort();
    rows
}
