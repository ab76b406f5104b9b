//! What the tables of calls have in common, whichever dataset fills them.

use carbon_core::{trace::CallPath, transaction::TransactionMetadata};
use carbon_table::{
    Cell, Column,
    ColumnType::{self, Bool, Integer, Text},
    Row, TableKind, TableSchema,
};

/// The table of calls of which the node's record is incomplete. All datasets share it.
pub const TRUNCATED_LOGS: &str = "carbon_truncated_logs";
/// The identity of the column that holds a call's place in its transaction's order of execution.
pub const CALL_INDEX: &str = "call_index";

pub(crate) const TRUNCATED_FIT: &str = "truncated";
pub(crate) const KEY_LENGTH: usize = 4;

/// Every table of calls starts with these, and the first four are its key.
pub(crate) const HEAD: [(&str, ColumnType); 9] = [
    ("slot", Integer),
    ("signature", Text),
    ("path", Text),
    ("ordinal", Integer),
    ("tx_index", Integer),
    ("block_time", Integer),
    ("fee_payer", Text),
    ("failed", Bool),
    ("fit", Text),
];

/// The cells that a transaction gives to all its rows.
pub(crate) struct Head {
    slot: u64,
    signature: Cell,
    /// From `tx_index` to `failed`.
    rest: [Cell; 4],
}

impl Head {
    pub(crate) fn of(transaction: &TransactionMetadata) -> Result<Self, String> {
        let slot = transaction.slot;
        i64::try_from(slot).map_err(|_| format!("slot {slot} is too large to store"))?;
        let rest = [
            transaction.index.into(),
            transaction.block_time.into(),
            transaction.fee_payer.into(),
            transaction.meta.status.is_err().into(),
        ];
        Ok(Self { slot, signature: Cell::text(transaction.signature), rest })
    }

    /// The start of a row that will have `width` cells.
    pub(crate) fn row(
        &self,
        path: &CallPath,
        ordinal: u32,
        fit: &'static str,
        width: usize,
    ) -> Row {
        let mut cells = Vec::with_capacity(width);
        cells.extend([self.slot.into(), self.signature.clone()]);
        cells.extend([Cell::text(path), ordinal.into()]);
        cells.extend_from_slice(&self.rest);
        cells.push(fit.into());
        Row::new(self.slot, fit, cells)
    }
}

/// The last column of every table of calls. It yields its name to an IDL's field.
pub(crate) fn call_index() -> Column {
    Column::new(CALL_INDEX.into(), CALL_INDEX, "carbon", Integer)
}

/// A table of calls with a fixed name, whose own columns are `columns`.
pub(crate) fn table(name: &str, columns: &[(&str, ColumnType)]) -> TableSchema {
    let mut columns = Column::all_built_in(&[&HEAD, columns].concat());
    columns.push(call_index());
    TableSchema::of_columns(name, name, columns, KEY_LENGTH)
}

/// Such a table, in which the column `program` says which dataset each row is of.
pub(crate) fn shared_table(name: &str, columns: &[(&str, ColumnType)]) -> TableSchema {
    let mut schema = table(name, columns);
    schema.kind = TableKind::Shared { writer_column: "program" };
    schema
}

pub(crate) fn truncated_logs() -> TableSchema {
    shared_table(TRUNCATED_LOGS, &[("program", Text)])
}
