//! A processor's own SQL.

use carbon_table::Cell;

use crate::db::Sql;

/// One statement of SQL, whose parameters are `$1`, `$2` and so on in every store.
#[derive(Debug, Clone)]
pub struct Statement {
    pub(crate) forward: Sql,
    pub(crate) inverse: Option<Sql>,
}

impl Statement {
    /// A statement with no inverse, which is refused for a block that is not final.
    pub fn new(sql: impl Into<String>, params: impl Into<Vec<Cell>>) -> Self {
        Self { forward: Sql { text: sql.into(), params: params.into() }, inverse: None }
    }

    /// Sets what undoes it if its block loses a fork. Inverses run newest first.
    #[must_use]
    pub fn undone_by(self, sql: impl Into<String>, params: impl Into<Vec<Cell>>) -> Self {
        Self { inverse: Some(Sql { text: sql.into(), params: params.into() }), ..self }
    }
}
