//! Damaged input must give a result or an error: no panic, no hang and no large allocation.
//!
//! A test run tries a fixed number of seeded inputs. `scripts/fuzz` tries others, for longer.

mod archives;
mod damage;
mod runner;

use carbon_core::{
    datasource::{TransactionUpdate, Update},
    interest::Interest,
    record::RecordDecoder,
    transaction::TransactionMetadata,
};
use carbon_idl::{Decoder, Overrides, model::Program};
use carbon_rpc::reader::Reply;
use carbon_test_utils::{
    Invocation, block_id, block_json, key,
    sample::{self, DEX},
    transaction, transaction_json,
};
use fastrand::Rng;
use serde_json::{Value, json};
use solana_transaction_status::UiTransactionEncoding::{Base58, Base64, Json};

use crate::runner::{Verdict, fuzz};

const IDLS: [&str; 4] = [
    include_str!("../../../crates/cli/tests/idls/awkward_anchor.json"),
    include_str!("../../../crates/cli/tests/idls/encodings_codama.json"),
    include_str!("../../../crates/cli/tests/idls/keyed_shank.json"),
    include_str!("../../../crates/cli/tests/idls/old_anchor.json"),
];

fn sample_program() -> Program {
    Program::from_json(&sample::idl().to_string()).unwrap()
}

/// A router that makes two swaps, one of them through another program, and a direct call.
fn routed_swaps() -> TransactionUpdate {
    let hop = Invocation::new(key("hop"), [2]).calls(sample::swap("b", 7, None));
    let router = Invocation::new(key("router"), [1])
        .line("Program log: Instruction: Route")
        .calls(sample::swap("a", 5, Some(1)))
        .calls(hop);
    transaction(7, 0, [router, sample::create_pool("pool")])
}

/// Says whether anything was read.
fn read_records(decoder: &Decoder, update: TransactionUpdate) -> bool {
    let Ok(transaction) = TransactionMetadata::try_from(update) else { return false };
    let mut records = Vec::new();
    let outcome = decoder.decode_records(&transaction, &mut records);
    for line in records.iter().filter_map(|record| record.line(&transaction)) {
        serde_json::to_vec(&line).unwrap();
    }
    outcome.is_ok() && !records.is_empty()
}

/// Reads random bytes with some of the program's layouts.
fn use_program(program: Program, random: &mut Rng) {
    let decoder = Decoder::new().with_program(DEX, program);
    let layouts: Vec<_> = decoder.layouts().collect();
    for _ in 0..8 {
        let Some(layout) = random.choice(&layouts) else { return };
        let mut data = layout.discriminators.first().cloned().unwrap_or_default();
        let length = random.usize(..200);
        data.extend((0..length).map(|_| if random.bool() { 0 } else { damage::byte(random) }));
        let accounts = vec![DEX; random.usize(..6)];
        let readings = [
            decoder.instruction(&DEX, 0, &data, &accounts),
            decoder.event(&DEX, 0, &data),
            decoder.account(&DEX, 0, &data),
        ];
        for decoded in readings.into_iter().flatten().flatten() {
            serde_json::to_vec(&decoded.data()).unwrap();
        }
    }
}

#[test]
fn blocks() {
    let transactions = [routed_swaps(), sample::fail(routed_swaps())];
    let mut seeds = Vec::new();
    for encoding in [Base64, Base58, Json] {
        let mut block = block_json(block_id(7, 0), block_id(6, 0), &transactions, encoding);
        let meta = &mut block["transactions"][0]["meta"];
        let amount =
            json!({ "amount": "5", "decimals": 2, "uiAmount": 0.05, "uiAmountString": "0.05" });
        meta["preTokenBalances"] =
            json!([{ "accountIndex": 1, "mint": "m", "uiTokenAmount": amount }]);
        meta["loadedAddresses"] = json!({ "writable": [DEX.to_string()], "readonly": [] });
        meta["returnData"] = json!({ "programId": DEX.to_string(), "data": ["AQI=", "base64"] });
        block["rewards"] =
            json!([{ "pubkey": "k", "lamports": -1, "postBalance": 1, "rewardType": "Fee" }]);
        seeds.push(json!({ "jsonrpc": "2.0", "id": 1, "result": block }));
        seeds.push(transaction_json(&transactions[0], encoding));
    }
    let decoder = Decoder::new().with_program(DEX, sample_program());
    let make = |random: &mut Rng| damage::json(random.choice(&seeds).unwrap(), random);
    fuzz("blocks", make, |input, random| {
        let interest = if random.bool() { Interest::all() } else { Interest::program(DEX) };
        let Ok(updates) = Reply::parse(input).and_then(|reply| reply.updates(7, &interest)) else {
            return Verdict::Refused;
        };
        for update in updates {
            if let Update::Transaction(update) = update {
                read_records(&decoder, *update);
            }
        }
        Verdict::Read
    });
}

