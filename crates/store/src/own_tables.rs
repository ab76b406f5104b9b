//! A processor's own rows and SQL, in the pipeline's commit.

use carbon_core::{
    call::CallId,
    error::{CarbonResult, Error},
};
use serde::{Deserialize, Serialize};

use crate::{
    Cell, ColumnType, Writer,
    catalog::snake_case,
    table::{Column, Owner, Row, Table},
};

/// One statement of SQL, whose parameters are `$1`, `$2` and so on in every store.
#[derive(Debug, Clone)]
pub struct Statement {
    pub(crate) forward: Sql,
    pub(crate) inverse: Option<Sql>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sql {
    pub(crate) text: String,
    pub(crate) params: Vec<Cell>,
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

/// A table of your own whose rows belong to slots. The store creates it, adds new columns, removes
/// a lost fork's rows, and offers it to the query API.
#[derive(Debug, Clone)]
pub struct OwnTable {
    name: String,
    table: usize,
    types: Vec<ColumnType>,
    writer: Writer,
}

impl OwnTable {
    /// Declares it. Its key is a column `slot` and then `key`.
    pub fn new(
        writer: Writer,
        name: &str,
        key: &[(&str, ColumnType)],
        others: &[(&str, ColumnType)],
    ) -> Self {
        let own = key.iter().chain(others).map(|&(name, ty)| Column {
            identity: format!("own {} {name}", ty.label()),
            name: snake_case(name),
            suffix: Some("own"),
            ty,
        });
        let columns: Vec<_> =
            std::iter::once(Column::built_in(("slot", ColumnType::Integer))).chain(own).collect();
        let types = columns[1..].iter().map(|column| column.ty).collect();
        let table = writer.declare(Table {
            identity: format!("own {name}"),
            name: snake_case(name),
            program: None,
            columns,
            key_length: 1 + key.len(),
            has_view: false,
            owner: Owner::Anyone,
        });
        Self { name: name.into(), table, types, writer }
    }

    /// Stages a row, which replaces any of the same key.
    ///
    /// # Errors
    ///
    /// Fails unless there is one cell of the right type for each column.
    pub fn insert(&self, slot: u64, cells: impl Into<Vec<Cell>>) -> CarbonResult<()> {
        use ColumnType as T;
        let mut cells = cells.into();
        let fits = |pair| {
            matches!(
                pair,
                (&Cell::Null, _)
                    | (&Cell::Integer(_), &(T::Bool | T::Integer | T::Decimal(_)))
                    | (&Cell::Decimal(_), &T::Decimal(_))
                    | (&Cell::Float(_), &T::Float)
                    | (&Cell::Text(_), &(T::Text | T::Json))
                    | (&Cell::Bytes(_), &T::Bytes)
            )
        };
        if cells.len() != self.types.len() || !cells.iter().zip(&self.types).all(fits) {
            return Err(Error::Custom(format!(
                "a row does not fit {:?}, whose columns are {:?}",
                self.name, self.types
            )));
        }
        cells.insert(0, slot.into());
        self.writer.staging().rows.push(Row {
            table: self.table,
            slot,
            fit: "exact",
            call: CallId::current(),
            cells,
        });
        Ok(())
    }
}
