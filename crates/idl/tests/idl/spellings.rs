//! The rarer ways in which IDLs spell a tag, a type or an optional account, and what a broken layout
//! costs.

use carbon_core::{record::RecordDecoder, transaction::TransactionMetadata};
use carbon_idl::{Content, Origin, Overrides};
use carbon_test_utils::{Invocation, key, sample::DEX, transaction};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{decoder, defined, program, read, structure};

fn shank(instruction: Value) -> Value {
    json!({ "name": "test", "metadata": { "origin": "shank" }, "instructions": [instruction] })
}

fn codama(program: Value) -> Value {
    let mut root = json!({ "kind": "rootNode", "program": program });
    root["program"]["name"] = "test".into();
    root
}

fn number(format: &str) -> Value {
    json!({ "kind": "numberTypeNode", "format": format })
}

fn hash(preimage: &str) -> Vec<u8> {
    Sha256::digest(preimage)[..8].to_vec()
}

#[test]
fn a_shank_tag_is_a_number_or_bytes_with_or_without_a_type_or_is_absent() {
    for (tag, bytes) in [
        (json!({ "type": "u16", "value": 4 }), &[4, 0][..]),
        (json!({ "value": [2, 0, 7] }), &[2, 0, 7]),
        (json!({ "value": 4 }), &[4]),
        (json!(4), &[4]),
        (json!([4, 5]), &[4, 5]),
        (Value::Null, &[]),
    ] {
        let idl = shank(
            json!({ "name": "run", "discriminant": tag, "args": [{ "name": "x", "type": "u8" }] }),
        );
        assert_eq!(read(&idl, &[bytes, &[9]].concat()), json!({ "x": 9 }), "{tag}");
    }
}

#[test]
fn a_shank_tag_may_be_the_first_field_or_come_before_it() {
    for (first, data, expected) in [
        ("discriminator", &[3, 8][..], json!({ "discriminator": 3, "x": 8 })),
        ("bump", &[3, 250, 8], json!({ "bump": 250, "x": 8 })),
    ] {
        let mut idl = shank(json!({ "name": "run" }));
        let fields = json!([{ "name": first, "type": "u8" }, { "name": "x", "type": "u8" }]);
        idl["accounts"] = json!([structure("Club", fields)]);
        idl["accounts"][0]["discriminator"] = json!([3]);
        assert_eq!(json!(decoder(&idl).account(&DEX, 1, data).unwrap().unwrap().data()), expected);
    }
}

#[test]
fn old_shank_leaves_an_optional_account_out_unless_it_has_a_default() {
    for (has_default, given) in
        [(false, vec![key("a"), key("z")]), (true, vec![key("a"), DEX, key("z")])]
    {
        let accounts = json!([{ "name": "a" }, { "name": "m", "optional": true }, { "name": "z" }]);
        let idl = shank(
            json!({ "name": "run", "accounts": accounts, "defaultOptionalAccounts": has_default }),
        );
        let decoded = decoder(&idl).instruction(&DEX, 1, &[], &given).unwrap().unwrap();
        assert_eq!(decoded.accounts, [Some(key("a")), None, Some(key("z"))]);
    }
}

#[test]
fn a_type_may_be_named_with_no_defined_around_it() {
    let wrapper = structure("Wrapper", json!([{ "name": "n", "type": "u8" }]));
    let eight = [1, 5, 0, 0, 0, 0, 0, 0, 0];
    assert_eq!(
        read(&crate::idl_of(json!("unixTimestamp"), json!([])), &eight),
        json!({ "x": "5" })
    );
    assert_eq!(
        read(&crate::idl_of(json!("Wrapper"), json!([wrapper])), &[1, 5]),
        json!({ "x": { "n": 5 } })
    );
}

