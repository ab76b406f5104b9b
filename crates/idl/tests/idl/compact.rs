//! The compact form loses nothing but doc text.

use carbon_idl::model::Program;
use carbon_test_utils::real_data;
use serde_json::{Value, json};

use crate::loading::check_refused;

fn remove_docs(json: &mut Value) {
    match json {
        Value::Object(object) => {
            object.retain(|key, _| key != "docs" && key != "desc");
            object.values_mut().for_each(remove_docs);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_docs),
        _ => {}
    }
}

#[test]
#[ignore = "needs the real data"]
fn every_real_idl_reads_back_as_it_was() {
    let files = real_data::files("idls");
    assert!(files.len() > 150);
    for file in files {
        let mut idl = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        remove_docs(&mut idl);
        let program = crate::program(&idl);
        let again = Program::from_json(&program.to_compact_json()).unwrap();
        assert!(program.layouts == again.layouts, "{}", file.display());
        assert!(program.types == again.types, "{}", file.display());
        assert_eq!((program.aliases, program.address), (again.aliases, again.address));
    }
}

#[test]
fn a_mistake_in_it_is_refused_by_its_place() {
    let with_type = |ty| json!({ "kind": "carbonLayouts", "name": "x", "types": [{ "name": "T", "fields": [{ "a": ty }] }] });
    check_refused(with_type(json!("u63")), r#"at $.types[0].fields[0].a: unknown type "u63""#);
    check_refused(with_type(json!({ "defined": "U" })), r#""U" is not defined"#);
    check_refused(with_type(json!({ "defined": "T" })), "contains itself");
    check_refused(with_type(json!({ "bytes": "u128" })), "up to 64 bits");
}
