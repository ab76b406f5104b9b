//! What a table looks like, and how its rows behave.

use heck::ToSnakeCase;

use crate::{Cell, ColumnType};

/// A table that a dataset or a processor fills.
///
/// ```
/// use carbon_table::{ColumnType::{Integer, Text}, TableSchema};
///
/// let fees = TableSchema::new("fees", &[("signature", Text)], &[("lamports", Integer)]);
/// let names = Vec::from_iter(fees.columns.iter().map(|column| column.name.as_str()));
/// assert_eq!(names, ["slot", "signature", "lamports"]);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableSchema {
    /// What it holds. This never changes, whatever it is named.
    pub identity: String,
    /// The name that it wants. A sink may have to shorten it, or tell it from another's.
    pub name: String,
    /// The address of the one program whose rows it holds, if there is one.
    pub program: Option<String>,
    /// Its columns, the key first.
    pub columns: Vec<Column>,
    /// How many of the first columns are the key.
    pub key_length: usize,
    /// What its rows belong to.
    pub kind: TableKind,
    /// What happens when a row's key is there already.
    pub merge: Merge,
    /// Whether it has a column `duplicate`, and wants a view of the rows in which that is false.
    pub marks_duplicates: bool,
    /// Its raw amounts, of which it wants a view in human units.
    pub amounts: Vec<Amount>,
    /// The built-in columns by which its rows are looked up, for a sink that has indexes.
    pub lookups: Vec<&'static str>,
}

/// A built-in column that holds an amount in a token's smallest units.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Amount {
    /// Its name.
    pub column: &'static str,
    /// The name of the column that holds the token's decimals.
    pub decimals: &'static str,
}

/// What a table's rows belong to, and so what removes them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableKind {
    /// Each row belongs to the slot in its first column, and goes when that slot's block does.
    History,
    /// As `History`, but several writers share the table.
    Shared {
        /// The column that says whose each row is. For a dataset's rows, it holds the dataset's name.
        writer_column: &'static str,
    },
    /// The latest state of something. Rows belong to no slot.
    State,
}

/// Which of two rows with one key is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Merge {
    /// The newer.
    Newer,
    /// The newer, unless only the older has an exact `fit`. The key is that of a call or an event,
    /// which is in only one of its dataset's tables that have this rule.
    BestReading,
}

/// One column of a table.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// What it holds, type included. This never changes, whatever it is named.
    pub identity: String,
    /// The name that it wants.
    pub name: String,
    /// What is added to the name if that is taken. A built-in column has none, and is named first.
    pub suffix: Option<&'static str>,
    /// What it holds.
    pub ty: ColumnType,
}

impl TableSchema {
    /// A table of your own. Its key is a column `slot` and then `key`.
    pub fn new(name: &str, key: &[(&str, ColumnType)], others: &[(&str, ColumnType)]) -> Self {
        let mut columns = vec![Column::built_in("slot", ColumnType::Integer)];
        for &(name, ty) in key.iter().chain(others) {
            columns.push(Column::new(format!("own {} {name}", ty.label()), name, "own", ty));
        }
        Self::of_columns(format!("own {name}"), snake_case(name), columns, 1 + key.len())
    }

    /// A table of history with exactly these columns, in which the newer row wins.
    pub fn of_columns(
        identity: impl Into<String>,
        name: impl Into<String>,
        columns: Vec<Column>,
        key_length: usize,
    ) -> Self {
        Self {
            identity: identity.into(),
            name: name.into(),
            program: None,
            columns,
            key_length,
            kind: TableKind::History,
            merge: Merge::Newer,
            marks_duplicates: false,
            amounts: Vec::new(),
            lookups: Vec::new(),
        }
    }

    /// Checks that `cells` can be one of its rows.
    ///
    /// # Errors
    ///
    /// Says what is wrong, unless there is one cell of the right type for each column.
    pub fn check(&self, cells: &[Cell]) -> Result<(), String> {
        let is_accepted = |(column, cell): (&Column, &Cell)| column.ty.accepts(cell);
        if cells.len() == self.columns.len() && self.columns.iter().zip(cells).all(is_accepted) {
            return Ok(());
        }
        let types = Vec::from_iter(self.columns.iter().skip(1).map(|column| column.ty));
        Err(format!("a row does not fit {:?}, whose columns are {types:?}", self.name))
    }
}

impl Column {
    /// A column whose name comes from outside, and so may be taken.
    pub fn new(identity: String, name: &str, suffix: &'static str, ty: ColumnType) -> Self {
        Self { identity, name: snake_case(name), suffix: Some(suffix), ty }
    }

    /// A column that always gets its name.
    pub fn built_in(name: &str, ty: ColumnType) -> Self {
        Self { identity: name.into(), name: name.into(), suffix: None, ty }
    }

    /// A built-in column for each of `columns`.
    pub fn all_built_in(columns: &[(&str, ColumnType)]) -> Vec<Self> {
        columns.iter().map(|&(name, ty)| Self::built_in(name, ty)).collect()
    }
}

/// `name` in lower-case ASCII letters, digits and underscores, as tables and columns are named.
pub fn snake_case(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_snake_case();
    if name.is_empty() { "unnamed".into() } else { name }
}
