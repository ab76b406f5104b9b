//! The made-up exchange and ledger in `examples/sample`.

use std::{fs, io, path::Path};

use carbon_core::datasource::TransactionUpdate;
use serde_json::{Value, json};
use solana_pubkey::Pubkey;
use solana_transaction::InstructionError;
use solana_transaction_error::TransactionError;
use solana_transaction_status::UiTransactionEncoding;

use crate::{Invocation, block_id, block_json, key, transaction};

pub const DEX: Pubkey = Pubkey::from_str_const("Samp1eDex1111111111111111111111111111111111");

const CREATE_POOL: [u8; 8] = *b"new_pool";
const SWAP: [u8; 8] = *b"swap____";
const TRADE: [u8; 8] = *b"trade___";
const CPI_EVENT_TAG: [u8; 8] = 0x1d9a_cb51_2ea5_45e4_u64.to_le_bytes();

pub fn idl() -> Value {
    let accounts =
        json!([{ "name": "pool", "writable": true }, { "name": "trader", "signer": true }]);
    json!({
        "address": DEX.to_string(),
        "metadata": { "name": "sample_dex", "version": "0.2.0", "spec": "0.1.0" },
        "instructions": [
            { "name": "create_pool", "discriminator": CREATE_POOL, "accounts": accounts, "args": [
                { "name": "name", "type": "string" },
            ] },
            { "name": "swap", "discriminator": SWAP, "accounts": accounts, "args": [
                { "name": "amount_in", "type": "u64" },
                { "name": "min_amount_out", "type": "u64" },
                { "name": "fee_tier", "type": "u8" },
            ] },
        ],
        "events": [{ "name": "Trade", "discriminator": TRADE }],
        "types": [{ "name": "Trade", "type": { "kind": "struct", "fields": [
            { "name": "pool", "type": "pubkey" },
            { "name": "amount_in", "type": "u64" },
            { "name": "amount_out", "type": "u64" },
        ] } }],
    })
}

pub fn create_pool(name: &str) -> Invocation {
    let data = [&CREATE_POOL[..], &(name.len() as u32).to_le_bytes(), name.as_bytes()].concat();
    Invocation::new(DEX, data).accounts([key(name), key("payer")])
}

/// A swap that reports its trade twice, by log and by self-call. Early ones have no fee tier.
pub fn swap(pool: &str, amount_in: u64, fee_tier: Option<u8>) -> Invocation {
    let amounts = [amount_in.to_le_bytes(), (amount_in / 100 * 99).to_le_bytes()].concat();
    let trade = [&TRADE[..], key(pool).as_ref(), &amounts].concat();
    Invocation::new(DEX, [&SWAP[..], &amounts, fee_tier.as_slice()].concat())
        .accounts([key(pool), key("payer")])
        .emits(&trade)
        .calls(
            Invocation::new(DEX, [&CPI_EVENT_TAG[..], &trade].concat()).accounts([key("events")]),
        )
}

pub fn fail(mut update: TransactionUpdate) -> TransactionUpdate {
    update.meta.status =
        Err(TransactionError::InstructionError(0, InstructionError::Custom(6_000)));
    update
}

/// Writes the IDL and three blocks. Slot 102 was skipped.
pub fn write(folder: &Path) -> io::Result<()> {
    let router = Invocation::new(key("router"), *b"route")
        .calls(swap("SOL-USDC", 2_000_000, Some(5)))
        .calls(swap("BONK-USDC", 1_980_000, Some(30)));
    let blocks = [
        (
            100,
            99,
            vec![
                transaction(100, 0, [create_pool("SOL-USDC"), create_pool("BONK-USDC")]),
                transaction(100, 1, [swap("SOL-USDC", 1_000_000, None)]),
            ],
        ),
        (
            101,
            100,
            vec![
                transaction(101, 0, [router]),
                fail(transaction(101, 1, [swap("SOL-USDC", 9_000_000, Some(5))])),
                transaction(101, 2, [Invocation::new(key("another program"), *b"hello")]),
            ],
        ),
        (
            103,
            101,
            vec![
                transaction(
                    103,
                    0,
                    [swap("SOL-USDC", 500_000, Some(5)), swap("SOL-USDC", 500_000, Some(5))],
                ),
                transaction(103, 1, [swap("BONK-USDC", u64::MAX, Some(30))]),
            ],
        ),
    ];
    fs::create_dir_all(folder.join("blocks"))?;
    fs::write(folder.join("sample_dex.json"), format!("{:#}\n", idl()))?;
    for (slot, parent, transactions) in blocks {
        let (id, parent) = (block_id(slot, 0), block_id(parent, 0));
        let block = block_json(id, parent, &transactions, UiTransactionEncoding::Base64);
        fs::write(folder.join(format!("blocks/{slot}.json")), format!("{block}\n"))?;
    }
    Ok(())
}
