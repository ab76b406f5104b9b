//! From a first slot to the tip, through crashes, outages and forks, in both stores.

use std::{iter::repeat_n, thread::sleep};

use carbon_store::SqlStore;
use carbon_test_utils::{
    Fault, Invocation, MockNode, ReplayWindow, TestDatabase, key, sample::DEX, transaction,
};
use serde_json::json;
use solana_account::Account;

use crate::{Project, runs::*};

async fn fifty_kills_against_a_flaky_node_with_forks_leave_an_unbroken_runs_tables(
    db: TestDatabase,
) {
    let (project, mut chain) = (Project::new(), Chain::new());
    let lives = [grpc(&chain.node), format!("--live {}", chain.node.ws_url())];
    let runs = lives.map(|live| {
        index(&chain.node, &db.target(), &format!("--from-slot 1 --commitment confirmed {live}"))
    });
    let mut places = std::collections::BTreeSet::new();
    for round in 0..50 {
        let mut running = start(&project, &runs[round % 2]);
        // Half of the kills come once it is at work, however slow the machine.
        if round % 4 < 2 {
            let before = last_slot(&db);
            eventually(&mut running, || chain.grow(1) > 0 && last_slot(&db) != before);
        }
        let (blocks, more) = (chain.random.usize(..12), chain.random.u32(..15_000));
        chain.grow(blocks);
        sleep(more * MS / 1_000);
        drop(running);
        places.insert(last_slot(&db));
    }
    assert!(places.len() >= 20, "{places:?}");
    let (mut running, last) = (start(&project, &runs[0]), chain.grow(5));
    eventually(&mut running, || last_slot(&db) == Some(last));
    check_against_an_unbroken_run(&project, &chain.node, &db, last);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn so_does_restarting_postgres_in_mid_run() {
    let (project, db, mut chain) = (Project::new(), TestDatabase::postgres(), Chain::new());
    let flags = format!("--from-slot 1 --commitment confirmed {}", grpc(&chain.node));
    let mut running = start(&project, &index(&chain.node, &db.target(), &flags));
    let mut last = 0;
    for round in 0..4 {
        last = std::thread::scope(|scope| {
            let growing = scope.spawn(|| chain.grow(30));
            sleep(100 * MS);
            if round > 0 {
                db.crash();
            }
            growing.join().unwrap()
        });
        eventually(&mut running, || last_slot(&db) == Some(last));
    }
    check_against_an_unbroken_run(&project, &chain.node, &db, last);
}

async fn an_outage_longer_than_the_replay_window_leaves_no_hole_and_no_repeat(db: TestDatabase) {
    let (project, node, stream) = (Project::new(), MockNode::start(), MockNode::start());
    stream.replay_window(ReplayWindow::Slots(5));
    let mut running =
        start(&project, &index(&node, &db.target(), &format!("--from-slot 1 {}", grpc(&stream))));
    let produce = |on: &MockNode, slots: std::ops::RangeInclusive<u64>| {
        slots.for_each(|slot| on.produce(slot, swaps(slot, slot)))
    };
    stream.requested("geyserSubscribe", 1).await;
    produce(&node, 1..=1);
    produce(&stream, 1..=20);
    eventually(&mut running, || last_slot(&db) == Some(20));

    stream.fail("geyserSubscribe", repeat_n(Fault::Cut, 3));
    stream.disconnect();
    stream.requested("geyserSubscribe", 2).await;
    produce(&stream, 21..=60);
    produce(&node, 2..=54);
    eventually(&mut running, || last_slot(&db) == Some(60));
    produce(&node, 55..=60);
    drop(running);
    check_against_an_unbroken_run(&project, &node, &db, 60);
}

fn write_other_idl(project: &Project) {
    let run = json!({ "name": "run", "discriminator": [1], "accounts": [], "args": [] });
    let other = json!({ "address": key("other").to_string(), "metadata": { "name": "other", "spec": "0.1.0" }, "instructions": [run] });
    project.write("other.json", other.to_string());
}

#[test]
fn through_a_long_backfill_the_other_program_goes_on_following() {
    let (project, node, db) = (Project::new(), MockNode::start(), TestDatabase::sqlite());
    write_other_idl(&project);
    let produce =
        |slots: &[u64]| slots.iter().for_each(|&slot| node.produce(slot, swaps(slot, slot)));
    let rows = |table| contents(&db.target()).get(table).map_or(0, Vec::len);
    produce(&(1..=60).map(|number| number * 50).collect::<Vec<_>>());
    project.ok(&index(&node, &db.target(), "--from-slot 1 --to-slot 3000"));
    produce(&[3_001]);
    let mut running =
        start(&project, &index(&node, &db.target(), "--idl other.json --requests-per-second 20"));
    eventually(&mut running, || rows("sample_dex_ix_swap") == 61);
    assert!(rows("other_ix_run") < 60);
    produce(&[3_002]);
    let cursors = || SqlStore::new(db.target()).cursors().unwrap().len();
    eventually(&mut running, || {
        (rows("other_ix_run"), rows("sample_dex_ix_swap"), cursors()) == (62, 62, 1)
    });
}

async fn an_added_program_is_backfilled_while_the_other_keeps_its_place(db: TestDatabase) {
    let (project, node) = (Project::new(), MockNode::start());
    write_other_idl(&project);
    (1..=12).for_each(|slot| node.produce(slot, swaps(slot, slot)));
    node.finalize(6);
    project.ok(&index(&node, &db.target(), "--from-slot 2 --to-slot 8 --commitment confirmed"));
    node.finalize(12);
    project.refuses(&index(&node, &db.target(), "--index other_ix_run(slot)"), &["no such table"]);
    let report = project.ok(&index(
        &node,
        &db.target(),
        "--idl other.json --to-slot 10 --index other_ix_run(fee_payer,slot)",
    ));
    assert!(!report.contains(TestDatabase::PASSWORD), "{report}");
    let tables = contents(&db.target());
    assert_eq!((tables["other_ix_run"].len(), tables["sample_dex_ix_swap"].len()), (9, 9));

    project.ok(&index(&node, &db.target(), "--from-slot 12 --to-slot 12"));
    let status = project.ok(&format!("status --db {}", db.target()));
    let other = key("other");
    let datasets = format!(
        "other ({other})
  Slots 2 to 10: complete, proven by hashes
  Not held: slots 11 to 12
sample_dex ({DEX})
  Slots 2 to 10: complete, proven by hashes
  Not held: slots 11
  Slots 12 to 12: complete, proven by hashes
Cursor \"blocks-2\": slots 2 to 10, for 2 datasets; 2 slots behind the tip"
    );
    assert!(status.starts_with(&datasets), "{status}");
}

async fn accounts_come_from_a_snapshot_and_the_stream_and_a_gap_brings_another_snapshot(
    db: TestDatabase,
) {
    let (project, node, mut slot) = (Project::new(), MockNode::start(), 0);
    write_idl_with_pools(&project);
    node.replay_window(ReplayWindow::Off);
    for (live, method) in [
        (grpc(&node), "geyserSubscribe"),
        (format!("--live {}", node.ws_url()), "programSubscribe"),
    ] {
        let mut produce = |transactions: Vec<_>, writes: Vec<_>| {
            slot += 1;
            node.produce_with_writes(slot, transactions, writes);
        };
        produce(Vec::new(), ["a", "b", "c"].map(|name| (key(name), pool(1))).into());
        let mut running = start(
            &project,
            &index(&node, &db.target(), &format!("--from-slot 1 --accounts {live}")),
        );
        let mut expect = |expected: &[i64], produce: &mut dyn FnMut(Vec<_>, Vec<_>)| {
            eventually(&mut running, || {
                produce(Vec::new(), Vec::new());
                pools(&db) == expected
            });
        };
        expect(&[1, 1, 1], &mut produce);
        node.requested(method, 1).await;

        let mut close = transaction(0, 0, [Invocation::new(DEX, []).accounts([key("b")])]);
        close.meta.pre_balances[2] = 1;
        produce(vec![close], vec![(key("a"), pool(2)), (key("b"), Account::default())]);
        expect(&[1, 2], &mut produce);

        // No transaction of the program shows this close, and no stream this write.
        let connections = node.requests(method).len();
        node.fail(method, repeat_n(Fault::Cut, 2));
        node.disconnect();
        node.requested(method, connections + 1).await;
        produce(Vec::new(), vec![(key("a"), pool(3)), (key("c"), Account::default())]);
        expect(&[3], &mut produce);
    }
}

#[test]
fn a_source_that_fails_ends_a_run_with_accounts_too() {
    let (project, node) = (Project::new(), MockNode::start());
    let args = index(
        &node,
        "carbon.db",
        &format!("--accounts --live {} --live-token wrong", node.grpc_url()),
    );
    project.refuses(&args, &["check the token"]);
}

carbon_test_utils::in_both_stores!(
    fifty_kills_against_a_flaky_node_with_forks_leave_an_unbroken_runs_tables,
    an_outage_longer_than_the_replay_window_leaves_no_hole_and_no_repeat,
    an_added_program_is_backfilled_while_the_other_keeps_its_place,
    accounts_come_from_a_snapshot_and_the_stream_and_a_gap_brings_another_snapshot,
);
