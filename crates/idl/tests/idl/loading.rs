//! IDLs that are broken, or past a limit.

use carbon_idl::{MAX_IDL_BYTES, model::Program};
use serde_json::{Value, json};

use crate::{defined, idl_of, structure};

#[track_caller]
pub(crate) fn check_refused(idl: impl ToString, expected: &str) {
    let error = Program::from_json(&idl.to_string()).unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn a_broken_idl_names_the_place() {
    check_refused("{\n\"a\": }", "line 2 column 6");
    check_refused(json!({ "blockhash": "x" }), "no `instructions`");
    check_refused(
        idl_of(json!({ "vec": "u63" }), json!([])),
        r#"at $.instructions[0].args[0].type.vec: unknown type "u63""#,
    );
    check_refused(
        idl_of(json!({ "array": ["u8", u64::MAX] }), json!([])),
        "type.array[1]: 18446744073709551615 is over",
    );
    let mut idl = idl_of(json!("u8"), json!([]));
    idl["instructions"][0]["discriminator"] = json!([1, 256]);
    check_refused(&idl, "at $.instructions[0].discriminator[1]: expected a byte");
    idl["instructions"][0]["discriminator"] = Value::Null;
    check_refused(&idl, "at $.instructions[0]: expected an object with `discriminator`");
    (idl["instructions"], idl["address"]) = (json!([]), json!("nope!"));
    check_refused(&idl, "at $.address");
}

#[test]
fn a_type_that_contains_itself_is_refused() {
    let own =
        structure("Loop", json!([{ "name": "again", "type": { "array": [defined("Loop"), 1] } }]));
    check_refused(
        idl_of(defined("Loop"), json!([own])),
        r#"at $.types[0]: the type "Loop" contains itself"#,
    );
    let alias = json!({ "name": "Loop", "type": { "kind": "type", "alias": defined("Loop") } });
    check_refused(idl_of(defined("Loop"), json!([alias])), "contains itself");
}

#[test]
fn nesting_and_expansion_have_limits() {
    let link = |n: usize| {
        structure(
            &format!("T{n}"),
            json!([if n == 0 { json!("u8") } else { defined(&format!("T{}", n - 1)) }]),
        )
    };
    assert!(
        Program::from_json(&idl_of(defined("T50"), (0..=50).map(link).collect()).to_string())
            .is_ok()
    );
    check_refused(idl_of(defined("T99"), (0..100).map(link).collect()), "nest over 64 deep");
    check_refused(idl_of(json!("u8"), (0..100).map(link).collect()), "nest over 64 deep");
    check_refused("[".repeat(100_000), "recursion limit");

    let double = |n: usize| {
        let half = if n == 0 { json!("u8") } else { defined(&format!("A{}", n - 1)) };
        json!({ "name": format!("A{n}"), "type": { "kind": "type", "alias": { "tuple": [half, half] } } })
    };
    check_refused(idl_of(defined("A29"), (0..30).map(double).collect()), "expand to over");
}

#[test]
fn a_file_is_read_with_any_byte_order_mark_and_up_to_a_size() {
    let (file, idl) = (tempfile::NamedTempFile::new().unwrap(), idl_of(json!("u8"), json!([])));
    let marked = format!("\u{feff}{idl}");
    for bytes in
        [marked.clone().into_bytes(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        std::fs::write(&file, bytes).unwrap();
        assert_eq!(Program::from_file(&file), Ok(crate::program(&idl)));
    }
    file.as_file().set_len(MAX_IDL_BYTES * 100).unwrap();
    let error = Program::from_file(&file).unwrap_err().to_string();
    assert_eq!(error, format!("{}: over the limit of 32 MiB", file.path().display()));
}
