//! Tests of `carbon-idl` through its public API.

mod compact;
mod dialects;
mod doubt;
mod fits;
mod loading;
mod records;
mod spellings;
mod values;
mod versions;

use carbon_idl::{Decoder, model::Program};
use carbon_test_utils::sample::DEX;
use serde_json::{Value, json};

/// An Anchor IDL whose one instruction, `run`, has the discriminator `[1]`.
fn idl(args: Value, accounts: Value, types: Value) -> Value {
    json!({
        "address": DEX.to_string(),
        "metadata": { "name": "test", "spec": "0.1.0" },
        "instructions": [{ "name": "run", "discriminator": [1], "accounts": accounts, "args": args }],
        "types": types,
    })
}

/// An IDL whose instruction has the one argument `x`.
fn idl_of(ty: Value, types: Value) -> Value {
    idl(json!([{ "name": "x", "type": ty }]), json!([]), types)
}

fn structure(name: &str, fields: Value) -> Value {
    json!({ "name": name, "type": { "kind": "struct", "fields": fields } })
}

fn defined(name: &str) -> Value {
    json!({ "defined": { "name": name } })
}

fn program(idl: &Value) -> Program {
    Program::from_json(&idl.to_string()).unwrap()
}

fn decoder(idl: &Value) -> Decoder {
    Decoder::new().with_program(DEX, program(idl))
}

/// The data that `idl` reads from an instruction, or the reason why it does not.
fn read(idl: &Value, data: &[u8]) -> Value {
    match decoder(idl).instruction(&DEX, 1, data, &[]).unwrap() {
        Ok(decoded) if decoded.trailing > 0 => json!({ "trailing": decoded.trailing }),
        Ok(decoded) => json!(decoded.data()),
        Err(undecoded) => json!(undecoded.reason.as_str()),
    }
}
