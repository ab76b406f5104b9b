//! A database with unfinished blocks, accounts, shards and loose slots.

use std::{collections::BTreeMap, fs, ops::RangeInclusive, path::Path, time::Duration};

use carbon_store::{Cell, SqlStore, reader::Reader};
use carbon_test_utils::{
    Invocation, MockNode, TestDatabase, TestNats, key, sample::DEX, transaction,
};
use solana_account::Account;

use super::{Recording, releases};
use crate::{Project, runs::*};

const BACKFILL: &str = "--from-slot 1 --to-slot 30 --shard-slots 10";
/// The recording's node lacks this block, so the second shard stops before it.
const LOST_IN_A_SHARD: u64 = 15;
const LAST_FINAL: u64 = 50;
/// The recording's blocks above this one then lose a fork.
const LAST_KEPT: u64 = 51;

/// The chain up to [`LAST_KEPT`], with three accounts.
fn chain() -> MockNode {
    let node = MockNode::start();
    for name in ["a", "b", "c"] {
        node.set_account(key(name), pool(1));
    }
    produce(&node, 1..=LAST_KEPT);
    node.finalize(LAST_FINAL);
    node
}

fn produce(node: &MockNode, slots: RangeInclusive<u64>) {
    for slot in slots.filter(|slot| slot % 7 > 0) {
        node.produce(slot, swaps(slot, slot));
    }
}

fn is_postgres(db: &TestDatabase) -> bool {
    db.target().contains("://")
}

fn file_in(folder: &Path, db: &TestDatabase) -> std::path::PathBuf {
    folder.join(if is_postgres(db) { "interrupted.postgres.sql" } else { "interrupted.sqlite" })
}

fn queue_flags(node: &MockNode, db: &TestDatabase, nats: &TestNats) -> String {
    let flags = index(node, &db.target(), &format!("--queue {}", nats.url()));
    flags.replacen("index ", "", 1)
}

/// The last slot of each unbroken range, however many cursors it is listed as.
fn last_slots(db: &TestDatabase) -> Vec<u64> {
    let cursors = SqlStore::new(db.target()).cursors().unwrap_or_default();
    let goes_on = |slot: &u64| cursors.iter().any(|cursor| cursor.first_slot == slot + 1);
    cursors.iter().map(|cursor| cursor.last_slot).filter(|slot| !goes_on(slot)).collect()
}

/// The tables' rows, less the column that the first release's rows lack.
fn without_call_index(database: &str) -> BTreeMap<String, Vec<Vec<Cell>>> {
    let mut tables = contents(database);
    for table in Reader::new(database, Duration::from_secs(60)).tables().unwrap() {
        if let Some(position) = table.columns.iter().position(|it| it.name == "call_index") {
            tables
                .get_mut(&table.name)
                .unwrap()
                .iter_mut()
                .for_each(|row| drop(row.remove(position)));
        }
    }
    tables
}

async fn record(recording: &Recording, db: &TestDatabase) {
    let project = &recording.project;
    write_idl_with_pools(project);
    let files = "--source blocks --index sample_dex_ix_swap(pool)";
    project.ok(&format!("index --idl sample_dex.json {files} --db {}", db.target()));
    record_shards(project, db);
    record_unfinished_blocks(project, db).await;

    let file = file_in(&recording.folder, db);
    if is_postgres(db) {
        fs::write(file, db.dump()).unwrap();
    } else {
        // The last connection to close moves the write-ahead log into the file.
        let connection = rusqlite::Connection::open(db.target()).unwrap();
        connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        drop(connection);
        fs::copy(db.target(), file).unwrap();
    }
}

/// A finished shard, one that is half done, and another finished one after the hole.
fn record_shards(project: &Project, db: &TestDatabase) {
    let node = chain();
    node.lose(LOST_IN_A_SHARD);
    let nats = TestNats::start(1, "");
    let flags = queue_flags(&node, db, &nats);
    let _worker = start(project, &format!("worker {flags}"));
    project.refuses(&format!("backfill {flags} {BACKFILL}"), &["block 15 exists"]);
    assert_eq!(last_slots(db), [13, 30]);
}

