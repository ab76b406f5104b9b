//! Backfills in shards.

use std::thread::sleep;

use carbon_store::SqlStore;
use carbon_test_utils::{MockNode, TestDatabase, TestNats, sample};

use super::node_up_to;
use crate::{Project, runs::*};

fn flags(node: &MockNode, db: &TestDatabase, nats: &TestNats) -> String {
    format!(
        "--idl sample_dex.json --source {} --db {} --queue {}",
        node.url(),
        db.target(),
        nats.url()
    )
}

fn ranges(db: &TestDatabase) -> Vec<(String, u64, u64)> {
    let held = SqlStore::new(db.target()).cursors().unwrap_or_default();
    held.into_iter().map(|it| (it.name, it.first_slot, it.last_slot)).collect()
}

#[test]
#[ignore = "needs NATS and PostgreSQL"]
fn a_killed_worker_a_killed_server_and_a_frozen_worker_leave_a_single_runs_tables() {
    let (project, db, mut nats) =
        (Project::new(), TestDatabase::postgres(), TestNats::start(3, ""));
    let node = node_up_to(600);
    let flags = flags(&node, &db, &nats);
    let worker = || start(&project, &format!("worker {flags} --requests-per-second 20"));
    let early = worker();
    let plan =
        format!("backfill {flags} --from-slot 1 --to-slot 600 --shard-slots 100 --shard-timeout 2");
    let mut backfill = start(&project, &plan);
    let (mut frozen, mut steady) = (worker(), worker());
    // Shards that meet are listed as one range, so each range has at most one that is unfinished.
    let unfinished = || {
        let last_slots = ranges(&db).into_iter().map(|(_, _, last)| last);
        Vec::from_iter(last_slots.filter(|last| last % 100 != 0))
    };
    let mut cut_off = Vec::new();
    eventually(&mut backfill, || {
        cut_off = unfinished();
        cut_off.len() >= 3
    });
    drop(early);
    signal(&frozen, "STOP");
    let end_of_those_shards = cut_off.iter().max().map(|slot| slot.next_multiple_of(100));
    nats.kill(nats.who_said("new stream leader for '$G > carbon-shards'").unwrap());
    // The one worker that is left finishes the frozen one's shard too.
    eventually(&mut steady, || last_slot(&db) >= end_of_those_shards);
    signal(&frozen, "CONT");

    assert!(backfill.0.wait().unwrap().success());
    sleep(500 * MS);
    assert!(frozen.0.try_wait().unwrap().is_none());
    assert_eq!(ranges(&db), [("blocks-1".into(), 1, 600)]);
    check_against_an_unbroken_run(&project, &node, &db, 600);
}

#[test]
#[ignore = "needs NATS and PostgreSQL"]
fn a_backfill_outlives_its_planner_and_its_queue_and_index_carries_on_from_it() {
    let (project, db, node) = (Project::new(), TestDatabase::postgres(), node_up_to(200));
    let mut nats = TestNats::start(1, "");
    // Slot 140 is skipped, and so is all of the shard from 41 to 60.
    let plan = |nats: &TestNats| {
        format!("backfill {} --from-slot 1 --to-slot 140 --shard-slots 20", flags(&node, &db, nats))
    };
    let mut backfill = start(&project, &plan(&nats));
    let mut worker =
        start(&project, &format!("worker {} --requests-per-second 30", flags(&node, &db, &nats)));
    eventually(&mut backfill, || last_slot(&db) > Some(25));
    signal(&worker, "TERM");
    assert!(worker.0.wait().unwrap().success());
    drop(backfill);

    nats.kill(0);
    project.refuses(&plan(&nats), &["cannot connect to NATS at 127.0.0.1:"]);
    project.refuses(&format!("worker {}", flags(&node, &db, &nats)), &["cannot connect to NATS"]);

    let empty = TestNats::start(1, "");
    let _worker = start(&project, &format!("worker {}", flags(&node, &db, &empty)));
    assert!(project.ok(&plan(&empty)).starts_with("Slots 1 to 140 are in postgres://"));
    assert_eq!(ranges(&db), [("blocks-1".into(), 1, 140)]);
    let fetched =
        |slot: u64| node.requests("getBlock").iter().filter(|it| it.params[0] == slot).count();
    project.ok(&plan(&empty));
    project.ok(&index(&node, &db.target(), "--to-slot 200"));
    assert_eq!((fetched(10), fetched(139), ranges(&db)), (1, 1, vec![("blocks-1".into(), 1, 200)]));
    check_against_an_unbroken_run(&project, &node, &db, 200);
}

