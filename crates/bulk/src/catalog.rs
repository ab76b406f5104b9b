//! The tables that a sink has, with the names that they were given.

use std::collections::{BTreeMap, BTreeSet};

use carbon_table::{ColumnType, Merge, Names, TableKind, TableSchema};
use serde::{Deserialize, Serialize};

/// A table, with the columns of every version that has written it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoredTable {
    /// Its name, in lower-case letters, digits and underscores.
    pub name: String,
    /// Its columns, the key first. The first is `slot`.
    pub columns: Vec<StoredColumn>,
    /// How many of them are the key.
    pub key_length: usize,
    /// If datasets share it, the column that holds each row's dataset.
    pub writer_column: Option<String>,
    /// The name for a view of its rows that are not `duplicate`, if it has such.
    pub once_view: Option<String>,
    /// Its raw amounts.
    pub amounts: Vec<StoredAmount>,
    /// Whether a key is in only one of its dataset's tables that say this.
    pub(crate) shares_keys: bool,
    pub(crate) datasets: BTreeSet<String>,
    /// Whether it is known to have had a row after the last change.
    pub(crate) is_filled: bool,
    /// How many commits have added to it.
    pub(crate) commits: u64,
}

/// One column of a [`StoredTable`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoredColumn {
    pub(crate) identity: String,
    /// Its name, spelt as a table's is.
    pub name: String,
    /// What it holds.
    pub ty: ColumnType,
}

/// A column of amounts in a token's smallest units.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoredAmount {
    /// Its name.
    pub column: String,
    /// The column that holds the token's decimals.
    pub decimals: String,
}

/// The tables, by identity.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Catalog(pub(crate) BTreeMap<String, StoredTable>);

impl Catalog {
    /// Notes that `dataset` writes `schema`, and names whatever of that is new.
    pub(crate) fn bind(&mut self, dataset: &str, schema: &TableSchema) {
        if !self.0.contains_key(&schema.identity) {
            self.0.insert(schema.identity.clone(), self.new_table(schema));
        }
        let Some(table) = self.0.get_mut(&schema.identity) else { return };
        table.datasets.insert(dataset.to_owned());
        let mut names = Names::of_columns();
        for column in &table.columns {
            names.insert(Some(column.identity.clone()), column.name.clone());
        }
        for (column, name) in names.assign_columns(&schema.columns) {
            table.columns.push(StoredColumn {
                identity: column.identity.clone(),
                name,
                ty: column.ty,
            });
        }
        let amounts = schema.amounts.iter();
        table.amounts = amounts
            .map(|it| StoredAmount { column: it.column.into(), decimals: it.decimals.into() })
            .collect();
    }

    pub(crate) fn of_dataset<'a>(
        &'a self,
        dataset: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a StoredTable)> {
        self.0.iter().filter(move |(_, table)| table.datasets.contains(dataset))
    }

    fn new_table(&self, schema: &TableSchema) -> StoredTable {
        let mut names = Names::default();
        for table in self.0.values() {
            let own = std::iter::once(&table.name).chain(&table.once_view);
            own.for_each(|name| names.insert(None, name.clone()));
        }
        let name = names.assign(&schema.identity, &schema.name, None);
        let view =
            || names.assign(&format!("{} view", schema.identity), &format!("{name}_once"), None);
        StoredTable {
            once_view: schema.marks_duplicates.then(view),
            name,
            columns: Vec::new(),
            key_length: schema.key_length,
            writer_column: match schema.kind {
                TableKind::Shared { writer_column } => Some(writer_column.into()),
                _ => None,
            },
            amounts: Vec::new(),
            shares_keys: schema.merge == Merge::BestReading,
            datasets: BTreeSet::new(),
            is_filled: false,
            commits: 0,
        }
    }
}

impl StoredTable {
    /// The columns of its key.
    pub fn key(&self) -> &[StoredColumn] {
        &self.columns[..self.key_length.min(self.columns.len())]
    }
}
