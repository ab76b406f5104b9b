//! Comparing a typed value's JSON with a run-time value, name by name and leaf by leaf.

use std::collections::HashMap;

use carbon_idl::{Decoded, Value, model::Kind};
use serde_json::value::RawValue;

#[derive(Debug)]
enum Token {
    /// A name, which Rust spells its own way and may have numbered.
    Name(String),
    Leaf(String),
    /// JSON has no spelling for some floats.
    Float(f64),
    /// A missing field is `None`, or a flag that is false.
    Missing,
}

pub(crate) fn assert_same(run_time: &Decoded, generated: &str) {
    let layout = &run_time.layout;
    let outer = members(generated);
    let mut expected = vec![Token::Name(layout.name.to_string())];
    let present = run_time.fields.len() - run_time.missing_fields;
    for (position, (field, value)) in layout.fields.iter().zip(&run_time.fields).enumerate() {
        expected.push(Token::Name(field.name.to_string()));
        if position < present {
            flatten(value, &mut expected)
        } else {
            expected.push(Token::Missing)
        }
    }
    let actual = match layout.kind {
        Kind::Account => [outer["type"], outer["data"]].join(","),
        Kind::Event => members(outer["data"])["data"].to_owned(),
        Kind::Instruction => {
            for (role, key) in layout.accounts.iter().zip(&run_time.accounts) {
                expected.push(Token::Name(role.name.to_string()));
                flatten(&key.map_or(Value::Null, Value::Pubkey), &mut expected);
            }
            if !layout.accounts.is_empty() {
                expected.push(Token::Name("remaining".into()));
                for key in &run_time.remaining_accounts {
                    expected.extend([Token::Name("pubkey".into()), Token::Leaf(key.to_string())]);
                }
            }
            let inner = members(outer["data"]);
            let flags = ["is_signer", "is_writable"]
                .map(|flag| [format!(",\"{flag}\":true"), format!(",\"{flag}\":false")]);
            let accounts = flags
                .concat()
                .iter()
                .fold(inner["accounts"].to_owned(), |text, flag| text.replace(flag, ""));
            [outer["type"], inner["data"], &accounts].join(",")
        }
    };

    let actual: Vec<_> = split(&actual).collect();
    for (position, (expected, &actual)) in expected.iter().zip(&actual).enumerate() {
        let letters =
            |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_lowercase();
        let agrees = match expected {
            Token::Name(name) => letters(actual).contains(&letters(name)),
            Token::Leaf(leaf) => leaf == actual,
            Token::Float(float) => !float.is_finite() || actual.parse() == Ok(*float),
            Token::Missing => ["null", "false"].contains(&actual),
        };
        assert!(
            agrees,
            "{}: token {position} is {actual:?}, not {expected:?}, in {generated:.600}",
            layout.name
        );
    }
    assert_eq!(expected.len(), actual.len(), "{}: {generated:.600}", layout.name);
}

fn members(json: &str) -> HashMap<String, &str> {
    let members: HashMap<String, &RawValue> = serde_json::from_str(json).expect("an object");
    members.into_iter().map(|(key, value)| (key, value.get())).collect()
}

fn split(json: &str) -> impl Iterator<Item = &str> {
    json.split(['[', ']', '{', '}', ',', ':', '"']).filter(|token| !token.is_empty())
}

fn flatten(value: &Value, tokens: &mut Vec<Token>) {
    match value {
        Value::Float(float) => tokens.push(Token::Float(*float)),
        Value::U256(number) => tokens.push(Token::Leaf(format!("{:#x}", **number))),
        Value::Bytes(bytes) => {
            tokens.extend(bytes.iter().map(|byte| Token::Leaf(byte.to_string())))
        }
        Value::List(items) => items.iter().for_each(|item| flatten(item, tokens)),
        Value::Struct(fields) => {
            for (name, value) in fields {
                tokens.push(Token::Name(name.to_string()));
                flatten(value, tokens);
            }
        }
        Value::Variant(name, fields) => {
            tokens.push(Token::Name(name.to_string()));
            flatten(fields, tokens);
        }
        leaf => tokens.extend(split(&crate::json(leaf)).map(|token| Token::Leaf(token.into()))),
    }
}
