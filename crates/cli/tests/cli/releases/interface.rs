//! The flags, config keys, status keys and queries that were released. These lists only grow.

use carbon_test_utils::{MockNode, TestDatabase, key};
use serde_json::{Value, json};

use crate::{Project, runs::*, server::Server};

const NODE: &str = "-u --url --header --requests-per-second --retries";
const SELECTION: &str = "--idl --overrides --from-slot --to-slot --include-failed --strict";
/// One config serves `index`, `backfill`, `worker` and `publish`, so each takes all of these.
const SETTINGS: &str = "--source --db --index --metrics --by-address --trust-node --commitment \
    --concurrency --cursor --live --live-token --accounts --snapshot-every --queue --shard-slots \
    --shard-timeout --keep-hours --replicas --nats-creds --nats-nkey --nats-ca --nats-cert --nats-key";
const GENERATOR: &str = "-o --out-dir -n --name -i --idl --version-name --program-id --overrides \
    --event-hints --no-docs --with-postgres --with-graphql --carbon --package-version --with-serde \
    --with-base58 --postgres-mode";

const COMMANDS: [(&str, &[&str]); 13] = [
    ("init", &[NODE, "--idl --source --db --force"]),
    ("index", &[NODE, SELECTION, SETTINGS]),
    ("backfill", &[NODE, SELECTION, SETTINGS]),
    ("worker", &[NODE, SELECTION, SETTINGS]),
    ("publish", &[NODE, SELECTION, SETTINGS]),
    ("decode", &[NODE, SELECTION, "--source"]),
    ("status", &["--db --json"]),
    ("serve", &["--db --listen --max-page-size --timeout"]),
    ("redecode", &[NODE, "--idl --overrides --db"]),
    (
        "parse",
        &[
            NODE,
            GENERATOR,
            "--no-clean --standalone --description --license --keywords --categories",
            "-s --standard -c --as-crate",
        ],
    ),
    (
        "scaffold",
        &[
            NODE,
            GENERATOR,
            "-s --data-source -d --decoder -m --metrics --force --idl-url --idl-standard",
        ],
    ),
    ("idl diff", &[NODE]),
    ("idl upgrades", &[NODE]),
];

#[test]
fn every_released_flag_is_still_known() {
    let project = Project::new();
    // The parser stops at the first flag that it does not know, and nothing is run.
    let is_known = |command: &str, flag: &str| {
        let output = project.command(command.split(' ').chain([flag, "--unheard-of"])).output();
        let message = String::from_utf8(output.unwrap().stderr).unwrap();
        assert!(message.starts_with("error: "), "{message}");
        !message.contains(&format!("unexpected argument '{flag}'"))
            && !message.contains("unrecognized subcommand")
    };
    assert!(!is_known("index", "--never-released") && !is_known("never-released", "--db"));
    for (command, groups) in COMMANDS {
        for flag in groups.iter().flat_map(|group| group.split_whitespace()) {
            assert!(is_known(command, flag), "carbon {command} {flag}");
        }
    }
    assert!(project.ok("completions bash").contains("redecode"));
}

#[test]
fn every_released_config_key_is_still_read() {
    let project = Project::new();
    project.write("fixes.toml", "");
    let config = r#"
        idl = ["sample_dex.json"]
        overrides = "fixes.toml"
        source = "${LEDGER}"
        db = "named.db"
        from_slot = 101
        to-slot = "103"
        include_failed = true
        strict = "false"
        index = ["sample_dex_ix_swap(pool, slot)"]
        metrics = "127.0.0.1:0"
        by_address = false
        trust_node = false
        commitment = "Finalized"
        concurrency = 2
        cursor = "main"
        live_token = "token"
        accounts = false
        snapshot_every = 60
        url = "http://127.0.0.1:1"
        header = ["x-token: value"]
        requests_per_second = 1_000
        retries = 3
        queue = ["nats://127.0.0.1:1", "nats://127.0.0.1:2"]
        shard_slots = 0x10
        shard_timeout = 5
        keep_hours = 1
        replicas = 1
        nats_creds = "user.creds"
        nats_nkey = "seed"
        nats_ca = "ca.pem"
        nats_cert = "cert.pem"
        nats_key = "key.pem"
    "#;
    project.write("carbon.toml", config);
    project.ok("index");
    assert!(project.path("named.db").exists());
    assert_eq!(project.status()["tables"]["sample_dex_ix_swap"]["rows"], 6);

    project.write("carbon.toml", format!("{config}\nlive = \"ws://127.0.0.1:1\""));
    project.refuses("index", &["--live need a node's URL"]);
}

