//! The answers to JSON-RPC calls, with a real node's clamping and error codes.

use carbon_core::datasource::TransactionUpdate;
use serde_json::{Value, json};
use solana_pubkey::Pubkey;
use solana_signature::Signature;
use solana_transaction::versioned::TransactionVersion;
use solana_transaction_status::UiTransactionEncoding::Base64;

use super::{
    Quirk, State,
    answers::{Answer, account_json, invalid, keyed, parsed, selects},
    helius,
    ledger::mentions,
};
use crate::{block_json, transaction_json};

pub(super) fn answer(state: &mut State, method: &str, params: &Value) -> Answer {
    if method == "getBlock" && params[0] == state.ledger.tip("finalized") && state.index_is_late() {
        state.index_waits += 1;
        return Err((-32014, "the block's statuses are not written yet".into()));
    }
    let mut result = result(state, method, params)?;
    state.quirks.distort(method, params, &mut result);
    Ok(result)
}

impl State {
    fn index_is_late(&self) -> bool {
        self.quirks.has(Quirk::LateAddressIndex) && self.index_waits < 2
    }

    /// The last slot that the index of addresses has, when the tip is `tip`.
    fn indexed_up_to(&self, tip: u64) -> u64 {
        tip.saturating_sub(self.index_is_late().into())
    }
}

fn result(state: &State, method: &str, params: &Value) -> Answer {
    let State { ledger, quirks, .. } = state;
    let options = params.as_array().and_then(|all| all.iter().rfind(|it| it.is_object()));
    let options = options.unwrap_or(&Value::Null);
    let tip = ledger.tip(options["commitment"].as_str().unwrap_or("finalized"));
    if options["minContextSlot"].as_u64() > Some(tip) {
        return Err((-32016, "the node has not reached minContextSlot".into()));
    }
    let slot = |at: usize| params[at].as_u64().ok_or_else(invalid);
    let in_context = |value: Value| json!({ "context": { "slot": tip }, "value": value });
    match method {
        "getSlot" => Ok(tip.into()),
        "getGenesisHash" => Ok(crate::key(&state.chain_name).to_string().into()),
        "getFirstAvailableBlock" => Ok(ledger.first_kept.into()),
        "minimumLedgerSlot" if quirks.has(Quirk::Archive) => Ok(tip.into()),
        "minimumLedgerSlot" => Ok(ledger.first_kept.into()),
        "getVersion" => Ok(json!({ "solana-core": "4.0.0" })),
        "getBlocks" => {
            let last = slot(1).map_or(tip, |last| last.min(tip));
            Ok(ledger.served(slot(0)?, last).map(|block| block.id.slot).collect())
        }
        "getBlock" => block(state, slot(0)?, tip, options),
        "getTransaction" => {
            let signature: Signature = parsed(&params[0])?;
            let mut all = ledger.served(0, tip).flat_map(|block| &block.transactions);
            let Some(update) = all.find(|it| it.signature == signature) else {
                return Ok(Value::Null);
            };
            check_version(update, options)?;
            Ok(transaction_json(update, Base64))
        }
        "getSignaturesForAddress" => signatures(state, &parsed(&params[0])?, tip, options),
        "getAccountInfo" => {
            let account = ledger.accounts.get(&parsed(&params[0])?);
            Ok(in_context(account.map_or(Value::Null, |it| account_json(it))))
        }
        "getMultipleAccounts" => {
            let addresses =
                params[0].as_array().filter(|all| all.len() <= 100).ok_or_else(invalid)?;
            let account = |address| {
                Ok(ledger
                    .accounts
                    .get(&parsed(address)?)
                    .map_or(Value::Null, |it| account_json(it)))
            };
            addresses.iter().map(account).collect::<Answer>().map(in_context)
        }
        "getProgramAccounts" if quirks.has(Quirk::TooManyAccounts) => {
            Err((-32600, "too many accounts; use getProgramAccountsV2".into()))
        }
        "getProgramAccounts" => {
            let program = parsed(&params[0])?;
            let accounts = ledger.accounts.iter().filter(|it| selects(&program, options, it.1));
            let accounts = accounts.map(|(address, account)| keyed(address, account)).collect();
            Ok(if options["withContext"] == true { in_context(accounts) } else { accounts })
        }
        "getTokenAccountsByOwner" => {
            let wallet: Pubkey = parsed(&params[0])?;
            let program: Pubkey = parsed(&params[1]["programId"])?;
            let accounts = ledger.accounts.iter().filter(|(_, account)| {
                account.owner == program && account.data.get(32..64) == Some(wallet.as_ref())
            });
            Ok(in_context(accounts.map(|(address, account)| keyed(address, account)).collect()))
        }
        "getProgramAccountsV2" => {
            helius::accounts_page(ledger, &parsed(&params[0])?, options).map(in_context)
        }
        "getTransactionsForAddress" => helius::transactions_page(
            ledger,
            &parsed(&params[0])?,
            state.indexed_up_to(tip),
            options,
        ),
        _ => Err((-32601, "no such method".into())),
    }
}

