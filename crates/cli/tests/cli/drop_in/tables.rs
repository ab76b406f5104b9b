//! The published decoders' `postgres` and `graphql` features.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
};

use carbon_core::datasource::TransactionUpdate;
use carbon_test_utils::{Invocation, MockNode, TestDatabase, key, transaction};
use serde_json::{Value, json};

use super::BUILDS;
use crate::{Running, runs::real_transactions};

const COLUMNS: &str = "SELECT concat_ws(' ', table_name, column_name, data_type, numeric_precision,
    is_nullable) FROM information_schema.columns WHERE table_schema = 'public' ORDER BY 1";
const KEYS: &str = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1";
const TABLES: &str = "SELECT tablename::text FROM pg_tables
    WHERE schemaname = 'public' AND tablename NOT LIKE '%migrations'";
const ACCOUNT_TABLES: [&str; 2] = ["accounts", "bonding_curve_account"];

const BUY_DISCRIMINATOR: [u8; 8] = [102, 6, 61, 18, 1, 218, 235, 234];
const BUYS: &str = "{ listBuy(limit: 100, offset: 0) {
    instructionMetadata { signature instructionIndex stackHeight slot } amount maxSolCost accounts
} }";
const SCHEMA: &str =
    "{ __schema { types { name kind fields { name type { name ofType { name } } } } } }";

/// What one run of the program left and answered.
struct Outcome {
    layout: Vec<String>,
    rows: BTreeMap<String, Vec<String>>,
    /// Of the one account, in each of its tables. It was written at slot 20 and then at 10.
    account_slots: Vec<String>,
    /// Sorted, since the published crawler stores blocks in any order.
    buys: Vec<String>,
    types: BTreeMap<String, Value>,
    log: String,
}

async fn run(program: &Path, node: &MockNode) -> Outcome {
    let db = TestDatabase::postgres();
    let log = program.with_extension("log");
    let mut command = Command::new(program);
    command.args([&db.target(), &node.url(), "3"]).env("RUST_LOG", "warn");
    command.stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
    let mut running = Running(command.spawn().unwrap());
    let address = BufReader::new(running.0.stdout.take().unwrap()).lines().next();
    let log = fs::read_to_string(log).unwrap();
    let address = address.expect(&log).unwrap();

    let rows_of = |table: String| {
        // The slot of an account is compared apart.
        let slot = if ACCOUNT_TABLES.contains(&table.as_str()) { "__slot" } else { "" };
        let all = format!("SELECT (to_jsonb(it) - '{slot}')::text FROM {table} it ORDER BY 1");
        let rows = db.lines(&all);
        (table, rows)
    };
    let slot_in = |table| db.lines(&format!("SELECT __slot::text FROM {table}"));
    let answer = ask(&address, BUYS).await;
    let mut buys: Vec<_> =
        answer["listBuy"].as_array().unwrap().iter().map(Value::to_string).collect();
    buys.sort();
    let schema = ask(&address, SCHEMA).await;
    let types = schema["__schema"]["types"].as_array().unwrap();
    Outcome {
        layout: [db.lines(COLUMNS), db.lines(KEYS)].concat(),
        rows: db.lines(TABLES).into_iter().map(rows_of).collect(),
        account_slots: ACCOUNT_TABLES.map(slot_in).concat(),
        buys,
        types: types.iter().map(|it| (it["name"].to_string(), it.clone())).collect(),
        log,
    }
}

async fn ask(address: &str, query: &str) -> Value {
    let request = reqwest::Client::new()
        .post(format!("http://{address}/graphql"))
        .header("content-type", "application/json")
        .body(json!({ "query": query }).to_string());
    let body = request.send().await.unwrap().text().await.unwrap();
    let mut answer: Value = serde_json::from_str(&body).expect(&body);
    assert!(answer["errors"].is_null(), "{answer}");
    answer["data"].take()
}

/// Inner calls of one instruction, at one depth.
fn two_buys_with_one_key() -> TransactionUpdate {
    let pumpfun = carbon_catalogue::program("pumpfun").unwrap().address;
    let data = [&BUY_DISCRIMINATOR[..], &[0; 17]].concat();
    let buy = || Invocation::new(pumpfun, data.clone()).accounts([key("account"); 18]);
    transaction(3, 0, [Invocation::new(key("router"), [1]).calls(buy()).calls(buy())])
}

#[tokio::test]
#[ignore = "needs PostgreSQL and the real data"]
async fn a_published_decoder_stores_and_serves_a_real_block_alike_on_both_cores() {
    let node = MockNode::start();
    node.produce(1, real_transactions("361774429.base64"));
    node.produce(2, real_transactions("432104870.json"));
    node.produce(3, [two_buys_with_one_key()]);
    let theirs = run(&BUILDS.theirs.tables, &node).await;
    let ours = run(&BUILDS.ours.tables, &node).await;

    assert_eq!(ours.layout, theirs.layout);
    for (table, rows) in &ours.rows {
        assert_eq!(*rows, theirs.rows[table], "{table}");
    }
    assert_eq!(ours.types, theirs.types);
    assert_eq!(ours.buys, theirs.buys);
    let buys = ours.buys.len();
    println!(
        "{} tables, {} rows, {buys} buys",
        ours.rows.len(),
        ours.rows.values().flatten().count()
    );
    assert!(buys > 0);
    assert_eq!(buys, ours.rows["buy_instruction"].len());

    assert_eq!(theirs.account_slots, ["10", "10"]);
    assert_eq!(ours.account_slots, ["20", "20"]);
    assert!(
        ours.log.contains("replaced by another call with the same key (1 lost"),
        "{}",
        ours.log
    );
    for warning in ["have no checkpoint", "no cap on `limit`"] {
        assert_eq!(ours.log.matches(warning).count(), 1, "{}", ours.log);
    }
}

#[test]
#[ignore = "needs the published crates, which scripts/test fetches"]
fn drifts_and_jupiters_decoders_compile_with_both_features_on_our_core() {
    let build = ["build", "--ignore-rust-version", "--features=more-tables", "--bin=drop-in"];
    BUILDS.project.cargo(&build);

    let tree = ["tree", "--features=more-tables", "--prefix=none", "--format={p} {f}"];
    let (crates, _) = BUILDS.project.cargo(&tree);
    for name in ["drift-v2", "jupiter-swap", "pumpfun"] {
        let name = format!("carbon-{name}-decoder v2.0.0");
        let line = crates.lines().find(|line| line.starts_with(&name)).unwrap();
        assert!(line.contains("graphql") && line.contains("postgres"), "{line}");
    }
}
