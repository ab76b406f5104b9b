//! The tables that need no IDL, on real blocks and from every source.

use std::{collections::BTreeMap, fs};

use carbon_core::{datasource::Update, interest::Interest};
use carbon_rpc::reader::Reply;
use carbon_test_utils::{MockNode, TestDatabase, TestNats, real_data, sample};
use serde_json::{Value, json};

use crate::{Project, runs::*};

const ALL: &str = "--dataset blocks,transactions,balances,transfers,swaps";
const VOTE: &str = "Vote111111111111111111111111111111111111111";

fn whole_blocks() -> Vec<std::path::PathBuf> {
    let mut files = real_data::files("blocks");
    files.retain(|file| file.parent() == Some(&real_data::path("blocks")));
    files
}

/// The rows that one transaction's JSON gives, as `tx_index|position of the account|mint|pre|post`.
fn balances_in(index: usize, meta: &Value) -> Vec<String> {
    let mut sides = BTreeMap::<_, [u64; 2]>::new();
    for (side, prefix) in ["pre", "post"].into_iter().enumerate() {
        let lamports = meta[format!("{prefix}Balances")].as_array().unwrap();
        for (account, amount) in (0..).zip(lamports) {
            sides.entry((account, "null")).or_default()[side] = amount.as_u64().unwrap();
        }
        for token in meta[format!("{prefix}TokenBalances")].as_array().unwrap() {
            let key = (token["accountIndex"].as_u64().unwrap(), token["mint"].as_str().unwrap());
            let amount = token["uiTokenAmount"]["amount"].as_str().unwrap();
            sides.entry(key).or_default()[side] = amount.parse().unwrap();
        }
    }
    let changed = sides.into_iter().filter(|(_, [pre, post])| pre != post);
    changed
        .map(|((account, mint), [pre, post])| format!("{index}|{account}|{mint}|{pre}|{post}"))
        .collect()
}

/// Each of a transaction's keys, from its JSON.
fn keys_in(entry: &Value) -> Vec<String> {
    let texts =
        |list: &Value| -> Vec<String> { serde_json::from_value(list.clone()).unwrap_or_default() };
    let mut keys = texts(&entry["transaction"]["message"]["accountKeys"]);
    if let Some(encoded) = entry["transaction"][0].as_str() {
        let bytes = base64_simd::STANDARD.decode_to_vec(encoded).unwrap();
        let transaction: solana_transaction::versioned::VersionedTransaction =
            wincode::deserialize(&bytes).unwrap();
        keys.extend(transaction.message.static_account_keys().iter().map(ToString::to_string));
    }
    let loaded = &entry["meta"]["loadedAddresses"];
    [keys, texts(&loaded["writable"]), texts(&loaded["readonly"])].concat()
}

async fn fees_and_balances_equal_a_plain_reading_of_the_json(db: TestDatabase) {
    let project = Project::new();
    project.ok(&format!(
        "index {ALL} --source {} --db {}",
        real_data::path("blocks").display(),
        db.target()
    ));
    for file in whole_blocks() {
        let json: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let block = json.get("result").unwrap_or(&json);
        let entries = block["transactions"].as_array().unwrap();
        let slot = &file.file_name().unwrap().to_str().unwrap()[..9];
        let rows = |columns: &str, table: &str| {
            let mut rows = db.lines(&format!("SELECT {columns} FROM {table} WHERE slot = {slot}"));
            rows.sort();
            rows
        };
        let hash = block["blockhash"].as_str().unwrap();
        let header =
            format!("{hash}|{}|{}|{}", block["parentSlot"], block["blockHeight"], entries.len());
        assert_eq!(
            rows("blockhash, parent_slot, block_height, transactions", "solana_blocks"),
            [header]
        );

        let mut fees = Vec::new();
        let mut balances = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let keys = keys_in(entry);
            if keys.iter().any(|key| key == VOTE) && keys.len() <= 6 {
                continue;
            }
            let meta = &entry["meta"];
            fees.push(format!(
                "{index}|{}|{}|{}",
                keys[0],
                meta["fee"],
                u8::from(!meta["err"].is_null())
            ));
            for row in balances_in(index, meta) {
                let mut cells = Vec::from_iter(row.split('|'));
                cells[1] = &keys[cells[1].parse::<usize>().unwrap()];
                balances.push(cells.join("|"));
            }
        }
        fees.sort();
        balances.sort();
        assert_eq!(
            rows("tx_index, fee_payer, fee, CAST(failed AS INTEGER)", "solana_transactions"),
            fees
        );
        assert_eq!(rows("tx_index, account, mint, pre, post", "solana_balances"), balances);
    }
    let with_precompile =
        "SELECT priority_fee FROM solana_transactions WHERE signature LIKE 'TF1BVZaTZ7Lf%'";
    assert_eq!(db.lines(with_precompile), ["17000"]);
}

