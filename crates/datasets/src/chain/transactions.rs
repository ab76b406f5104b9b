//! `solana_transactions`.

use carbon_core::{logs::PRECOMPILES, transaction::TransactionMetadata};
use carbon_table::{
    Cell, Column,
    ColumnType::{self, Bool, Decimal, Integer, Json, Text},
    DatasetError, PreparedBlock, PreparedTransaction, Rows, TableSchema,
};
use solana_transaction::VersionedMessage;

use super::kept::{self, Name, TABLE};

const VERSION: &str = "1";
const WALLET_COLUMNS: &[&str] = &["fee_payer"];
const COLUMNS: [(&str, ColumnType); 12] = [
    ("slot", Integer),
    ("signature", Text),
    ("tx_index", Integer),
    ("block_time", Integer),
    ("fee_payer", Text),
    ("signers", Json),
    ("failed", Bool),
    ("error", Json),
    ("fee", Decimal(20)),
    ("priority_fee", Decimal(20)),
    ("compute_units", Decimal(20)),
    ("version", Text),
];
const LAMPORTS_FOR_A_SIGNATURE: u64 = 5_000;

kept::dataset! {
    /// A row for each transaction but votes, failed ones too.
    Transactions
}

fn table() -> TableSchema {
    let name = "solana_transactions";
    TableSchema::of_columns(name, name, Column::all_built_in(&COLUMNS), 2)
}

fn extract(
    block: &PreparedBlock,
    transaction: &PreparedTransaction,
    rows: &mut Rows,
) -> Result<(), DatasetError> {
    let metadata = transaction.metadata;
    if !block.keeps(transaction, metadata.addresses(), metadata.addresses()) {
        return Ok(());
    }
    // Nodes keep no meta for the earliest transactions.
    let meta = Some(&metadata.meta).filter(|meta| !meta.pre_balances.is_empty());
    if meta.is_none() {
        Name::Transactions.list_as_incomplete(block, transaction, rows)?;
    }
    let error = metadata.meta.status.as_ref().err().map(serde_json::to_string).transpose()?;
    let signer_count = metadata.message.header().num_required_signatures.into();
    let signers =
        Vec::from_iter(metadata.account_keys().take(signer_count).map(|it| it.to_string()));
    let cells = [
        Cell::text(metadata.signature),
        metadata.index.into(),
        metadata.block_time.into(),
        metadata.fee_payer.into(),
        serde_json::to_string(&signers)?.into(),
        meta.map(|meta| meta.status.is_err()).into(),
        error.into(),
        meta.map(|meta| meta.fee).into(),
        meta.map(|meta| meta.fee.saturating_sub(base_fee(metadata))).into(),
        metadata.meta.compute_units_consumed.into(),
        version(&metadata.message).into(),
    ];
    rows.push(TABLE, cells)
}

/// Precompiles' signatures cost as much as the transaction's own.
fn base_fee(transaction: &TransactionMetadata) -> u64 {
    let mut signatures = u64::from(transaction.message.header().num_required_signatures);
    for instruction in transaction.message.instructions() {
        let program = transaction.account_key(instruction.program_id_index);
        if program.is_some_and(|program| PRECOMPILES.contains(program)) {
            signatures += instruction.data.first().copied().map_or(0, u64::from);
        }
    }
    signatures * LAMPORTS_FOR_A_SIGNATURE
}

fn version(message: &VersionedMessage) -> &'static str {
    match message {
        VersionedMessage::Legacy(_) => "legacy",
        VersionedMessage::V0(_) => "0",
        VersionedMessage::V1(_) => "1",
    }
}
