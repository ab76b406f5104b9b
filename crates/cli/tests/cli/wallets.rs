//! Following wallets, with no IDL.

use carbon_core::datasource::TransactionUpdate;
use carbon_test_utils::{
    Invocation, MockNode, TestDatabase, key,
    tokens::{TOKEN, record_sol, record_tokens, send_sol, send_tokens},
    transaction,
};
use solana_account::Account;

use crate::{Project, runs::*};

const WALLETS: [&str; 3] = ["al", "bo", "cy"];

/// A transfer to the account `to` of `owner`, in a transaction that does not name that owner.
fn payment(slot: u64, index: u64, [to, owner, mint]: [&str; 3]) -> TransactionUpdate {
    let mut update = transaction(slot, index, [send_tokens("bank", to, "payer", slot)]);
    record_tokens(&mut update, ["bank", "payer", mint], Some(slot), Some(0));
    record_tokens(&mut update, [to, owner, mint], Some(0), Some(slot));
    update
}

/// Each wallet is paid in each block: `cy` in gems, and the others in dollars.
fn payments(slot: u64) -> Vec<TransactionUpdate> {
    let pay = |(index, wallet): (u64, &str)| {
        let mint = if wallet == "cy" { "gem" } else { "usd" };
        payment(slot, index, [&format!("{wallet}'s"), wallet, mint])
    };
    (0..).zip(WALLETS).map(pay).collect()
}

fn open_account(node: &MockNode, account: &str, owner: &str) {
    let data = [key("usd").to_bytes(), key(owner).to_bytes()].concat();
    node.set_account(
        key(account),
        Account { lamports: 1, data, owner: TOKEN, ..Account::default() },
    );
}

fn node_up_to(last_slot: u64) -> MockNode {
    let node = MockNode::start();
    (1..=last_slot).for_each(|slot| node.produce(slot, payments(slot)));
    WALLETS.iter().for_each(|wallet| open_account(&node, &format!("{wallet}'s"), wallet));
    node
}

fn transfers(node: &MockNode, db: &TestDatabase, wallets: &[&str], flags: &str) -> String {
    let wallets = String::from_iter(wallets.iter().map(|it| format!("--wallet {} ", key(it))));
    format!(
        "index --dataset transfers --source {} --db {} {wallets}{flags}",
        node.url(),
        db.target()
    )
}

/// For each wallet, the slots in which it was paid.
fn paid(db: &TestDatabase) -> [String; 3] {
    WALLETS.map(|wallet| {
        let theirs = format!("destination_owner = '{}'", key(wallet));
        db.lines(&format!("SELECT slot FROM solana_transfers WHERE {theirs} ORDER BY slot"))
            .concat()
    })
}

async fn an_added_wallet_gets_its_past_and_a_removed_one_keeps_its_rows(db: TestDatabase) {
    let project = Project::new();
    let node = node_up_to(6);
    let status = || project.ok(&format!("status --db {}", db.target()));
    project.ok(&transfers(&node, &db, &["al"], "--from-slot 1 --to-slot 2"));
    assert_eq!(paid(&db), ["12", "", ""]);
    project.ok(&transfers(&node, &db, &["al", "bo"], "--to-slot 4"));
    assert_eq!(paid(&db), ["1234", "1234", ""]);
    assert!(
        status()
            .starts_with("transfers\n  Slots 1 to 4: complete for 2 wallets, proven by hashes\n")
    );
    assert_eq!(db.lines("SELECT count(*) FROM carbon_selections"), ["1"]);

    let fetched = node.requests("getBlock").len();
    project.ok(&transfers(&node, &db, &["bo"], "--to-slot 6"));
    assert_eq!(node.requests("getBlock").len() - fetched, 2);
    assert_eq!(paid(&db), ["1234", "123456", ""]);

    project.ok(&transfers(&node, &db, &["cy"], "--from-slot 1 --to-slot 5 --reindex"));
    assert_eq!(paid(&db), ["1234", "123456", "12345"]);
    assert!(status().contains("Slots 1 to 4: complete for 3 wallets"));
}

async fn amounts_have_a_view_in_whole_tokens_and_a_wallet_an_index(db: TestDatabase) {
    let project = Project::new();
    let node = node_up_to(5);
    project.ok(&transfers(&node, &db, &["al"], "--from-slot 5 --to-slot 5"));
    assert_eq!(db.lines("SELECT ui_amount FROM solana_transfers_ui"), ["0.000005"]);

    let history =
        "SELECT * FROM solana_transfers WHERE source_owner = 'x' OR destination_owner = 'x'";
    let plan = if db.target().contains("://") {
        db.lines(&format!("SET enable_seqscan = off; EXPLAIN {history}"))
    } else {
        db.lines(&format!("EXPLAIN QUERY PLAN {history}"))
    };
    assert_eq!(plan.concat().matches("carbon_index_").count(), 2, "{plan:?}");
}

carbon_test_utils::in_both_stores!(
    an_added_wallet_gets_its_past_and_a_removed_one_keeps_its_rows,
    amounts_have_a_view_in_whole_tokens_and_a_wallet_an_index,
);