fn block(State { ledger, quirks, .. }: &State, slot: u64, tip: u64, options: &Value) -> Answer {
    let lags = quirks.has(Quirk::LostBlocksWhenConfirmed) && options["commitment"] == "confirmed";
    let lost = ledger.abandoned.get(&slot).filter(|_| lags);
    match lost.or(ledger.served(slot, slot.min(tip)).next()) {
        Some(block) if options["transactionDetails"] == "none" => {
            let mut header = block_json(block.id, block.parent, &[], Base64);
            header.as_object_mut().and_then(|header| header.remove("transactions"));
            Ok(header)
        }
        Some(block) => {
            block.transactions.iter().try_for_each(|update| check_version(update, options))?;
            Ok(block_json(block.id, block.parent, &block.transactions, Base64))
        }
        None if slot > tip => Err((-32004, format!("block {slot} is not available yet"))),
        None if slot < ledger.first_kept => Err((
            -32001,
            format!("block {slot} was pruned; the first kept is {}", ledger.first_kept),
        )),
        None => Err((-32007, format!("slot {slot} was skipped, or is missing"))),
    }
}

fn signatures(state: &State, address: &Pubkey, tip: u64, options: &Value) -> Answer {
    let is_unindexed = state.quirks.has(Quirk::Archive) && *address == Pubkey::default();
    let first = if is_unindexed { tip } else { 0 };
    let newest_first = || {
        state
            .ledger
            .served(first, state.indexed_up_to(tip))
            .rev()
            .flat_map(|block| block.transactions.iter().rev())
    };
    let position = |bound: &str| {
        let Some(text) = options.get(bound).filter(|it| !it.is_null()) else { return Ok(None) };
        let signature: Signature = parsed(text)?;
        let found = newest_first().position(|update| update.signature == signature);
        found.map(Some).ok_or_else(|| (-32020, format!("`{bound}` was not found")))
    };
    let before = position("before")?;
    let until =
        position("until")?.map(|at| at + usize::from(state.quirks.has(Quirk::InclusiveUntil)));
    let between =
        newest_first().take(until.unwrap_or(usize::MAX)).skip(before.map_or(0, |at| at + 1));
    let entry = |update: &TransactionUpdate| {
        json!({
            "signature": update.signature.to_string(),
            "slot": update.slot,
            "err": update.meta.status.as_ref().err(),
            "blockTime": update.block_time,
            "transactionIndex": update.index,
        })
    };
    let limit = options["limit"].as_u64().unwrap_or(1_000);
    if !(1..=1_000).contains(&limit) {
        return Err(invalid());
    }
    Ok(between.filter(|update| mentions(update, address)).take(limit as usize).map(entry).collect())
}

fn check_version(update: &TransactionUpdate, options: &Value) -> Result<(), (i64, String)> {
    match update.transaction.version() {
        TransactionVersion::Number(version)
            if options["maxSupportedTransactionVersion"].as_u64() < Some(version.into()) =>
        {
            Err((-32015, format!("the client did not ask for version {version}")))
        }
        _ => Ok(()),
    }
}
