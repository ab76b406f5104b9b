//! The block reader, on transactions that the Solana crates encode.

use carbon_core::{
    datasource::TransactionUpdate,
    interest::{Interest, Wanted},
};
use carbon_test_utils::{
    Invocation, block_id, block_json, key, sample, transaction, transaction_json,
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use solana_message::{VersionedMessage, v0, v1};
use solana_transaction::InstructionError;
use solana_transaction_context::transaction::TransactionReturnData;
use solana_transaction_error::TransactionError;
use solana_transaction_status::UiTransactionEncoding::{Base58, Base64, Binary, Json, JsonParsed};

use crate::{read, transactions};

fn legacy() -> TransactionUpdate {
    let mut update =
        transaction(7, 0, [sample::swap("pool", 5, None).line("Program log: \"a\"\n\\é")]);
    update.meta.return_data =
        Some(TransactionReturnData { program_id: sample::DEX, data: vec![0, 1, 255] });
    update.meta.compute_units_consumed = Some(9);
    update
}

/// A router's call of a program that only a lookup table names.
fn v0() -> TransactionUpdate {
    let mut update = transaction(
        7,
        1,
        [Invocation::new(key("router"), [1]).calls(Invocation::new(key("hidden"), []))],
    );
    let VersionedMessage::Legacy(mut old) = update.transaction.message else { unreachable!() };
    update.meta.loaded_addresses.readonly = old.account_keys.split_off(2);
    let table = v0::MessageAddressTableLookup {
        account_key: key("table"),
        writable_indexes: vec![],
        readonly_indexes: vec![3],
    };
    update.transaction.message = VersionedMessage::V0(v0::Message {
        header: old.header,
        account_keys: old.account_keys,
        recent_blockhash: old.recent_blockhash,
        instructions: old.instructions,
        address_table_lookups: vec![table],
    });
    update
}

fn v1() -> TransactionUpdate {
    let mut update = transaction(7, 2, [Invocation::new(key("big"), vec![7; 2_000])]);
    let VersionedMessage::Legacy(old) = update.transaction.message else { unreachable!() };
    update.transaction.message = VersionedMessage::V1(v1::Message {
        header: old.header,
        config: v1::TransactionConfig {
            priority_fee: Some(u64::MAX),
            heap_size: Some(65_536),
            ..Default::default()
        },
        lifetime_specifier: block_id(1, 0).hash,
        account_keys: old.account_keys,
        instructions: old.instructions,
    });
    update
}

fn vote() -> TransactionUpdate {
    let program = "Vote111111111111111111111111111111111111111".parse().unwrap();
    TransactionUpdate { is_vote: true, ..transaction(7, 3, [Invocation::new(program, [2])]) }
}

fn all_kinds() -> Vec<TransactionUpdate> {
    vec![
        legacy(),
        v0(),
        v1(),
        vote(),
        sample::fail(transaction(7, 4, [sample::swap("pool", 1, None)])),
    ]
}

fn block() -> Value {
    block_json(block_id(7, 0), block_id(6, 0), &all_kinds(), Base64)
}

#[test]
fn every_version_reads_back_equal_in_every_encoding() {
    for encoding in [Base64, Base58, Binary, Json] {
        for update in all_kinds() {
            let bare = transaction_json(&update, encoding);
            let enveloped = json!({ "jsonrpc": "2.0", "id": 1, "result": bare });
            for json in [bare.to_string(), format!("{enveloped:#}").replace('/', "\\/")] {
                assert_eq!(transactions(json, &Interest::all()), std::slice::from_ref(&update));
            }
        }
    }
}

#[track_caller]
fn check_kept(block: &Value, interest: Interest, expected: &[u64]) {
    let kept = transactions(block.to_string(), &interest);
    assert_eq!(kept.iter().map(|update| update.index.unwrap()).collect::<Vec<_>>(), expected);
    assert!(kept.iter().all(|update| update.block_hash == Some(block_id(7, 0).hash)));
}

#[test]
fn interest_skips_transactions_and_keeps_true_positions() {
    check_kept(&block(), Interest::all(), &[0, 1, 2, 3, 4]);
    check_kept(&block(), Interest::program(sample::DEX), &[0, 4]);
    check_kept(&block(), Interest::program(key("hidden")), &[1]);
    check_kept(
        &block(),
        Interest::all().with_failed(Wanted::No).with_votes(Wanted::No),
        &[0, 1, 2],
    );
    check_kept(&block(), Interest::all().with_slots(8..=9), &[]);
}

#[test]
fn unresolved_lookups_are_no_reason_to_skip() {
    let mut block = block();
    block["transactions"][1]["meta"]["loadedAddresses"] = Value::Null;
    check_kept(&block, Interest::program(key("hidden")), &[1]);
}

#[test]
fn what_newer_and_older_nodes_send_is_tolerated() {
    let status = |err: Value| {
        let mut json = transaction_json(&legacy(), Base64);
        json["meta"]["err"] = err;
        json["meta"]["novelty"] = json!({ "a": [1] });
        json["meta"]["rewards"] =
            json!([{ "pubkey": "p", "lamports": -1, "postBalance": 0, "rewardType": "Novel" }]);
        transactions(json.to_string(), &Interest::all()).remove(0).meta.status.unwrap_err()
    };
    let at_two = |error| TransactionError::InstructionError(2, error);
    assert_eq!(status(json!("AccountInUse")), TransactionError::AccountInUse);
    assert_eq!(
        status(json!({ "InstructionError": [2, { "BorshIoError": "x" }] })),
        at_two(InstructionError::BorshIoError)
    );
    assert_eq!(
        status(json!({ "InstructionError": [2, "Novel"] })),
        at_two(InstructionError::GenericError)
    );
    assert_eq!(status(json!({ "Novel": 1 })), TransactionError::SanitizeFailure);

    let mut json = transaction_json(&legacy(), Base64);
    json["meta"]["logMessages"] = Value::Null;
    assert_eq!(transactions(json.to_string(), &Interest::all())[0].meta.log_messages, None);
    json["meta"] = Value::Null;
    assert_eq!(
        transactions(json.to_string(), &Interest::all())[0].transaction,
        legacy().transaction
    );
}

#[track_caller]
fn check_refused(json: impl ToString, expected: &str) {
    let error = read(json.to_string(), &Interest::all()).unwrap_err();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn what_is_not_a_whole_result_is_refused_by_name() {
    check_refused(transaction_json(&legacy(), JsonParsed), "jsonParsed");
    check_refused(json!({ "result": null }), "null");
    check_refused(
        json!({ "error": { "code": -32009, "message": "Slot 7 was skipped" } }),
        "Slot 7 was skipped",
    );
    check_refused(json!([block()]), "JSON Lines");
    check_refused(
        json!({ "blockhash": key("h").to_string(), "signatures": [] }),
        "transactionDetails",
    );
    check_refused(json!({ "name": "an idl" }), "not a getBlock");
    check_refused(&block().to_string()[..900], "line 1, column 900: the JSON is cut short");
    let mut accounts_only = block();
    accounts_only["transactions"][0]["transaction"] =
        json!({ "signatures": [], "accountKeys": [{ "pubkey": "x" }] });
    check_refused(accounts_only, "transactionDetails");
}

#[test]
fn a_fault_deep_in_a_block_names_its_line() {
    let mut block = block();
    block["transactions"][1]["meta"]["innerInstructions"][0]["instructions"][0]["data"] =
        "0OIl".into();
    let text = format!("{block:#}");
    let line = text.lines().position(|line| line.contains("0OIl")).unwrap() + 1;
    check_refused(text, &format!("line {line}, "));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_block_is_read_or_refused_with_a_place(at: prop::sample::Index, byte in 0x20..0x7f_u8) {
        let mut json = block().to_string().into_bytes();
        *at.get_mut(&mut json) = byte;
        match read(json, &Interest::all()) {
            Ok(updates) => prop_assert_eq!(updates.len(), 6),
            Err(error) => prop_assert!(error.starts_with("line 1, column ")),
        }
    }
}
