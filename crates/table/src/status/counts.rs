//! Counts of rows.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Row;

/// A table's rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RowCounts {
    /// How many there are.
    pub rows: u64,
    /// How many have each `fit`.
    pub by_fit: BTreeMap<String, u64>,
}

impl RowCounts {
    /// Adds rows of one fit.
    pub fn add(&mut self, fit: &str, rows: u64) {
        self.rows += rows;
        *self.by_fit.entry(fit.to_owned()).or_default() += rows;
    }
}

/// What has been committed through one writer.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The rows by table, whether or not the database held them already.
    pub tables: BTreeMap<String, RowCounts>,
    /// How many of them were new, or replaced a different reading.
    pub written: u64,
}

impl Tally {
    /// Adds `rows` to the counts of `table`.
    pub fn count(&mut self, table: &str, rows: &[&Row]) {
        let counts = self.tables.entry(table.to_owned()).or_default();
        for alike in rows.chunk_by(|a, b| a.fit == b.fit) {
            counts.add(alike[0].fit, alike.len() as u64);
        }
    }

    /// Adds all of `other`.
    pub fn absorb(&mut self, other: Self) {
        self.written += other.written;
        for (table, counts) in other.tables {
            let total = self.tables.entry(table).or_default();
            for (fit, rows) in counts.by_fit {
                total.add(&fit, rows);
            }
        }
    }
}
