//! Tests of transfers, swaps and balances as plain types.

mod real;
mod swaps;
mod transfers;

use carbon_core::{datasource::TransactionUpdate, transaction::TransactionMetadata};
use carbon_test_utils::{Invocation, key, tokens, transaction};
use solana_pubkey::Pubkey;

/// Every name that these tests give to an address.
const NAMES: &str = "payer al bo cy a b c d e f temp usd gem ore pool pool2 dex router fees";

/// `balances` are separated by commas. Each is `ACCOUNT OWNER MINT BEFORE AFTER` with `-` for an
/// account that does not exist, or `ACCOUNT BEFORE AFTER` for lamports.
fn run(calls: impl IntoIterator<Item = Invocation>, balances: &str) -> TransactionUpdate {
    let mut update = transaction(1, 0, calls);
    for balance in balances.split_terminator(',') {
        match Vec::from_iter(balance.split_whitespace())[..] {
            [account, owner, mint, before, after] => {
                let names = [account, owner, mint];
                tokens::record_tokens(&mut update, names, before.parse().ok(), after.parse().ok());
            }
            [account, before, after] => {
                tokens::record_sol(
                    &mut update,
                    account,
                    before.parse().unwrap(),
                    after.parse().unwrap(),
                );
            }
            _ => panic!("{balance}"),
        }
    }
    update
}

fn metadata(update: TransactionUpdate) -> TransactionMetadata {
    update.try_into().unwrap()
}

fn name(address: impl Into<Option<Pubkey>>) -> String {
    let Some(address) = address.into() else { return "-".into() };
    let known = NAMES.split(' ').find(|name| key(name) == address);
    known.map_or_else(|| address.to_string()[..4].to_owned(), Into::into)
}
