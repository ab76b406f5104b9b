//! What tables and columns are named in the schema.

use carbon_store::reader::{ColumnInfo, TableInfo};

/// A GraphQL name cannot start with a digit.
pub(super) fn field(stored: &str) -> String {
    format!("{}{stored}", if stored.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" })
}

/// One of the types that each table has, such as `Row_solana_swaps`.
pub(super) fn type_of(kind: &str, table: &TableInfo) -> String {
    format!("{kind}_{}", table.name)
}

/// The column whose field is `name`.
pub(super) fn column<'a>(table: &'a TableInfo, name: &str) -> Result<&'a ColumnInfo, String> {
    let column = table.columns.iter().find(|column| field(&column.name) == name);
    column.ok_or_else(|| format!("there is no column {name:?}"))
}
