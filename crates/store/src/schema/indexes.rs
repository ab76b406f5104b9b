//! Secondary indexes.

use std::{fmt, str::FromStr};

use sha2::{Digest, Sha256};

use crate::{
    db::{Db, columns, quoted, texts},
    error::Cause,
};

/// A secondary index, written `table(column, column)`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Index {
    table: String,
    columns: Vec<String>,
}

impl FromStr for Index {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.trim().strip_suffix(')').and_then(|it| it.split_once('('));
        let (table, columns) = parts.ok_or("an index is written TABLE(COLUMN, ...)")?;
        Ok(Self {
            table: table.trim().into(),
            columns: columns.split(',').map(|it| it.trim().into()).collect(),
        })
    }
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.table, self.columns.join(", "))
    }
}

impl Index {
    pub(crate) fn new(table: &str, columns: &[&str]) -> Self {
        Self { table: table.into(), columns: columns.iter().map(|&it| it.into()).collect() }
    }

    /// The name of its table.
    pub fn table(&self) -> &str {
        &self.table
    }

    pub(crate) fn check(&self, db: &mut dyn Db) -> Result<(), Cause> {
        let columns = columns(db, &self.table)?;
        let is_view = !db
            .query("SELECT 1 FROM carbon_tables WHERE view_name = $1", &[(&self.table).into()])?
            .is_empty();
        let cause = match self.columns.iter().find(|wanted| !columns.contains(wanted)) {
            _ if is_view => "that is a view; index its table".into(),
            _ if columns.is_empty() => "there is no such table".into(),
            Some(missing) => format!("there is no column {missing:?}"),
            None => return Ok(()),
        };
        Err(Cause::Refused(format!("cannot index {:?}: {cause}", self.to_string())))
    }

    pub(crate) fn build(&self, db: &mut dyn Db) -> Result<(), Cause> {
        self.check(db)?;
        let name = format!("carbon_index_{}", hex::encode(&Sha256::digest(self.to_string())[..8]));
        db.allow_long_statements()?;
        db.batch(db.dialect().lock_schema)?;
        let relations = db.dialect().relations;
        if texts(db, relations, &[])?.contains(&name) {
            return Ok(());
        }
        db.create_index(&name, &self.table, &self.columns)?;
        db.batch(&format!("ANALYZE {}", quoted(&self.table)))
    }
}
