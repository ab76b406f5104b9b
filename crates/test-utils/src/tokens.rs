//! Calls that move SOL and tokens, and the balances that a node records for them.
//!
//! Accounts, owners and mints are given by the names that [`key`] takes.

use carbon_core::datasource::TransactionUpdate;
use solana_account_decoder_client_types::token::UiTokenAmount;
use solana_pubkey::Pubkey;
use solana_transaction_status::TransactionTokenBalance;

use crate::{Invocation, key};

/// The System program.
pub const SYSTEM: Pubkey = Pubkey::new_from_array([0; 32]);
/// The Token program.
pub const TOKEN: Pubkey = Pubkey::from_str_const("TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA");
/// The Token-2022 program.
pub const TOKEN_2022: Pubkey =
    Pubkey::from_str_const("TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb");
/// Every mint here has this many.
pub const DECIMALS: u8 = 6;

/// A call whose data is `tag` and then `amount`. The names in `accounts` are separated by spaces.
pub fn call(program: Pubkey, tag: &[u8], amount: u64, accounts: &str) -> Invocation {
    let data = [tag, &amount.to_le_bytes()].concat();
    Invocation::new(program, data).accounts(accounts.split(' ').map(key))
}

/// A System transfer.
pub fn send_sol(source: &str, destination: &str, lamports: u64) -> Invocation {
    call(SYSTEM, &[2, 0, 0, 0], lamports, &format!("{source} {destination}"))
}

/// A plain token transfer, which names neither its mint nor the destination's owner.
pub fn send_tokens(source: &str, destination: &str, authority: &str, amount: u64) -> Invocation {
    call(TOKEN, &[3], amount, &format!("{source} {destination} {authority}"))
}

/// Records in `update` that the token `account` of `owner` and `mint` held `before` and then `after`.
/// With `None`, it did not exist.
///
/// # Panics
///
/// If the transaction does not name `account`.
pub fn record_tokens(
    update: &mut TransactionUpdate,
    [account, owner, mint]: [&str; 3],
    before: Option<u64>,
    after: Option<u64>,
) {
    let account_index = position(update, account);
    let balance = |amount: u64| TransactionTokenBalance {
        account_index,
        mint: key(mint).to_string(),
        owner: key(owner).to_string(),
        program_id: TOKEN.to_string(),
        ui_token_amount: UiTokenAmount {
            ui_amount: None,
            decimals: DECIMALS,
            amount: amount.to_string(),
            ui_amount_string: String::new(),
        },
    };
    update.meta.pre_token_balances.get_or_insert_default().extend(before.map(balance));
    update.meta.post_token_balances.get_or_insert_default().extend(after.map(balance));
}

/// Records the lamports of `account`.
///
/// # Panics
///
/// If the transaction does not name it.
pub fn record_sol(update: &mut TransactionUpdate, account: &str, before: u64, after: u64) {
    let position = usize::from(position(update, account));
    update.meta.pre_balances[position] = before;
    update.meta.post_balances[position] = after;
}

fn position(update: &TransactionUpdate, account: &str) -> u8 {
    let keys = update.transaction.message.static_account_keys();
    let position = keys.iter().position(|it| *it == key(account));
    position.and_then(|it| it.try_into().ok()).expect("the transaction names the account")
}
