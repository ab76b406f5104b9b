//! The fixture readers.

use std::{fs, path::PathBuf};

use carbon_test_utils::{key, read_account, read_instruction, read_transaction_meta};
use serde_json::{Value, json};
use solana_instruction::{AccountMeta, Instruction};

fn file(name: &str, contents: &Value) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&path, contents.to_string()).unwrap();
    path
}

#[test]
fn each_kind_of_fixture_is_read_and_a_wrong_one_is_named() {
    let (program, pool) = (key("program"), key("pool"));
    let accounts = json!([{ "pubkey": pool.to_string(), "is_signer": false, "is_writable": true }]);
    let call = json!({ "program_id": program.to_string(), "accounts": accounts, "data": "01ff" });
    let expected =
        Instruction::new_with_bytes(program, &[1, 255], vec![AccountMeta::new(pool, false)]);
    assert_eq!(read_instruction(file("call.json", &call)).unwrap(), expected);

    let dump = json!({ "data": "Af8=", "executable": false, "lamports": 5, "owner": program.to_string(), "rent_epoch": u64::MAX });
    let account = read_account(file("account.json", &dump)).unwrap();
    assert_eq!((account.data, account.owner, account.lamports), (vec![1, 255], program, 5));

    let meta = json!({ "err": null, "status": { "Ok": null }, "fee": 7, "preBalances": [], "postBalances": [] });
    assert_eq!(read_transaction_meta(file("meta.json", &meta)).unwrap().fee, 7);
    let error = format!("{:#}", read_account(file("wrong.json", &meta)).unwrap_err());
    assert!(error.contains("wrong.json") && error.contains("missing field"), "{error}");
}