#[test]
fn logs() {
    let whole = routed_swaps();
    let mut lines = whole.meta.log_messages.clone().unwrap();
    lines.push("Log truncated".into());
    lines.push(format!("Program {DEX} failed: custom program error: 0x1"));
    let decoder = Decoder::new().with_program(DEX, sample_program());
    let make = |random: &mut Rng| damage::lines(&lines, random);
    fuzz("logs", make, |input, random| {
        let mut update = whole.clone();
        let text = String::from_utf8_lossy(input);
        update.meta.log_messages = Some(text.lines().map(String::from).collect());
        // Without heights, or without inner instructions, the call tree comes from the logs.
        let groups = update.meta.inner_instructions.iter_mut().flatten();
        for inner in groups.flat_map(|group| &mut group.instructions) {
            inner.stack_height = inner.stack_height.filter(|_| random.bool());
        }
        update.meta.inner_instructions.take_if(|_| random.u8(..4) == 0);
        if read_records(&decoder, update) { Verdict::Read } else { Verdict::Refused }
    });
}

#[test]
fn idls() {
    let mut seeds = Vec::from(IDLS.map(|text| serde_json::from_str::<Value>(text).unwrap()));
    seeds.push(sample::idl());
    let make = |random: &mut Rng| damage::json(random.choice(&seeds).unwrap(), random);
    let older = [sample_program()];
    fuzz("idls", make, |input, random| {
        let Ok(program) = Program::from_json(&String::from_utf8_lossy(input)) else {
            return Verdict::Refused;
        };
        carbon_idl::diff(&older[0], &program);
        carbon_idl::merge(&older, &program);
        use_program(program, random);
        Verdict::Read
    });
}

#[test]
fn overrides() {
    let mut idl = sample::idl();
    let leg = json!([{ "name": "amm", "type": "pubkey" }, { "name": "amount", "type": "u64" }]);
    let legs = json!([{ "name": "legs", "type": { "vec": { "defined": { "name": "Leg" } } } }]);
    for (name, fields) in [("Leg", leg), ("Route", legs)] {
        let ty = json!({ "name": name, "type": { "kind": "struct", "fields": fields } });
        idl["types"].as_array_mut().unwrap().push(ty);
    }
    idl["events"].as_array_mut().unwrap().push(json!({ "name": "Route", "discriminator": [9] }));
    idl["accounts"] = json!([{ "name": "Leg", "discriminator": [3] }]);
    let program = Program::from_json(&idl.to_string()).unwrap();
    let seeds = [
        json!({ "program": DEX.to_string(), "instructions": { "*": { "drop_accounts": ["trader"] } } }),
        json!({ "instructions": { "swap": { "discriminator": [9], "fields_added_from": "fee_tier" } } }),
        json!({ "instructions": { "swap": { "omitted_accounts": ["pool"], "skip": false } } }),
        json!({ "instructions": { "create_pool": { "empty_data": true, "accounts_added_from": "trader" } } }),
        json!({ "events": { "Route": { "once_without": "Leg.amm" }, "Trade": { "skip": true } } }),
        json!({ "accounts": { "Leg": { "fields_added_from": "amount", "discriminator": [4, 5] } } }),
    ];
    let make = |random: &mut Rng| {
        let seed = random.choice(&seeds).unwrap();
        // TOML has no null and no huge numbers, so some damaged trees cannot be written.
        let text = toml::to_string(&damage::tree(seed, random)).or(toml::to_string(seed));
        damage::sometimes_bytes(text.unwrap().into_bytes(), random)
    };
    fuzz("overrides", make, |input, random| {
        let mut versions = [program.clone()];
        let overrides = Overrides::from_toml(&String::from_utf8_lossy(input));
        if overrides.and_then(|it| it.apply(&mut versions)).is_err() {
            return Verdict::Refused;
        }
        let [corrected] = versions;
        use_program(corrected, random);
        Verdict::Read
    });
}
