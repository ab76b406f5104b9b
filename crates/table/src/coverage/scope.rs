//! Which of a dataset's rows are meant.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Which of a dataset's tables, from which transactions. The default is every table, from the
/// transactions that succeeded.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scope {
    /// The tables.
    pub tables: TableSet,
    /// Whether failed transactions are read too.
    pub includes_failed: bool,
}

/// Some of a dataset's tables, by identity.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableSet {
    /// Every table but these, including any that a later version adds.
    AllBut(BTreeSet<String>),
    /// Just these.
    Only(BTreeSet<String>),
}

impl Scope {
    /// Whether it has every row that `other` has.
    pub fn covers(&self, other: &Self) -> bool {
        self.union(other) == *self
    }

    /// The least scope that covers both.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self {
            tables: self.tables.union(&other.tables),
            includes_failed: self.includes_failed || other.includes_failed,
        }
    }
}

impl Default for TableSet {
    fn default() -> Self {
        Self::AllBut(BTreeSet::new())
    }
}

impl TableSet {
    /// Whether the table with this identity is one of them.
    pub fn contains(&self, table: &str) -> bool {
        match self {
            Self::AllBut(lacking) => !lacking.contains(table),
            Self::Only(tables) => tables.contains(table),
        }
    }

    pub(super) fn remove(&mut self, table: &str) {
        match self {
            Self::AllBut(lacking) => lacking.insert(table.to_owned()),
            Self::Only(tables) => tables.remove(table),
        };
    }

    fn union(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Only(ours), Self::Only(theirs)) => Self::Only(ours | theirs),
            (Self::AllBut(ours), Self::AllBut(theirs)) => Self::AllBut(ours & theirs),
            (Self::AllBut(lacking), Self::Only(tables))
            | (Self::Only(tables), Self::AllBut(lacking)) => Self::AllBut(lacking - tables),
        }
    }
}