#[test]
fn a_mint_and_a_program_each_narrow_the_rows_further() {
    let project = Project::new();
    let node = node_up_to(2);
    let mut routed = transaction(
        3,
        0,
        [Invocation::new(carbon_test_utils::sample::DEX, []).calls(send_sol("payer", "al", 1))],
    );
    record_sol(&mut routed, "al", 0, 1);
    node.produce(3, [routed]);
    let usd = format!("--mint {}", key("usd"));
    for (wallets, flags, expected) in [
        (&[][..], &*usd, ["12", "12", ""]),
        (&["al", "cy"], &*usd, ["12", "", ""]),
        (&[], "--idl sample_dex.json", ["3", "", ""]),
        (&[], "--idl sample_dex.json --all-transactions", ["123", "12", "12"]),
    ] {
        let db = TestDatabase::sqlite();
        project.ok(&transfers(&node, &db, wallets, &format!("--from-slot 1 --to-slot 3 {flags}")));
        assert_eq!(paid(&db), expected, "{flags}");
    }
}

#[test]
fn by_address_finds_open_accounts_and_closed_ones_that_the_wallet_named() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    let node = node_up_to(2);
    node.produce(3, [payment(3, 0, ["closed", "al", "usd"])]);
    let mut close = transaction(
        4,
        0,
        [Invocation::new(TOKEN, [9]).accounts(["closed", "payer", "al"].map(key))],
    );
    record_tokens(&mut close, ["closed", "al", "usd"], Some(0), None);
    node.produce(4, [close]);

    let flags = "--by-address --from-slot 1 --to-slot 4";
    project.ok(&transfers(&node, &db, &["al"], flags));
    assert_eq!(paid(&db), ["123", "", ""]);
    assert_eq!(node.requests("getTransaction").len(), 4);
    let status = project.ok(&format!("status --db {}", db.target()));
    assert!(
        status.contains("on the node's word; it can miss transfers to a token account"),
        "{status}"
    );

    project.ok(&transfers(&node, &db, &["al", "bo"], flags));
    assert_eq!(paid(&db), ["123", "12", ""]);
    assert_eq!(node.requests("getTransaction").len(), 6, "only the added wallet's are fetched");

    let with_a_mint = transfers(&node, &db, &["al"], &format!("{flags} --mint {}", key("usd")));
    project.refuses(&with_a_mint, &["--by-address", "--mint"]);
    project.refuses(&transfers(&node, &db, &[], flags), &["no address to list for transfers"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_is_asked_for_every_transaction_and_a_lost_fork_is_undone() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    let node = node_up_to(2);
    node.finalize(2);
    let flags = format!("--from-slot 1 --commitment confirmed {}", grpc(&node));
    let mut running = start(&project, &transfers(&node, &db, &["al"], &flags));
    node.requested("geyserSubscribe", 1).await;
    node.produce(3, payments(3));
    eventually(&mut running, || last_slot(&db) == Some(3));
    assert_eq!(paid(&db), ["123", "", ""]);
    node.fork_at(2);
    node.produce(4, payments(4));
    eventually(&mut running, || last_slot(&db) == Some(4));
    assert_eq!(paid(&db), ["124", "", ""]);
    let request = format!("{:?}", node.requests("geyserSubscribe"));
    assert!(!request.contains(&key("al").to_string()), "{request}");
}

#[test]
fn a_list_is_relative_to_its_config_and_a_bad_line_is_named_but_not_quoted() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    let node = node_up_to(1);
    let config = format!("wallet = ['ours.csv', '{}']\nsource = '{}'", key("cy"), node.url());
    project.write("conf/carbon.toml", config);
    let index = format!("index conf/carbon.toml --from-slot 1 --to-slot 1 --db {}", db.target());
    project.write("conf/ours.csv", format!("name;address\nAl;{}\nBo;hunter22\n", key("al")));
    assert!(!project.refuses(&index, &["ours.csv: line 3"]).contains("hunter22"));
    assert!(
        !project.refuses(&format!("{index} --wallet hunter22"), &["neither"]).contains("hunter22")
    );

    project.write("conf/ours.csv", format!("name;address\nAl;{}\n", key("al")));
    project.ok(&index);
    assert_eq!(paid(&db), ["1", "", "1"]);
    assert_eq!(db.lines("SELECT count(*) FROM solana_balances"), ["2"]);
    assert_eq!(db.lines("SELECT count(*) FROM solana_transactions"), ["2"]);
    project.refuses(&format!("{index} --idl sample_dex.json"), &["name one with --dataset"]);
}

#[test]
fn a_transaction_whose_calls_were_not_recorded_is_listed() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    let node = MockNode::start();
    let mut old = payments(1);
    old[0].meta.inner_instructions = None;
    node.produce(1, old);
    project.ok(&transfers(
        &node,
        &db,
        &[],
        "--from-slot 1 --to-slot 1 --dataset swaps --retries 0",
    ));
    let listed = db.lines("SELECT tx_index, program FROM carbon_truncated_logs ORDER BY program");
    assert_eq!(listed, ["0|swaps", "0|transfers"]);
}