/// Blocks above the root that change, add and close accounts, left by a kill.
async fn record_unfinished_blocks(project: &Project, db: &TestDatabase) {
    let node = chain();
    let stream = MockNode::start();
    produce(&stream, 1..=LAST_FINAL);
    stream.finalize(LAST_FINAL);
    let flags = format!("--from-slot 41 --commitment confirmed --accounts {}", grpc(&stream));
    let mut running = start(project, &index(&node, &db.target(), &flags));
    eventually(&mut running, || pools(db).len() == 3);
    stream.requested("geyserSubscribe", 1).await;

    produce(&stream, LAST_KEPT..=LAST_KEPT);
    stream.produce_with_writes(52, swaps(52, 52), [(key("a"), pool(2)), (key("d"), pool(3))]);
    let mut close = transaction(53, 0, [Invocation::new(DEX, []).accounts([key("b")])]);
    close.meta.pre_balances[2] = 1;
    stream.produce_with_writes(53, [close], [(key("b"), Account::default())]);
    eventually(&mut running, || last_slots(db).last() == Some(&53));
}

#[track_caller]
fn check_that_it_resumes(folder: &Path, db: &TestDatabase) {
    if is_postgres(db) {
        db.restore(&file_in(folder, db));
    } else {
        fs::write(db.target(), fs::read(file_in(folder, db)).unwrap()).unwrap();
    }
    let project = Project::new();
    write_idl_with_pools(&project);
    assert_eq!(last_slots(db), [13, 30, 53]);
    assert_eq!(pools(db), [1, 2, 3]);

    let node = chain();
    produce(&node, 54..=60);
    node.finalize(60);
    let nats = TestNats::start(1, "");
    let flags = queue_flags(&node, db, &nats);
    let _worker = start(&project, &format!("worker {flags}"));
    project.ok(&format!("backfill {flags} {BACKFILL}"));
    project.ok(&index(&node, &db.target(), "--commitment confirmed --to-slot 60"));

    let requests = node.requests("getBlock");
    let whole = requests.iter().filter(|it| it.params[1]["transactionDetails"] == "full");
    let mut fetched: Vec<_> = whole.map(|it| it.params[0].as_u64().unwrap()).collect();
    fetched.sort_unstable();
    assert_eq!(fetched, [15, 16, 17, 18, 19, 20, 51, 54, 55, 57, 58, 59, 60]);
    assert_eq!(last_slots(db), [30, 60]);
    assert_eq!(pools(db), [1, 1, 1]);

    let fresh = if is_postgres(db) { TestDatabase::postgres() } else { TestDatabase::sqlite() };
    project.ok(&index(&node, &fresh.target(), "--from-slot 1 --to-slot 30"));
    project.ok(&index(&node, &fresh.target(), "--from-slot 41 --to-slot 60"));
    project.ok(&format!("index --idl sample_dex.json --source blocks --db {}", fresh.target()));
    let resumed = without_call_index(&db.target());
    for (table, rows) in without_call_index(&fresh.target()) {
        assert!(resumed[&table] == rows, "{table}");
    }
}

async fn check_every_release_and_this_build(make: fn() -> TestDatabase) {
    let recording = Recording::start();
    record(&recording, &make()).await;
    check_that_it_resumes(&recording.folder, &make());
    for folder in releases() {
        check_that_it_resumes(&folder, &make());
    }
}

#[tokio::test]
#[ignore = "needs NATS"]
async fn an_interrupted_sqlite_database_of_any_release_resumes_whole() {
    check_every_release_and_this_build(TestDatabase::sqlite).await;
}

#[tokio::test]
#[ignore = "needs NATS and PostgreSQL"]
async fn an_interrupted_postgres_database_of_any_release_resumes_whole() {
    check_every_release_and_this_build(TestDatabase::postgres).await;
}

#[test]
fn files_that_the_first_release_indexed_give_the_same_rows_again() {
    let project = Project::new();
    let db = rusqlite::Connection::open(project.path("carbon.db")).unwrap();
    db.execute_batch(include_str!("../../releases/473674b/files.sqlite.sql")).unwrap();
    assert_eq!(project.status()["tables"]["sample_dex_event_trade"]["rows"], 12);
    let path = project.path("carbon.db").display().to_string();
    let before = without_call_index(&path);
    project.ok("index --idl sample_dex.json --source blocks");
    assert!(without_call_index(&path) == before);
}