#[test]
#[ignore = "needs NATS"]
fn a_shard_that_keeps_failing_is_reported_with_its_cause_and_can_be_retried() {
    let (project, db, nats) = (Project::new(), TestDatabase::sqlite(), TestNats::start(1, ""));
    let (node, holed) = (node_up_to(40), node_up_to(40));
    holed.lose(25);
    let plan = format!(
        "backfill {} --from-slot 1 --to-slot 40 --shard-slots 10",
        flags(&node, &db, &nats)
    );
    let worker = start(&project, &format!("worker {}", flags(&holed, &db, &nats)));
    let output = project.command(plan.split(' ')).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && !message.contains(MockNode::KEY));
    assert!(
        message.contains("slots 21 to 30 failed 5 times") && message.contains("block 25 exists"),
        "{message}"
    );
    drop(worker);

    project.refuses(&plan.replace("slots 10", "slots 8"), &["holds another backfill"]);
    let _worker = start(&project, &format!("worker {}", flags(&node, &db, &nats)));
    project.ok(&plan);
    assert!(node.requests("getBlock").iter().all(|it| it.params[0].as_u64() >= Some(20)));
    check_against_an_unbroken_run(&project, &node, &db, 40);
}

#[test]
#[ignore = "needs NATS"]
fn other_idls_databases_and_plans_are_refused() {
    let (project, db, nats, node) =
        (Project::new(), TestDatabase::sqlite(), TestNats::start(1, ""), node_up_to(40));
    let flags = flags(&node, &db, &nats);
    let plan = format!("backfill {flags} --from-slot 1 --to-slot 40");
    let _backfill = start(&project, &plan);
    project.write("other.json", sample::idl().to_string().replace("fee_tier", "tier"));
    let worker = format!("worker {flags}");
    project.refuses(
        &worker.replace("sample_dex.json", "other.json"),
        &["differs from the backfill", "IDLs"],
    );
    project.refuses(&format!("{worker} --include-failed"), &["differs", "--include-failed"]);
    project.refuses(&worker.replace(&db.target(), "other.db"), &["other.db is not the database"]);
    project.refuses(
        &plan.replace("--from-slot 1", "--from-slot 2"),
        &["holds another backfill, of slots 1 to 40"],
    );
    project.refuses(&plan.replace("--to-slot 40", "--to-slot 41"), &["slot 41 is not final"]);
    project.refuses(&format!("{plan} --trust-node"), &["name their parents"]);
}

#[test]
#[ignore = "needs NATS"]
fn shards_of_two_chains_do_not_join() {
    let (project, db, nats) = (Project::new(), TestDatabase::sqlite(), TestNats::start(1, ""));
    let (node, other) = (node_up_to(20), node_up_to(5));
    other.fork_at(4);
    (5..=20).for_each(|slot| other.produce(slot, swaps(slot, slot)));
    project.ok(&index(&node, &db.target(), "--from-slot 1 --to-slot 10"));
    let flags = flags(&other, &db, &nats);
    let _worker = start(&project, &format!("worker {flags}"));
    project.refuses(
        &format!("backfill {flags} --from-slot 1 --to-slot 20"),
        &["from slot 11 builds on block 10", "different chains"],
    );
    assert_eq!(last_slot(&db), Some(10));
}
