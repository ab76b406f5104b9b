//! A call with fewer accounts than its IDL lists.

use carbon_test_utils::{key, sample::DEX};
use serde_json::{Value, json};
use solana_pubkey::Pubkey;

const ANCHOR: &[u8] = b"8_bytes_";
const NATIVE: &[u8] = &[9];

/// `expected` has the key that each role got, or `-`, and then the remaining ones.
#[track_caller]
fn check(tag: &[u8], roles: &str, given: &str, expected: &str) {
    let role = |name: &str| json!({ "name": name.trim_end_matches('?'), "isOptional": name.ends_with('?') });
    let accounts = Value::from_iter(roles.split(' ').map(role));
    let run = json!({ "name": "run", "discriminant": tag, "accounts": accounts });
    let decoder = crate::decoder(&json!({ "name": "test", "instructions": [run] }));
    let address = |name| match name {
        "SYSTEM" => Pubkey::default(),
        "SELF" => DEX,
        other => key(other),
    };
    let keys = Vec::from_iter(given.split(' ').map(address));
    let decoded = decoder.instruction(&DEX, 1, tag, &keys).unwrap().unwrap();
    let name = |key: Pubkey| given.split(' ').find(|&name| address(name) == key).unwrap();
    let placed = decoded.accounts.iter().map(|key| key.map_or("-", name));
    let remaining = decoded.remaining_accounts.iter().copied().map(name);
    assert_eq!(Vec::from_iter(placed.chain(remaining)).join(" "), expected);
}

#[test]
fn an_anchor_program_grew_at_the_end() {
    check(ANCHOR, "pool user fees", "p u", "p u -");
}

#[test]
fn any_other_may_have_skipped_any_account() {
    check(NATIVE, "pool orders user", "p u", "- - - p u");
}

#[test]
fn a_well_known_address_in_its_place_confirms_those_before_it() {
    check(NATIVE, "pool systemProgram orders user", "p SYSTEM u", "p SYSTEM - - u");
}

#[test]
fn one_out_of_its_place_puts_even_anchors_in_doubt() {
    check(ANCHOR, "pool new systemProgram user", "p SYSTEM u", "- - - - p SYSTEM u");
    check(
        ANCHOR,
        "pool systemProgram new eventAuthority program",
        "p SYSTEM e SELF",
        "p SYSTEM - - - e SELF",
    );
}

#[test]
fn there_is_no_doubt_if_the_absent_ones_are_optional_or_well_known() {
    check(NATIVE, "pool user referrer?", "p u", "p u -");
    check(NATIVE, "pool user rent", "p u", "p u -");
}
