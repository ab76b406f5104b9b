//! `solana_blocks`.

use carbon_core::interest::{Interest, Wanted};
use carbon_table::{
    Cell, Column,
    ColumnType::{self, Integer, Text},
    Dataset, DatasetError, DatasetId, PreparedBlock, Rows, TableSchema,
};

const TABLE: &str = "solana_blocks";
const COLUMNS: [(&str, ColumnType); 6] = [
    ("slot", Integer),
    ("block_time", Integer),
    ("blockhash", Text),
    ("parent_slot", Integer),
    ("block_height", Integer),
    ("transactions", Integer),
];

/// A row for each block. It counts votes too, so every transaction is read.
#[derive(Debug, Clone)]
pub struct Blocks([TableSchema; 1]);

impl Blocks {
    /// Every block.
    pub fn all() -> Self {
        Self([TableSchema::of_columns(TABLE, TABLE, Column::all_built_in(&COLUMNS), 1)])
    }
}

impl Dataset for Blocks {
    fn id(&self) -> DatasetId {
        DatasetId::new("blocks", "1")
    }

    fn tables(&self) -> &[TableSchema] {
        &self.0
    }

    fn interest(&self) -> Interest {
        Interest::all().with_failed(Wanted::Yes).with_votes(Wanted::Yes)
    }

    fn extract(&self, block: &PreparedBlock, rows: &mut Rows) -> Result<(), DatasetError> {
        // A file of lone transactions has no block.
        let Some(details) = block.details else { return Ok(()) };
        let cells = [
            details.block_time.into(),
            details.block_hash.map_or(Cell::Null, Cell::text),
            block.parent_slot.into(),
            details.block_height.into(),
            Cell::integer(block.transactions.len()),
        ];
        rows.push(0, cells)
    }
}
