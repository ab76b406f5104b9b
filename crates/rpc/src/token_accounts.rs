//! Finding wallets' token accounts, whose transfers do not name the wallets.

use std::collections::BTreeSet;

use carbon_core::{addresses::Addresses, datasource::TransactionUpdate};
use serde::Deserialize;
use serde_json::json;
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;

use crate::{Rpc, RpcError, reader::text::Parsed};

const TOKEN_PROGRAMS: [&str; 2] =
    ["TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA", "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb"];

#[derive(Deserialize)]
struct Listing {
    value: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    pubkey: Parsed<Pubkey>,
}

/// Those that `wallet` has now, from a node that has reached `least_slot`.
pub(crate) async fn open_now(
    rpc: &Rpc,
    wallet: Pubkey,
    least_slot: u64,
) -> Result<Vec<Pubkey>, RpcError> {
    let options = json!({
        "commitment": CommitmentConfig::finalized().commitment,
        "encoding": "base64",
        "dataSlice": { "offset": 0, "length": 0 },
        "minContextSlot": least_slot,
    });
    let mut accounts = Vec::new();
    for program in TOKEN_PROGRAMS {
        let params = json!([wallet.to_string(), { "programId": program }, options]);
        let listing: Listing = rpc.call("getTokenAccountsByOwner", params).await?;
        accounts.extend(listing.value.into_iter().map(|entry| entry.pubkey.0));
    }
    Ok(accounts)
}

/// Those that `transaction` gives a balance of, before or after, with one of `wallets` as the owner.
pub(crate) fn named_by(transaction: &TransactionUpdate, wallets: &Addresses) -> BTreeSet<Pubkey> {
    let meta = &transaction.meta;
    let loaded = &meta.loaded_addresses;
    let static_keys = transaction.transaction.message.static_account_keys();
    let keys = static_keys.iter().chain(&loaded.writable).chain(&loaded.readonly);

    let mut accounts = BTreeSet::new();
    for balance in meta.pre_token_balances.iter().chain(&meta.post_token_balances).flatten() {
        if balance.owner.parse().is_ok_and(|owner| wallets.contains(&owner)) {
            accounts.extend(keys.clone().nth(balance.account_index.into()));
        }
    }
    accounts
}