/// Checks that `actual` has all of `released`. Objects may have gained keys.
#[track_caller]
fn check_holds(actual: &Value, released: &Value) {
    match (actual, released) {
        (_, Value::Object(keys)) => {
            for (key, value) in keys {
                check_holds(actual.get(key).unwrap_or_else(|| panic!("{key}: {actual}")), value);
            }
        }
        (Value::Array(ours), Value::Array(items)) if ours.len() == items.len() => {
            ours.iter().zip(items).for_each(|(actual, released)| check_holds(actual, released));
        }
        _ => assert_eq!(actual, released),
    }
}

#[tokio::test]
async fn released_status_keys_and_queries_give_the_same_answers() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    let node = MockNode::start();
    (1..=6).for_each(|slot| node.produce(slot, swaps(slot, slot)));
    project.ok(&index(&node, &db.target(), "--from-slot 1 --to-slot 2"));
    project.ok(&index(&node, &db.target(), "--from-slot 5 --to-slot 6"));
    project.ok(&format!("index --idl sample_dex.json --source blocks --db {}", db.target()));

    let program = carbon_test_utils::sample::DEX.to_string();
    let released = json!({
        "cursors": [
            { "name": "blocks-1", "first_slot": 1, "last_slot": 2, "finalized_slot": 2,
              "proven": true, "programs": [program], "lag": 4 },
            { "name": "blocks-5", "first_slot": 5, "last_slot": 6 },
        ],
        "holes": [{ "first_slot": 3, "last_slot": 4 }],
        "loose_slots": [
            { "first_slot": 100, "last_slot": 101 },
            { "first_slot": 103, "last_slot": 103 },
        ],
        "tables": { "sample_dex_ix_swap": { "rows": 10, "by_fit": { "exact": 9, "short": 1 } } },
        "undecoded": [
            { "program": program, "name": null, "reason": "unknown_discriminator", "rows": 4 },
        ],
    });
    let status = project.ok(&format!("status --json --db {}", db.target()));
    let status: Value = serde_json::from_str(&status).unwrap();
    check_holds(&status, &released);
    assert!(status["format"].is_u64() && status["cursors"][0]["committed_at"].is_u64());

    let query = r#"query($where: Where_sample_dex_ix_swap, $slots: BigIntFilter) {
        carbonStatus
        swaps: sample_dex_ix_swap(where: $where, orderBy: "amount_in", descending: true, first: 1) {
            ...Swaps
        }
        sample_dex_event_trade(where: { slot: $slots }) { rows { slot via duplicate } next }
        carbon_undecoded(first: 1) { rows { program name reason raw_data raw_accounts } }
        carbon_truncated_logs { rows { program } }
    }
    fragment Swaps on Page_sample_dex_ix_swap { rows { ...Swap } }
    fragment Swap on Row_sample_dex_ix_swap {
        slot path ordinal tx_index block_time fee_payer failed fit amount_in pool remaining_accounts
    }"#;
    let variables = json!({
        "where": {
            "slot": { "gt": 1, "gte": "2", "lt": 7, "lte": 6, "ne": 6, "in": [2, 5, 6] },
            "failed": { "eq": false },
            "raw_data": { "isNull": true },
        },
        "slots": { "eq": 1 },
    });
    let answer = Server::start(&project, &db).ask(query, variables).await;
    let data = json!({
        "carbonStatus": released,
        "swaps": { "rows": [{
            "slot": "5", "path": "0", "ordinal": "0", "tx_index": "0", "block_time": "1750000005",
            "fee_payer": key("payer").to_string(), "failed": false, "fit": "exact", "amount_in": "5",
            "pool": key("pool").to_string(), "remaining_accounts": [],
        }] },
        "sample_dex_event_trade": {
            "rows": [{ "slot": "1", "via": "cpi", "duplicate": false }],
            "next": null,
        },
        "carbon_undecoded": { "rows": [{
            "program": program, "name": null, "reason": "unknown_discriminator",
            "raw_data": "dW5rbm93biE=", "raw_accounts": [],
        }] },
        "carbon_truncated_logs": { "rows": [] },
    });
    check_holds(&answer, &json!({ "data": data }));
}
