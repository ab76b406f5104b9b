//! The datasets of a run, checked, and which of their rows are wanted.

use std::{collections::HashMap, sync::Arc};

use carbon_core::interest::{Interest, Wanted};
use carbon_table::{
    Dataset, DatasetId, Selections, TableKind, TableSchema,
    coverage::{Part, Scope, TableSet},
};

use crate::error::{IndexError, refuse};

/// One dataset of a run.
#[derive(Clone)]
pub(crate) struct WantedDataset {
    pub(crate) dataset: Arc<dyn Dataset>,
    pub(crate) id: DatasetId,
    pub(crate) tables: Vec<Arc<TableSchema>>,
    pub(crate) scope: Scope,
    pub(crate) selections: Selections,
}

impl WantedDataset {
    pub(crate) fn all(
        datasets: &[Arc<dyn Dataset>],
        includes_failed: bool,
        only_tables: &[String],
    ) -> Result<Vec<Self>, IndexError> {
        if datasets.is_empty() {
            return refuse("the indexer has no dataset");
        }
        let all = datasets.iter().map(|it| Self::new(it, includes_failed, only_tables));
        let all = Vec::from_iter(all);
        check_tables(&all)?;
        let exists =
            |name: &&String| all.iter().flat_map(|it| &it.tables).any(|it| it.name == **name);
        match only_tables.iter().find(|name| !exists(name)) {
            Some(name) => refuse(format!("no dataset has a table {name:?} to keep")),
            None => Ok(all),
        }
    }

    fn new(dataset: &Arc<dyn Dataset>, includes_failed: bool, only_tables: &[String]) -> Self {
        let tables = Vec::from_iter(dataset.tables().iter().cloned().map(Arc::new));
        let mut scope = Scope::default();
        scope.includes_failed = match dataset.interest().failed() {
            Wanted::Yes => true,
            Wanted::No => false,
            Wanted::SourceDefault => includes_failed,
        };
        let is_named = |table: &TableSchema| !is_shared(table) && only_tables.contains(&table.name);
        if tables.iter().any(|table| is_named(table)) {
            let kept = tables.iter().filter(|table| is_named(table) || is_shared(table));
            scope.tables = TableSet::Only(kept.map(|table| table.identity.clone()).collect());
        }
        let selections = dataset.selection().into();
        Self { dataset: Arc::clone(dataset), id: dataset.id(), tables, scope, selections }
    }

    pub(crate) fn part(&self) -> Part {
        let mut part = Part::new(self.id.clone());
        part.scope = self.scope.clone();
        part.selections = self.selections.clone();
        part
    }

    /// The same dataset, for the rows that `part` is to read.
    pub(crate) fn reading(&self, part: &Part) -> Self {
        let selections = part.selections_to_read().clone();
        Self { scope: part.scope.clone(), selections, ..self.clone() }
    }

    pub(crate) fn interest(&self) -> Interest {
        let failed = if self.scope.includes_failed { Wanted::Yes } else { Wanted::No };
        self.selections.interest().intersect(&self.dataset.interest()).with_failed(failed)
    }
}

/// A dataset's rows are removed by slot, so no other dataset's may be mixed with them unmarked.
fn check_tables(all: &[WantedDataset]) -> Result<(), IndexError> {
    let mut writers = HashMap::new();
    for (position, WantedDataset { id, tables, .. }) in all.iter().enumerate() {
        if all[..position].iter().any(|earlier| earlier.id.name == id.name) {
            return refuse(format!("two datasets are named {:?}", id.name));
        }
        for table in tables {
            let starts_with_the_slot =
                table.columns.first().is_some_and(|it| it.identity == "slot");
            let has_a_key = (1..=table.columns.len()).contains(&table.key_length);
            if !(starts_with_the_slot && has_a_key) || table.kind == TableKind::State {
                return refuse(format!("the key of {:?} must start with the slot", table.name));
            }
            if writers.insert(&table.identity, id).is_some() && !is_shared(table) {
                return refuse(format!("the table {:?} is declared twice", table.name));
            }
        }
    }
    Ok(())
}

fn is_shared(table: &TableSchema) -> bool {
    matches!(table.kind, TableKind::Shared { .. })
}
