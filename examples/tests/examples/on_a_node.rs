//! The examples that read from a node, on the mock one.

use std::{
    io::{BufRead, BufReader, Lines},
    process::{Child, ChildStdout, Command, Stdio},
};

use carbon_pumpfun_decoder::{
    accounts::bonding_curve::BondingCurve, events::trade_event::TradeEventEvent, instructions::Sell,
};
use carbon_test_utils::{Invocation, MockNode, TestDatabase, key, sample, transaction};
use solana_account::Account;

struct Example(Child, Lines<BufReader<ChildStdout>>);

impl Example {
    fn start(binary: &str, args: &[&str]) -> Self {
        Self::of(Command::new(binary).args(args))
    }

    fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    #[track_caller]
    fn prints(&mut self, expected: &[&str]) {
        let lines: Vec<_> = self.1.by_ref().take(expected.len()).map(Result::unwrap).collect();
        assert_eq!(lines, expected);
    }
}

impl Drop for Example {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn send_memo(node: &MockNode, slot: u64, text: &str) {
    let memo = Invocation::new(carbon_memo_program_decoder::PROGRAM_ID, text);
    node.produce(slot, [transaction(slot, 0, [memo])]);
}

#[test]
fn crawl_program() {
    let node = MockNode::start();
    send_memo(&node, 1, "first");
    send_memo(&node, 3, "second");
    let mut example = Example::start(env!("CARGO_BIN_EXE_crawl-program"), &[&node.url()]);
    example.prints(&[r#"slot 1: "first""#, r#"slot 3: "second""#]);
    send_memo(&node, 4, "new");
    example.prints(&[r#"slot 4: "new""#]);
}

#[test]
fn account_state() {
    let (node, curve) = (MockNode::start(), key("curve"));
    let write = |slot, tokens: u64| {
        let data =
            [BondingCurve::DISCRIMINATOR, &[0; 16], &tokens.to_le_bytes(), &[0; 200]].concat();
        let owner = carbon_pumpfun_decoder::PROGRAM_ID;
        node.produce(slot, []);
        node.set_account(curve, Account { lamports: 1, data, owner, ..Account::default() });
        format!("slot {slot}: {curve} has {tokens} tokens left")
    };
    let loaded = write(1, 900);
    let mut example =
        Example::start(env!("CARGO_BIN_EXE_account-state"), &[&node.url(), &node.ws_url()]);
    example.prints(&[&loaded]);
    example.prints(&[&write(2, 700)]);
}

#[test]
fn two_subscribers() {
    let node = MockNode::start();
    [1, 2, 4].into_iter().for_each(|slot| send_memo(&node, slot, "memo"));
    let mut example =
        Example::start(env!("CARGO_BIN_EXE_two-subscribers"), &[&node.url(), "1", "4"]);
    example.prints(&["block 1", "block 2", "block 4", "3 transactions"]);
    assert_eq!(node.requests("getBlock").len(), 3);
}

#[tokio::test]
async fn yellowstone_alerts() {
    let (node, mint) = (MockNode::start(), key("mint"));
    let mut example = Example::of(
        Command::new(env!("CARGO_BIN_EXE_yellowstone-alerts"))
            .arg(node.grpc_url())
            .env("X_TOKEN", MockNode::KEY),
    );
    node.requested("geyserSubscribe", 1).await;
    let sale = |sol: u64| {
        let event = [
            TradeEventEvent::DISCRIMINATOR,
            mint.as_ref(),
            &(sol * 1_000_000_000).to_le_bytes(),
            &[0; 65],
        ]
        .concat();
        let sell = Invocation::new(
            carbon_pumpfun_decoder::PROGRAM_ID,
            [Sell::DISCRIMINATOR, &[0; 16]].concat(),
        );
        transaction(1, sol, [sell.accounts([key("account"); 12]).emits(event)])
    };
    node.produce(1, [sale(9), sale(25)]);
    example.prints(&[&format!("25 SOL of {mint}")]);
}

#[tokio::test]
async fn two_providers() {
    let [first, second] = [(); 2].map(|()| MockNode::start());
    let settings = [("FIRST_URL", first.grpc_url()), ("SECOND_URL", second.grpc_url())];
    let tokens = ["FIRST_TOKEN", "SECOND_TOKEN"].map(|name| (name, MockNode::KEY));
    let mut example =
        Example::of(Command::new(env!("CARGO_BIN_EXE_two-providers")).envs(settings).envs(tokens));
    tokio::join!(first.requested("geyserSubscribe", 1), second.requested("geyserSubscribe", 1));
    send_memo(&first, 1, "on both");
    example.prints(&[r#""on both""#]);
    send_memo(&second, 1, "on both");
    send_memo(&second, 2, "on one");
    example.prints(&[r#""on one""#]);
}

async fn pool_volume(db: TestDatabase) {
    let (node, target) = (MockNode::start(), db.target());
    let idl = concat!(env!("CARGO_MANIFEST_DIR"), "/sample/sample_dex.json");
    let start =
        || Example::start(env!("CARGO_BIN_EXE_pool-volume"), &[idl, &node.url(), "1", &target]);
    let swap = |slot, amount| {
        node.produce(slot, [transaction(slot, 0, [sample::swap("pool", amount, None)])])
    };
    let total_at = |slot| {
        let store = carbon_store::SqlStore::new(&target);
        let reached = (0..3_000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            store.cursors().is_ok_and(|all| all.iter().any(|cursor| cursor.last_slot == slot))
        });
        assert!(reached);
        db.lines("SELECT CAST(total AS TEXT) FROM volume").concat()
    };
    node.finalize(1);
    [(1, 1), (2, 20), (3, 300)].into_iter().for_each(|(slot, amount)| swap(slot, amount));
    let killed = start();
    assert_eq!(total_at(3), "321");
    drop(killed);

    node.fork_at(2);
    swap(4, 4_000);
    let _running = start();
    assert_eq!(total_at(4), "4021");
    node.fork_at(1);
    swap(5, 50_000);
    assert_eq!(total_at(5), "50001");
}

/// Kills the example while it holds a block that then loses, and forks again under the next run.
/// `stored_slots` gives the slot of each of its rows, in order, once there is a place for them.
fn check_kills_and_forks(
    node: &MockNode,
    start: impl Fn() -> Example,
    stored_slots: impl Fn() -> Option<Vec<u64>>,
) {
    let swap = |slot| node.produce(slot, [transaction(slot, 0, [sample::swap("pool", 1, None)])]);
    let comes_to_hold = |expected: &[u64]| {
        let has_the_last = || stored_slots().is_some_and(|slots| slots.last() == expected.last());
        for _ in (0..3_000).take_while(|_| !has_the_last()) {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        assert_eq!(stored_slots().unwrap(), expected);
    };
    node.finalize(1);
    (1..=3).for_each(swap);
    let killed = start();
    comes_to_hold(&[1, 2, 3]);
    drop(killed);

    node.fork_at(2);
    swap(4);
    let _running = start();
    comes_to_hold(&[1, 2, 4]);
    node.fork_at(1);
    swap(5);
    comes_to_hold(&[1, 5]);
}

async fn own_dataset(db: TestDatabase) {
    let node = MockNode::start();
    let target = db.target();
    let start = || Example::start(env!("CARGO_BIN_EXE_own-dataset"), &[&node.url(), "1", &target]);
    check_kills_and_forks(&node, start, || {
        carbon_store::SqlStore::status(&target).ok()?.tables.get("fees")?;
        let slots = db.lines("SELECT slot FROM fees WHERE lamports = 5000 ORDER BY slot");
        Some(slots.iter().map(|slot| slot.parse().unwrap()).collect())
    });
}

carbon_test_utils::in_both_stores!(pool_volume, own_dataset);

#[test]
fn own_sink() {
    let node = MockNode::start();
    let folder = tempfile::tempdir().unwrap();
    let idl = concat!(env!("CARGO_MANIFEST_DIR"), "/sample/sample_dex.json");
    let start = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_own-sink"));
        Example::of(command.args([idl, &node.url(), "1"]).current_dir(&folder))
    };
    check_kills_and_forks(&node, start, || {
        let saved = std::fs::read(folder.path().join("index.json")).ok()?;
        let saved: serde_json::Value = serde_json::from_slice(&saved).unwrap();
        let rows = saved["rows"].as_object().unwrap().values();
        let swaps = rows.filter(|row| row["table"] == "sample_dex_ix_swap");
        Some(swaps.map(|row| row["slot"].as_u64().unwrap()).collect())
    });
}

mod nats {
    use carbon_test_utils::TestNats;

    use super::*;

    #[test]
    #[ignore = "needs nats-server and PostgreSQL"]
    fn sharded_backfill() {
        let (node, nats, db) =
            (MockNode::start(), TestNats::start(1, ""), TestDatabase::postgres());
        for slot in [1, 9_000, 15_000, 20_001] {
            node.produce(slot, [transaction(slot, 0, [sample::swap("pool", slot, None)])]);
        }
        let (queue, target) = (nats.url(), db.target());
        let start = |role: [&str; 3]| {
            let args = [&[&*queue, &*target][..], &role].concat();
            Example::start(env!("CARGO_BIN_EXE_sharded-backfill"), &args)
        };
        let idl = concat!(env!("CARGO_MANIFEST_DIR"), "/sample/sample_dex.json");
        let _workers = [(); 2].map(|()| start(["work", idl, &node.url()]));
        start(["plan", "1", "20000"]).prints(&["every shard is stored"]);
        assert_eq!(db.psql("SELECT sum(total) FROM calls WHERE name = 'swap'"), "3");
    }
}
