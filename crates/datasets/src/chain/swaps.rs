//! `solana_swaps`.

use carbon_table::{
    Amount,
    ColumnType::{self, Decimal, Integer, Text},
    DatasetError, PreparedBlock, PreparedTransaction, Row, Rows, TableSchema,
};

use super::kept::{self, Name, TABLE};
use crate::{
    call_rows::{self, HEAD, Head},
    swaps::{self, Found},
    transfers::Transfer,
};

/// It changes with the catalogue's swap layouts, and with the rules for inferring.
const VERSION: &str = "2";
const WALLET_COLUMNS: &[&str] = &["trader", "fee_payer"];
const COLUMNS: [(&str, ColumnType); 12] = [
    ("program", Text),
    ("dex", Text),
    ("pool", Text),
    ("trader", Text),
    ("router", Text),
    ("input_mint", Text),
    ("input_amount", Decimal(20)),
    ("input_decimals", Integer),
    ("output_mint", Text),
    ("output_amount", Decimal(20)),
    ("output_decimals", Integer),
    ("method", Text),
];

kept::dataset! {
    /// A row for each [`Swap`](crate::Swap). A wallet's are those of which it is the trader or the fee
    /// payer.
    Swaps
}

fn table() -> TableSchema {
    let mut table = call_rows::table("solana_swaps", &COLUMNS);
    table.amounts = vec![
        Amount { column: "input_amount", decimals: "input_decimals" },
        Amount { column: "output_amount", decimals: "output_decimals" },
    ];
    table
}

fn extract(
    block: &PreparedBlock,
    transaction: &PreparedTransaction,
    rows: &mut Rows,
) -> Result<(), DatasetError> {
    let metadata = transaction.metadata;
    let transfers = Transfer::shared(transaction);
    let Found { swaps, may_lack_some } = swaps::find(metadata, &transaction.calls, &transfers.0);
    if may_lack_some || !kept::has_every_call(transaction) {
        Name::Swaps.list_as_incomplete(block, transaction, rows)?;
    }
    if swaps.is_empty() {
        return Ok(());
    }
    let head = Head::of(metadata)?;
    for swap in swaps {
        let wallets = swap.trader.into_iter().chain([metadata.fee_payer]);
        if !block.keeps(transaction, wallets, [swap.input.mint, swap.output.mint]) {
            continue;
        }
        let width = HEAD.len() + COLUMNS.len() + 1;
        let mut row = head.row(&swap.path, swap.ordinal, Row::EXACT, width);
        row.cells.extend([
            swap.program.into(),
            swap.dex.into(),
            swap.pool.into(),
            swap.trader.into(),
            swap.router.into(),
        ]);
        for side in [swap.input, swap.output] {
            row.cells.extend([side.mint.into(), side.amount.into(), side.decimals.into()]);
        }
        row.cells.extend([swap.method.as_str().into(), swap.call_index.into()]);
        rows.push_row(TABLE, row)?;
    }
    Ok(())
}
