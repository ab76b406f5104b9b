//! Giving tables and columns names that are safe, distinct and stable.
//!
//! A database records the name that each identity got, so a name never changes its meaning.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use crate::Column;

/// PostgreSQL's limit, kept everywhere so that all stores agree.
const MAX_NAME_BYTES: usize = 63;
const HASH_BYTES: usize = 4;
/// PostgreSQL has the first six in every table, and the ClickHouse sink adds the last.
const RESERVED_COLUMNS: [&str; 7] =
    ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", "carbon_commit"];

/// The names in use within one database, or within one table.
#[derive(Debug, Default)]
pub struct Names {
    by_identity: HashMap<String, String>,
    taken: HashSet<String>,
}

impl Names {
    /// For a table's columns. It avoids what any sink reserves, so that all agree.
    pub fn of_columns() -> Self {
        let mut names = Self::default();
        RESERVED_COLUMNS.into_iter().for_each(|column| names.insert(None, column.into()));
        names
    }

    /// Notes a name that exists, and what it holds if it is ours.
    pub fn insert(&mut self, identity: Option<String>, name: String) {
        self.taken.insert(name.to_lowercase());
        self.by_identity.extend(identity.map(|identity| (identity, name)));
    }

    /// The name that `identity` has.
    pub fn get(&self, identity: &str) -> Option<&str> {
        self.by_identity.get(identity).map(String::as_str)
    }

    /// The names that have an identity.
    pub fn ours(&self) -> impl Iterator<Item = &str> {
        self.by_identity.values().map(String::as_str)
    }

    /// Whether anything has this name.
    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    /// Names `identity`: `wanted`, else with `suffix`, else cut to fit a hash of the identity.
    pub fn assign(&mut self, identity: &str, wanted: &str, suffix: Option<&str>) -> String {
        let hash = hex::encode(&Sha256::digest(identity)[..HASH_BYTES]);
        let stem = &wanted[..wanted.floor_char_boundary(MAX_NAME_BYTES - 1 - hash.len())];
        let name = [Some(wanted.to_owned()), suffix.map(|suffix| format!("{wanted}_{suffix}"))]
            .into_iter()
            .flatten()
            .find(|name| name.len() <= MAX_NAME_BYTES && !self.taken.contains(name))
            .unwrap_or_else(|| format!("{stem}_{hash}"));
        self.insert(Some(identity.to_owned()), name.clone());
        name
    }

    /// Names those of `columns` that have no name yet, and returns them in their own order.
    pub fn assign_columns<'a>(&mut self, columns: &'a [Column]) -> Vec<(&'a Column, String)> {
        let new = columns.iter().enumerate().filter(|(_, c)| self.get(&c.identity).is_none());
        let mut new: Vec<_> = new.collect();
        new.sort_by_key(|(_, column)| column.suffix.is_some());
        let mut named: Vec<_> = (new.into_iter())
            .map(|(at, c)| (at, c, self.assign(&c.identity, &c.name, c.suffix)))
            .collect();
        named.sort_by_key(|(at, ..)| *at);
        named.into_iter().map(|(_, column, name)| (column, name)).collect()
    }
}
