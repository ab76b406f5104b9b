//! `solana_balances`.

use carbon_table::{
    Amount, Cell, Column,
    ColumnType::{self, Decimal, Integer, Text},
    DatasetError, PreparedBlock, PreparedTransaction, Rows, TableSchema,
};

use super::kept::{self, Name, TABLE};
use crate::balances::{BalanceChange, TokenBalances};

const VERSION: &str = "1";
const WALLET_COLUMNS: &[&str] = &["owner", "account"];
const KEY_LENGTH: usize = 4;
const COLUMNS: [(&str, ColumnType); 11] = [
    ("slot", Integer),
    ("signature", Text),
    ("account", Text),
    // The mint, or `SOL`: no part of a key may be null.
    ("asset", Text),
    ("tx_index", Integer),
    ("block_time", Integer),
    ("owner", Text),
    ("mint", Text),
    ("decimals", Integer),
    ("pre", Decimal(20)),
    ("post", Decimal(20)),
];

kept::dataset! {
    /// A row for each [`BalanceChange`], failed transactions' too.
    Balances
}

fn table() -> TableSchema {
    let name = "solana_balances";
    let mut table = TableSchema::of_columns(name, name, Column::all_built_in(&COLUMNS), KEY_LENGTH);
    table.amounts = ["pre", "post"].map(|column| Amount { column, decimals: "decimals" }).into();
    table
}

fn extract(
    block: &PreparedBlock,
    transaction: &PreparedTransaction,
    rows: &mut Rows,
) -> Result<(), DatasetError> {
    let metadata = transaction.metadata;
    let tokens = TokenBalances::shared(transaction);
    if !BalanceChange::are_all_known(metadata, &tokens) {
        Name::Balances.list_as_incomplete(block, transaction, rows)?;
    }
    let signature = Cell::text(metadata.signature);
    for change in BalanceChange::with_tokens(metadata, &tokens) {
        let wallets = [Some(change.account), change.owner, change.earlier_owner];
        if !block.keeps(transaction, wallets.into_iter().flatten(), change.mint) {
            continue;
        }
        let cells = [
            signature.clone(),
            change.account.into(),
            change.mint.map_or("SOL".into(), Cell::from),
            metadata.index.into(),
            metadata.block_time.into(),
            change.owner.into(),
            change.mint.into(),
            change.decimals.into(),
            change.pre.into(),
            change.post.into(),
        ];
        rows.push(TABLE, cells)?;
    }
    Ok(())
}