#[tokio::test]
#[ignore = "needs the real data"]
async fn real_fees_and_balances_in_sqlite() {
    fees_and_balances_equal_a_plain_reading_of_the_json(TestDatabase::sqlite()).await;
}

#[tokio::test]
#[ignore = "needs the real data and PostgreSQL"]
async fn real_fees_and_balances_in_pg() {
    fees_and_balances_equal_a_plain_reading_of_the_json(TestDatabase::postgres()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the real data and NATS"]
async fn real_blocks_give_the_same_tables_by_rpc_by_yellowstone_and_by_nats() {
    let project = Project::new();
    let node = MockNode::start();
    let [crawled, streamed, published] = [(); 3].map(|()| TestDatabase::sqlite());
    let index = |db: &TestDatabase, source: &str| {
        format!("index {ALL} --from-slot 1 --source {source} --db {}", db.target())
    };
    // Its node has only the first two blocks, which are empty, so the rest can come only by the stream.
    let history = MockNode::start();
    (1..=2).for_each(|slot| history.produce(slot, []));
    node.produce(1, []);
    let mut running =
        start(&project, &format!("{} {}", index(&streamed, &history.url()), grpc(&node)));
    node.requested("geyserSubscribe", 1).await;
    node.produce(2, []);
    for (slot, file) in (3..).zip(whole_blocks()) {
        let json = fs::read(file).unwrap();
        let updates = Reply::parse(&json).unwrap().updates(slot, &Interest::all()).unwrap();
        let transactions = updates.into_iter().filter_map(|update| match update {
            Update::Transaction(update) => Some(*update),
            _ => None,
        });
        node.produce(slot, transactions.take(400));
    }
    eventually(&mut running, || last_slot(&streamed) == Some(5));

    let nats = TestNats::start(1, "");
    project.ok(&format!(
        "publish --source {} --queue {} --from-slot 1 --to-slot 5",
        node.url(),
        nats.url()
    ));
    project.ok(&format!("{} --to-slot 5", index(&published, &nats.url())));
    project.ok(&format!("{} --to-slot 5", index(&crawled, &node.url())));
    let expected = contents(&crawled.target());
    assert!(expected["solana_swaps"].len() > 20);
    for db in [streamed, published] {
        for (table, rows) in contents(&db.target()) {
            assert!(rows == expected[&table], "{table}");
        }
    }
}

#[test]
fn call_index_follows_execution_and_yields_its_name_to_a_field() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    let mut idl = sample::idl();
    idl["instructions"][1]["args"][2]["name"] = json!("call_index");
    project.write("sample_dex.json", idl.to_string());
    project
        .ok(&format!("index --idl sample_dex.json --source blocks/101.json --db {}", db.target()));
    let swaps = "SELECT path, call_index, call_index_carbon FROM sample_dex_ix_swap ORDER BY path";
    assert_eq!(db.lines(swaps), ["0.0|5|1", "0.1|30|3"]);
    let events = "SELECT via, call_index FROM sample_dex_event_trade ORDER BY call_index";
    assert_eq!(db.lines(events), ["log|1", "cpi|2", "log|3", "cpi|4"]);
}
