//! The catalogue's own files, and finding a program in them.

use std::collections::HashSet;

use carbon_catalogue::{program, programs};
use carbon_idl::model::{Kind, Program};

#[test]
fn every_program_loads_has_its_own_address_and_is_as_the_script_writes_it() {
    let mut addresses = HashSet::new();
    for built_in in programs() {
        assert!(addresses.insert(built_in.address), "{built_in:?}");
        assert_eq!(program(built_in.name).unwrap().address, built_in.address);
        for version in built_in.versions {
            let read = Program::from_json(version.json).unwrap();
            assert!(
                read.to_compact_json() == version.json,
                "run scripts/catalogue {}",
                built_in.name
            );
            assert_eq!((&*read.name, read.address), (built_in.name, Some(built_in.address)));
            assert!(["MIT", "Apache-2.0"].contains(&version.licence), "{built_in:?}");
        }
        let newest = built_in.load().pop().unwrap();
        assert!(newest.layouts_of(Kind::Instruction).count() > 0, "{built_in:?}");
    }
    assert!(addresses.len() >= 100);
}

#[test]
fn a_program_is_found_by_any_spelling_or_by_its_address() {
    for given in
        ["pump-swap", "PumpSwap", " pump_swap ", "pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA"]
    {
        assert_eq!(program(given).unwrap().name, "pump-swap");
    }
}

#[test]
fn a_near_miss_suggests_the_name_and_a_long_text_is_not_repeated() {
    let first_suggestion = |given| program(given).unwrap_err().suggestions().first().copied();
    assert_eq!(first_suggestion("pumpfnu"), Some("pumpfun"));
    assert_eq!(first_suggestion("whirlpool"), Some("orca-whirlpool"));
    assert_eq!(first_suggestion("system"), Some("system-program"));
    assert_eq!(first_suggestion("qqqqqq"), None);
    assert!(!program(&"s".repeat(88)).unwrap_err().to_string().contains("sss"));
}

#[test]
fn a_batch_of_the_token_programs_is_read() {
    let transfer = [&[3, 9, 3][..], &5_u64.to_le_bytes()].concat();
    let batch = [&[255][..], &transfer, &transfer].concat();
    for name in ["token-program", "token-2022"] {
        let token = program(name).unwrap();
        let decoded = token.decoder().instruction(&token.address, 0, &batch, &[]).unwrap().unwrap();
        let data = serde_json::json!(decoded.data());
        assert_eq!((&*decoded.layout.name, data["data"].as_array().unwrap().len()), ("batch", 2));
    }
}
