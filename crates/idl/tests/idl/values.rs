//! Each type's bytes, and its JSON.

use serde_json::{Value, json};

use crate::{defined, idl_of, read, structure};

#[track_caller]
fn check_with(types: Value, ty: Value, body: &[u8], expected: Value) {
    assert_eq!(read(&idl_of(ty, types), &[&[1], body].concat()), json!({ "x": expected }));
}

#[track_caller]
fn check(ty: Value, body: &[u8], expected: Value) {
    check_with(json!([]), ty, body, expected);
}

#[track_caller]
fn check_undecoded(types: Value, ty: Value, body: &[u8], reason: &str) {
    assert_eq!(read(&idl_of(ty, types), &[&[1], body].concat()), reason);
}

#[test]
fn integers_of_64_bits_and_more_are_decimal_strings() {
    check(json!("u32"), &[0xff; 4], json!(u32::MAX));
    check(json!("i8"), &[0xfe], json!(-2));
    check(json!("u64"), &[0xff; 8], json!(u64::MAX.to_string()));
    check(json!("i64"), &i64::MIN.to_le_bytes(), json!(i64::MIN.to_string()));
    check(json!("u128"), &[0xff; 16], json!(u128::MAX.to_string()));
    check(json!("i128"), &i128::MIN.to_le_bytes(), json!(i128::MIN.to_string()));
    check(json!("i256"), &[0xff; 32], json!("-1"));
    check(
        json!("u256"),
        &[&[0; 16][..], &1_u128.to_le_bytes()].concat(),
        json!("340282366920938463463374607431768211456"),
    );
}

#[test]
fn other_primitives() {
    check(json!("bool"), &[1], json!(true));
    check(json!("f32"), &0.1_f32.to_le_bytes(), json!(0.1));
    check(json!("f64"), &f64::NAN.to_le_bytes(), json!("NaN"));
    check(json!("pubkey"), &[0; 32], json!("11111111111111111111111111111111"));
    check(json!("string"), b"\x03\0\0\0a\0'", json!("a\0'"));
    check(json!("bytes"), b"\x02\0\0\0hi", json!("aGk="));
}

#[test]
fn containers() {
    check(json!({ "vec": { "option": "u8" } }), &[2, 0, 0, 0, 0, 1, 9], json!([null, 9]));
    check(json!({ "array": ["u8", 2] }), &[4, 5], json!([4, 5]));
    check(json!({ "coption": "u16" }), &[0, 0, 0, 0, 7, 7], Value::Null);
}

#[test]
fn enums_are_objects_and_tuples_are_arrays() {
    let types = json!([{ "name": "E", "type": { "kind": "enum", "variants": [
        { "name": "Unit" },
        { "name": "Pair", "fields": ["u8", "bool"] },
        { "name": "Named", "fields": [{ "name": "n", "type": "u8" }] },
    ] } }]);
    let expected = json!([{ "Unit": {} }, { "Pair": [5, false] }, { "Named": { "n": 6 } }]);
    check_with(types.clone(), json!({ "array": [defined("E"), 3] }), &[0, 1, 5, 0, 2, 6], expected);
    check_undecoded(types, defined("E"), &[3], "bad_data");
}

#[test]
fn generics_and_aliases_are_resolved() {
    let applied = |name, generics| json!({ "defined": { "name": name, "generics": generics } });
    let parameters =
        json!([{ "kind": "type", "name": "T" }, { "kind": "const", "name": "N", "type": "usize" }]);
    let passed_on = json!([{ "kind": "type", "type": { "generic": "T" } }, { "kind": "type", "type": { "generic": "N" } }]);
    let types = json!([
        { "name": "Many", "generics": parameters, "type": { "kind": "type", "alias": { "array": [{ "generic": "T" }, { "generic": "N" }] } } },
        { "name": "Holder", "generics": parameters, "type": { "kind": "struct", "fields": [{ "name": "items", "type": applied("Many", passed_on) }] } },
    ]);
    let ty = applied(
        "Holder",
        json!([{ "kind": "type", "type": "u16" }, { "kind": "const", "value": "2" }]),
    );
    check_with(types, ty, &[1, 0, 2, 0], json!({ "items": [1, 2] }));
}

fn zero_copy(repr: Value, wide: &str) -> Value {
    let fields = json!([{ "name": "a", "type": "u8" }, { "name": "b", "type": wide }, { "name": "c", "type": "u8" }]);
    let mut definition = structure("Z", fields);
    (definition["serialization"], definition["repr"]) = (json!("bytemuckunsafe"), repr);
    json!([definition])
}

#[test]
fn zero_copy_types_are_laid_out_as_on_chain() {
    let (expected, gap) = (json!({ "a": 1, "b": "2", "c": 3 }), [0xee; 7]);
    for (wide, two) in [("u64", &2_u64.to_le_bytes()[..]), ("u128", &2_u128.to_le_bytes())] {
        let padded = [&[1][..], &gap, two, &[3], &gap].concat();
        check_with(
            zero_copy(json!({ "kind": "c" }), wide),
            defined("Z"),
            &padded,
            expected.clone(),
        );
        let packed = zero_copy(json!({ "kind": "c", "packed": true }), wide);
        check_with(packed, defined("Z"), &[&[1], two, &[3]].concat(), expected.clone());
    }
}

#[test]
fn what_a_type_rules_out_is_bad_data() {
    check_undecoded(json!([]), json!("bool"), &[2], "bad_data");
    check_undecoded(json!([]), json!({ "option": "u8" }), &[2, 0], "bad_data");
    check_undecoded(json!([]), json!("string"), b"\x01\0\0\0\xff", "bad_data");
}

#[test]
fn a_false_length_allocates_little() {
    for ty in [
        json!("bytes"),
        json!("string"),
        json!({ "vec": "u128" }),
        json!({ "vec": { "vec": "u8" } }),
    ] {
        let idl = idl_of(ty, json!([]));
        let allocated = allocation_counter::measure(|| {
            assert_eq!(
                read(&idl, &[1, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff]),
                "short_data"
            );
        });
        assert!(allocated.bytes_max < 100_000, "{allocated:?}");
    }
    check_undecoded(
        json!([structure("Empty", json!([]))]),
        json!({ "vec": defined("Empty") }),
        &[0xff; 4],
        "bad_data",
    );
}

#[test]
fn a_recursive_type_is_read_to_a_bounded_depth() {
    let types = json!([structure(
        "Link",
        json!([{ "name": "next", "type": { "option": defined("Link") } }])
    )]);
    check_with(types.clone(), defined("Link"), &[1, 0], json!({ "next": { "next": null } }));
    check_undecoded(types, defined("Link"), &vec![1; 1_000_000], "bad_data");
}