#[test]
fn old_anchor_has_state_methods_and_accounts_in_camel_case() {
    let idl = json!({
        "name": "old", "instructions": [],
        "state": { "methods": [{ "name": "setFee2", "args": [{ "name": "x", "type": "u8" }] }] },
        "accounts": [structure("feeTier", json!([{ "name": "x", "type": "u8" }]))],
    });
    assert_eq!(read(&idl, &[hash("state:set_fee_2"), vec![7]].concat()), json!({ "x": 7 }));
    assert!(
        decoder(&idl)
            .account(&DEX, 1, &[hash("account:FeeTier"), vec![7]].concat())
            .unwrap()
            .is_ok()
    );
}

#[test]
fn a_codama_link_is_to_the_program_that_it_names_or_else_to_its_own() {
    let link = |name| json!({ "kind": "definedTypeLinkNode", "name": name });
    let mut theirs = link("price");
    theirs["program"] = json!({ "name": "other" });
    let arguments =
        json!([{ "name": "theirs", "type": theirs }, { "name": "ours", "type": link("amount") }]);
    let mut idl = codama(json!({
        "instructions": [{ "name": "run", "arguments": arguments }],
        "definedTypes": [{ "name": "amount", "type": number("u8") }],
    }));
    idl["additionalPrograms"] = json!([{ "name": "other", "definedTypes": [
        { "name": "price", "type": link("amount") }, { "name": "amount", "type": number("u16") },
    ] }]);
    assert_eq!(read(&idl, &[1, 1, 7]), json!({ "theirs": 257, "ours": 7 }));

    idl["additionalPrograms"] = json!([]);
    assert!(program(&idl).left_out[0].contains(r#""price" is not defined"#));
}

#[test]
fn a_declared_envelope_marks_an_event_only_in_a_call_to_itself() {
    let constant = |offset: u8, byte: u8| {
        let value = json!({ "kind": "numberValueNode", "number": byte });
        json!({ "kind": "constantDiscriminatorNode", "offset": offset, "constant": { "type": number("u8"), "value": value } })
    };
    let data =
        json!({ "kind": "structTypeNode", "fields": [{ "name": "n", "type": number("u8") }] });
    let idl = codama(json!({
        "instructions": [{ "name": "run", "discriminators": [constant(0, 1)] }],
        "events": [{ "name": "closed", "data": data, "discriminators": [constant(0, 200), constant(1, 3)] }],
    }));
    let event = || Invocation::new(DEX, vec![200, 3, 7]);
    let update = transaction(1, 0, [Invocation::new(DEX, vec![1]).calls(event()), event()]);
    let mut records = Vec::new();
    let metadata = TransactionMetadata::try_from(update).unwrap();
    decoder(&idl).decode_records(&metadata, &mut records).unwrap();

    let Content::Decoded(sent) = &records[1].content else { panic!("{:?}", records[1]) };
    assert_eq!((records[1].origin, json!(sent.data())), (Origin::Cpi, json!({ "n": 7 })));
    assert!(matches!(records[2].content, Content::Undecoded(_)));
}

#[test]
fn a_broken_layout_costs_itself_and_a_warning_which_skipping_it_removes() {
    let own = structure("Loop", json!([{ "name": "again", "type": defined("Loop") }]));
    for ty in [defined("Gone"), json!("u63"), json!({ "array": ["u8"] }), defined("Loop")] {
        let mut idl = crate::idl_of(json!("u8"), json!([own]));
        let odd =
            json!({ "name": "odd", "discriminator": [2], "args": [{ "name": "x", "type": ty }] });
        idl["instructions"].as_array_mut().unwrap().insert(0, odd);
        assert_eq!(
            [read(&idl, &[1, 5]), read(&idl, &[2, 5])],
            [json!({ "x": 5 }), json!("unknown_discriminator")]
        );

        let mut versions = [program(&idl)];
        let is_warned_of = |warning: &String| warning.starts_with(r#""odd" is left out, at $."#);
        assert!(versions[0].left_out.iter().any(is_warned_of), "{ty}");
        Overrides::from_toml("instructions.odd.skip = true").unwrap().apply(&mut versions).unwrap();
        assert!(!versions[0].left_out.iter().any(is_warned_of));
    }
}
