//! Updates written as a node writes them, by the Solana crates' own encoder.

use carbon_core::{block::BlockId, datasource::TransactionUpdate};
use serde_json::{Value, json};
use solana_transaction_status::{UiTransactionEncoding, VersionedTransactionWithStatusMeta};

/// The `getTransaction` result of `update`.
pub fn transaction_json(update: &TransactionUpdate, encoding: UiTransactionEncoding) -> Value {
    let mut result = entry(update, encoding);
    result["slot"] = update.slot.into();
    result["blockTime"] = update.block_time.into();
    result["transactionIndex"] = update.index.into();
    result
}

/// The `getBlock` result of the block `id`. Its time is its slot after a fixed moment.
pub fn block_json(
    id: BlockId,
    parent: BlockId,
    transactions: &[TransactionUpdate],
    encoding: UiTransactionEncoding,
) -> Value {
    json!({
        "blockHeight": id.slot,
        "blockTime": block_time(id.slot),
        "blockhash": id.hash.to_string(),
        "parentSlot": parent.slot,
        "previousBlockhash": parent.hash.to_string(),
        "transactions": transactions.iter().map(|update| entry(update, encoding)).collect::<Value>(),
    })
}

pub(crate) fn block_time(slot: u64) -> i64 {
    1_750_000_000_i64.saturating_add_unsigned(slot)
}

fn entry(update: &TransactionUpdate, encoding: UiTransactionEncoding) -> Value {
    let (transaction, meta) = (update.transaction.clone(), update.meta.clone());
    let encoded =
        VersionedTransactionWithStatusMeta { transaction, meta }.encode(encoding, Some(1), true);
    json!(encoded.expect("no transaction is newer than version 1"))
}
