//! `solana_transfers`.

use carbon_table::{
    Amount,
    ColumnType::{self, Decimal, Integer, Text},
    DatasetError, PreparedBlock, PreparedTransaction, Row, Rows, TableSchema,
};

use super::kept::{self, Name, TABLE};
use crate::{
    call_rows::{self, HEAD, Head},
    transfers::Transfer,
};

const VERSION: &str = "1";
const WALLET_COLUMNS: &[&str] = &["source_owner", "destination_owner"];
const COLUMNS: [(&str, ColumnType); 11] = [
    ("kind", Text),
    ("program", Text),
    ("caller", Text),
    ("mint", Text),
    ("source", Text),
    ("destination", Text),
    ("source_owner", Text),
    ("destination_owner", Text),
    ("amount", Decimal(20)),
    ("fee", Decimal(20)),
    ("decimals", Integer),
];

kept::dataset! {
    /// A row for each [`Transfer`].
    Transfers
}

fn table() -> TableSchema {
    let mut table = call_rows::table("solana_transfers", &COLUMNS);
    table.amounts = ["amount", "fee"].map(|column| Amount { column, decimals: "decimals" }).into();
    table
}

fn extract(
    block: &PreparedBlock,
    transaction: &PreparedTransaction,
    rows: &mut Rows,
) -> Result<(), DatasetError> {
    let metadata = transaction.metadata;
    if !kept::has_every_call(transaction) {
        Name::Transfers.list_as_incomplete(block, transaction, rows)?;
    }
    let all = Transfer::shared(transaction);
    let is_wanted = |it: &&Transfer| {
        let wallets = [it.source, it.destination, it.source_owner, it.destination_owner];
        block.keeps(transaction, wallets.into_iter().flatten(), it.mint)
    };
    let mut transfers = all.0.iter().filter(is_wanted).peekable();
    if transfers.peek().is_none() {
        return Ok(());
    }
    let head = Head::of(metadata)?;
    for transfer in transfers {
        let width = HEAD.len() + COLUMNS.len() + 1;
        let mut row = head.row(&transfer.path, transfer.ordinal, Row::EXACT, width);
        row.cells.extend([
            transfer.kind.as_str().into(),
            transfer.program.into(),
            transfer.caller.into(),
            transfer.mint.into(),
            transfer.source.into(),
            transfer.destination.into(),
            transfer.source_owner.into(),
            transfer.destination_owner.into(),
            transfer.amount.into(),
            transfer.fee.into(),
            transfer.decimals.into(),
            transfer.call_index.into(),
        ]);
        rows.push_row(TABLE, row)?;
    }
    Ok(())
}
