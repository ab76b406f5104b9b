//! How bytes and accounts fit a layout, and which version reads them.

use carbon_idl::{Decoder, Strictness};
use carbon_test_utils::{key, sample::DEX};
use serde_json::{Value, json};
use solana_pubkey::Pubkey;

use crate::{decoder, idl, program};

fn swap_idl() -> Value {
    let args = json!([{ "name": "amount", "type": "u16" }, { "name": "limit", "type": { "array": ["u8", 2] } }]);
    let accounts = json!([
        { "name": "pool", "accounts": [{ "name": "vault" }] },
        { "name": "referrer", "optional": true },
        { "name": "user" },
    ]);
    idl(args, accounts, json!([]))
}

fn outcome(decoder: &Decoder, slot: u64, data: &[u8], accounts: &[Pubkey]) -> String {
    match decoder.instruction(&DEX, slot, data, accounts).unwrap() {
        Ok(decoded) => {
            let missing: Vec<_> = decoded.missing().collect();
            format!(
                "{} {} {missing:?} +{}",
                decoded.fit().as_str(),
                json!(decoded.data()),
                decoded.trailing
            )
        }
        Err(undecoded) => undecoded.to_string(),
    }
}

#[track_caller]
fn check(data: &[u8], accounts: usize, lenient: &str, strict: Option<&str>) {
    let (decoder, accounts) = (decoder(&swap_idl()), vec![key("a"); accounts]);
    assert_eq!(outcome(&decoder, 1, data, &accounts), lenient);
    let strictly = outcome(&decoder.with_strictness(Strictness::Strict), 1, data, &accounts);
    assert_eq!(strictly, strict.unwrap_or(lenient));
}

#[test]
fn each_fit_says_what_it_is() {
    let (short_data, few_accounts) =
        (Some(r#"short_data for "run""#), Some(r#"few_accounts for "run""#));
    check(&[1, 5, 0, 6, 7], 3, r#"exact {"amount":5,"limit":[6,7]} [] +0"#, None);
    check(&[1, 5, 0, 6, 7, 0, 0], 4, r#"long {"amount":5,"limit":[6,7]} [] +2"#, None);
    check(&[1, 5, 0], 3, r#"short {"amount":5,"limit":null} ["limit"] +0"#, short_data);
    check(&[1, 5, 0], 2, r#"short {"amount":5,"limit":null} ["limit", "user"] +0"#, short_data);
    check(
        &[1, 5, 0, 6, 7, 0],
        1,
        r#"short {"amount":5,"limit":[6,7]} ["referrer", "user"] +1"#,
        few_accounts,
    );
    check(&[1, 5, 0, 6], 3, r#"short_data for "run""#, None);
    check(&[2, 5, 0], 3, "unknown_discriminator", None);
    check(&[], 3, "unknown_discriminator", None);
}

#[test]
fn accounts_keep_their_positions() {
    let accounts = [key("vault"), DEX, key("user"), key("extra")];
    let decoded =
        decoder(&swap_idl()).instruction(&DEX, 1, &[1, 5, 0, 6, 7], &accounts).unwrap().unwrap();
    assert_eq!(decoded.accounts, [Some(key("vault")), None, Some(key("user"))]);
    assert_eq!(decoded.account("pool_vault"), Some(key("vault")));
    assert_eq!(decoded.remaining_accounts, [key("extra")]);
}

fn version(args: &[&str], accounts: Value) -> carbon_idl::model::Program {
    let args = args.iter().map(|name| json!({ "name": name, "type": "u8" })).collect();
    program(&idl(args, accounts, json!([])))
}

#[test]
fn a_slot_range_picks_the_version() {
    let decoder = Decoder::new()
        .with_program_from(DEX, version(&["new"], json!([])), 501)
        .with_program_from(DEX, version(&["old"], json!([])), 100);
    assert_eq!(outcome(&decoder, 99, &[1, 5], &[]), "unknown_discriminator");
    assert_eq!(outcome(&decoder, 500, &[1, 5], &[]), r#"exact {"old":5} [] +0"#);
    assert_eq!(outcome(&decoder, 501, &[1, 5], &[]), r#"exact {"new":5} [] +0"#);
}

#[test]
fn without_ranges_the_exact_fit_wins_then_fixed_addresses_then_the_newest() {
    let fixed = |name| json!([{ "name": "program", "address": key(name).to_string() }]);
    let decoder = Decoder::new()
        .with_program(DEX, version(&["first"], fixed("a")))
        .with_program(DEX, version(&["second"], fixed("b")))
        .with_program(DEX, version(&["third", "more"], fixed("b")));
    assert_eq!(outcome(&decoder, 1, &[1, 5], &[key("a")]), r#"exact {"first":5} [] +0"#);
    assert_eq!(outcome(&decoder, 1, &[1, 5], &[key("c")]), r#"exact {"second":5} [] +0"#);
    assert_eq!(
        outcome(&decoder, 1, &[1, 5, 6, 7], &[key("b")]),
        r#"long {"more":6,"third":5} [] +1"#
    );
}

#[test]
fn one_account_type_decodes_in_two_sizes() {
    let mut idl = swap_idl();
    idl["accounts"] = json!([{ "name": "Curve", "discriminator": [9] }]);
    idl["types"] = json!([crate::structure(
        "Curve",
        json!([{ "name": "a", "type": "u8" }, { "name": "b", "type": "u8" }])
    )]);
    let read = |data: &[u8]| json!(decoder(&idl).account(&DEX, 1, data).unwrap().unwrap().data());
    assert_eq!(
        [read(&[9, 1]), read(&[9, 1, 2])],
        [json!({ "a": 1, "b": null }), json!({ "a": 1, "b": 2 })]
    );
    assert!(decoder(&idl).account(&key("other"), 1, &[9, 1]).is_none());
}
