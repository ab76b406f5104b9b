//! Legacy Anchor, Shank and Codama.

use carbon_test_utils::{key, sample::DEX};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{decoder, loading::check_refused, program, read, structure};

fn hash(preimage: &str) -> Vec<u8> {
    Sha256::digest(preimage)[..8].to_vec()
}

fn legacy(name: &str, ty: Value) -> Value {
    json!({ "name": "old", "instructions": [{ "name": name, "accounts": [], "args": [{ "name": "x", "type": ty }] }] })
}

#[test]
fn a_legacy_name_matches_every_function_that_it_may_stand_for() {
    for (name, function) in [
        ("claimFee2", "claim_fee_2"),
        ("claimFee2", "claim_fee2"),
        ("setAB", "set_a_b"),
        ("swapV2", "swap_v2"),
    ] {
        let data = [hash(&format!("global:{function}")), vec![7]].concat();
        assert_eq!(read(&legacy(name, json!("u8")), &data), json!({ "x": 7 }), "{function}");
    }
}

#[test]
fn legacy_types_may_be_rust_source() {
    let idl = legacy("run", json!({ "defined": "SmallVec<u8,(u8,Option<[u8;2]>)>" }));
    assert_eq!(
        read(&idl, &[hash("global:run"), vec![1, 5, 1, 6, 7]].concat()),
        json!({ "x": [[5, [6, 7]]] })
    );
}

#[test]
fn an_undefined_type_leaves_out_an_account() {
    let mut idl = legacy("run", json!("u8"));
    let holding = |name, ty| structure(name, json!([{ "name": "x", "type": ty }]));
    idl["accounts"] =
        json!([holding("Broken", json!({ "defined": "Gone" })), holding("Vault", json!("u8"))]);
    assert!(program(&idl).left_out[0].starts_with(r#""Broken" is left out, at $.accounts[0]"#));
    let vault = decoder(&idl).account(&DEX, 1, &[hash("account:Vault"), vec![9]].concat());
    assert_eq!(json!(vault.unwrap().unwrap().data()), json!({ "x": 9 }));
}

#[test]
fn shank_has_numeric_tags_shifting_accounts_and_no_account_hashes() {
    let record = |name, ty| structure(name, json!([{ "name": "first", "type": ty }]));
    let idl = json!({
        "name": "s", "metadata": { "origin": "shank" },
        "instructions": [{
            "name": "Run", "discriminant": { "type": "u8", "value": 4 }, "legacyOptionalAccountsStrategy": true,
            "accounts": [{ "name": "maybe", "isOptional": true }, { "name": "owner" }],
            "args": [{ "name": "x", "type": { "hashMap": ["u8", { "fixedSizeOption": { "inner": "u8" } }] } }],
        }],
        "accounts": [record("Asset", json!({ "defined": "Key" })), record("A", json!("u16")), record("B", json!("i16")), record("C", json!("u32"))],
        "types": [{ "name": "Key", "type": { "kind": "enum", "variants": [{ "name": "None" }, { "name": "AssetV1" }] } }],
    });
    let data = [4, 2, 0, 0, 0, 1, 255, 2, 3];
    assert_eq!(read(&idl, &data), json!({ "x": [[1, null], [2, 3]] }));
    let decoder = decoder(&idl);
    assert_eq!(
        decoder.instruction(&DEX, 1, &data, &[key("o")]).unwrap().unwrap().accounts,
        [None, Some(key("o"))]
    );

    let name = |data: &[u8]| {
        decoder.account(&DEX, 1, data).unwrap().ok().map(|it| it.layout.name.to_string())
    };
    assert_eq!(
        [name(&[1, 0, 0]), name(&[9; 4]), name(&[9; 2])],
        [Some("Asset".into()), Some("C".into()), None]
    );
}

fn number(format: &str) -> Value {
    json!({ "kind": "numberTypeNode", "format": format, "endian": "le" })
}

fn codama(ty: &Value) -> Value {
    let tag = json!({ "name": "tag", "type": number("u16"), "defaultValue": { "kind": "numberValueNode", "number": 1 } });
    let discriminators = json!([{ "kind": "fieldDiscriminatorNode", "name": "tag", "offset": 0 }]);
    let run = json!({ "name": "run", "arguments": [tag, { "name": "x", "type": ty }], "discriminators": discriminators });
    json!({ "kind": "rootNode", "program": { "name": "c", "publicKey": "", "instructions": [run] } })
}

#[test]
fn codama_spells_out_each_encoding() {
    let (byte, text) = (number("u8"), json!({ "kind": "stringTypeNode", "encoding": "utf8" }));
    let seven = json!([{ "type": byte, "value": { "kind": "numberValueNode", "number": 7 } }]);
    let windowed = json!({ "kind": "sizePrefixTypeNode", "prefix": byte, "type": { "kind": "structTypeNode", "fields": [{ "name": "n", "type": byte }] } });
    for (ty, body, expected) in [
        (
            json!({ "kind": "numberTypeNode", "format": "i16", "endian": "be" }),
            &[0xff, 0xfe][..],
            json!(-2),
        ),
        (number("shortU16"), &[0x80, 0x01], json!(128)),
        (json!({ "kind": "fixedSizeTypeNode", "size": 3, "type": text }), b"a\0\0", json!("a")),
        (
            json!({ "kind": "sizePrefixTypeNode", "prefix": number("u64"), "type": text }),
            b"\x01\0\0\0\0\0\0\0a",
            json!("a"),
        ),
        (
            json!({ "kind": "optionTypeNode", "item": byte, "prefix": number("u16"), "fixed": true }),
            &[0, 0, 9],
            Value::Null,
        ),
        (json!({ "kind": "zeroableOptionTypeNode", "item": number("u16") }), &[0, 1], json!(256)),
        (json!({ "kind": "remainderOptionTypeNode", "item": byte }), &[], Value::Null),
        (
            json!({ "kind": "arrayTypeNode", "item": byte, "count": { "kind": "remainderCountNode" } }),
            &[1, 2],
            json!([1, 2]),
        ),
        (
            json!({ "kind": "hiddenPrefixTypeNode", "prefix": seven, "type": byte }),
            &[7, 8],
            json!(8),
        ),
        (
            json!({ "kind": "preOffsetTypeNode", "offset": 1, "strategy": "padded", "type": byte }),
            &[9, 8],
            json!(8),
        ),
        (
            json!({ "kind": "enumTypeNode", "size": number("u16"), "variants": [{ "name": "v", "discriminator": 5, "struct": windowed }] }),
            &[5, 0, 2, 8, 0],
            json!({ "v": { "n": 8 } }),
        ),
    ] {
        assert_eq!(read(&codama(&ty), &[&[1, 0], body].concat()), json!({ "x": expected }), "{ty}");
    }
    check_refused(
        codama(&json!({ "kind": "novelTypeNode" })),
        "at $.program.instructions[0].arguments[1].type: unsupported",
    );
}
