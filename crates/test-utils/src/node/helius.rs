//! Helius's paged methods, and its transaction subscription.

use carbon_core::datasource::TransactionUpdate;
use serde_json::{Value, json};
use solana_pubkey::Pubkey;
use solana_transaction_status::UiTransactionEncoding::Base64;

use super::{
    answers::{self, Answer, parsed},
    ledger::{Ledger, mentions},
};
use crate::transaction_json;

/// A page spans `limit` accounts of any owner, so it may be short or empty before the end.
pub(super) fn accounts_page(ledger: &Ledger, program: &Pubkey, options: &Value) -> Answer {
    let (page, next) = page(ledger.accounts.iter().collect(), options, "paginationKey")?;
    let selected =
        page.into_iter().filter(|(_, account)| answers::selects(program, options, account));
    let accounts: Value =
        selected.map(|(address, account)| answers::keyed(address, account)).collect();
    Ok(json!({ "accounts": accounts, "paginationKey": next }))
}

/// Of the filters, it knows `status`, and `gte` and `lte` on the slot.
pub(super) fn transactions_page(
    ledger: &Ledger,
    address: &Pubkey,
    tip: u64,
    options: &Value,
) -> Answer {
    let (slots, status) = (&options["filters"]["slot"], &options["filters"]["status"]);
    let blocks = ledger
        .served(slots["gte"].as_u64().unwrap_or(0), slots["lte"].as_u64().unwrap_or(tip).min(tip));
    let has_status = |it: &TransactionUpdate| {
        status != if it.meta.status.is_ok() { "failed" } else { "succeeded" }
    };
    let mut all: Vec<_> = blocks
        .flat_map(|it| &it.transactions)
        .filter(|it| mentions(it, address) && has_status(it))
        .collect();
    if options["sortOrder"] != "asc" {
        all.reverse();
    }
    let (page, next) = page(all, options, "paginationToken")?;
    let data: Value = page.into_iter().map(|it| transaction_json(it, Base64)).collect();
    Ok(json!({ "data": data, "paginationToken": next }))
}

fn page<T>(
    all: Vec<T>,
    options: &Value,
    cursor: &str,
) -> Result<(Vec<T>, Option<String>), (i64, String)> {
    let start: usize = options.get(cursor).map_or(Ok(0), parsed)?;
    let limit = options["limit"].as_u64().unwrap_or(1_000) as usize;
    let next = Some(start.saturating_add(limit)).filter(|&end| end < all.len());
    Ok((all.into_iter().skip(start).take(limit).collect(), next.map(|it| it.to_string())))
}

/// Of the filter, it knows `accountInclude`.
pub(super) fn transaction_notification(
    update: &TransactionUpdate,
    filter: &Value,
) -> Option<Value> {
    let addresses = filter["accountInclude"].as_array().map_or(&[][..], Vec::as_slice);
    if !addresses.is_empty() && !addresses.iter().flat_map(parsed).any(|it| mentions(update, &it)) {
        return None;
    }
    let whole = transaction_json(update, Base64);
    Some(json!({
        "transaction": { "transaction": whole["transaction"], "meta": whole["meta"], "version": whole["version"] },
        "signature": update.signature.to_string(),
        "slot": update.slot,
        "transactionIndex": update.index,
    }))
}
