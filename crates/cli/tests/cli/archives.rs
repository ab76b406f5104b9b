//! History from Old Faithful's files: alone, before a node and a stream, and in shards.

use std::{fs, ops::RangeInclusive};

use carbon_test_utils::{
    MockNode, TestDatabase, TestNats,
    archives::{CarWriter, EpochWriter, FileServer},
};

use crate::{Project, runs::*};

const CHAIN_DATASETS: &str = "--dataset blocks,transactions,balances,transfers,swaps";

/// A node with the blocks 1 to `tip`. The folder `epochs` has those up to `last_archived`.
fn publish(project: &Project, last_archived: u64, tip: u64) -> MockNode {
    let node = MockNode::start();
    let mut epochs = EpochWriter::new(&project.path("epochs"), 0);
    for slot in 1..=tip {
        node.produce(slot, swaps(slot, slot));
        if slot <= last_archived {
            epochs.add(slot, &swaps(slot, slot)).unwrap();
        }
    }
    epochs.finish().unwrap();
    node
}

fn write_car(project: &Project, name: &str, slots: RangeInclusive<u64>) {
    let mut writer = CarWriter::default();
    let blocks = slots.flat_map(|slot| writer.block(slot, slot - 1, &swaps(slot, slot)));
    project.write(name, [CarWriter::header(), blocks.collect()].concat());
}

/// What a run prints that fails after it has read some blocks.
fn failure_of(project: &Project, args: &str) -> String {
    let output = project.command(args.split(' ')).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
#[ignore = "needs the real data"]
fn real_blocks_over_http_with_cuts_and_no_index_give_a_crawls_tables() {
    let project = Project::new();
    let node = MockNode::start();
    let mut epochs = EpochWriter::new(&project.path("epochs"), 0);
    let names = ["254170887.base64", "254170887.base64", "361774429.base64", "432104870.json"];
    // The first is not asked for, so the start has to be searched for.
    for (slot, name) in [5, 6, 8, 9].into_iter().zip(names) {
        let transactions = real_transactions(name);
        epochs.add(slot, &transactions).unwrap();
        node.produce(slot, transactions);
    }
    epochs.finish().unwrap();
    fs::remove_file(project.path("epochs/0/epoch-0-slot-ranges.raw")).unwrap();
    let server = FileServer::start(&project.path("epochs"));
    server.cut_every(2);

    for (wanted, table) in [
        (CHAIN_DATASETS, "solana_swaps"),
        ("--program meteora-dlmm --program pumpfun --include-failed", "pumpfun_ix_buy"),
    ] {
        let tables_from = |source: String| {
            let db = TestDatabase::sqlite();
            project.ok(&format!(
                "index {wanted} {source} --from-slot 6 --to-slot 9 --db {}",
                db.target()
            ));
            contents(&db.target())
        };
        let crawled = tables_from(format!("--source {}", node.url()));
        assert!(!crawled[table].is_empty());
        assert!(tables_from(format!("--archive {}", server.url(""))) == crawled);
    }
}

#[test]
fn the_archive_the_node_and_the_stream_form_one_run() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    let node = publish(&project, 30, 40);
    let flags = format!("--archive epochs --from-slot 1 {}", grpc(&node));
    let mut running = start(&project, &index(&node, &db.target(), &flags));
    eventually(&mut running, || last_slot(&db) == Some(40));
    eventually(&mut running, || !node.requests("geyserSubscribe").is_empty());
    (41..=45).for_each(|slot| node.produce(slot, swaps(slot, slot)));
    eventually(&mut running, || last_slot(&db) == Some(45));
    let asked = node.requests("getBlock");
    assert!(asked.iter().all(|request| request.params[0].as_u64() > Some(30)));
    drop(running);
    check_against_an_unbroken_run(&project, &node, &db, 45);
}

#[test]
fn an_archive_alone_keeps_what_it_has_and_names_the_epoch_that_it_lacks() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    let node = publish(&project, 30, 30);
    project.write("config/carbon.toml", "idl = '../sample_dex.json'\narchive = '../epochs'");
    let index = format!("index config/carbon.toml --db {}", db.target());
    project.refuses(&index, &["give --from-slot"]);
    project.ok(&format!("{index} --from-slot 1 --to-slot 12"));
    assert!(failure_of(&project, &index).contains("epoch 1 is not in the archive"));
    check_against_an_unbroken_run(&project, &node, &db, 30);
}

#[test]
fn single_car_files_are_read_in_any_order_and_join_into_one_range() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    write_car(&project, "a.car", 1..=10);
    write_car(&project, "b.car", 11..=20);
    write_car(&project, "c.car", 21..=30);
    let index = format!("index --idl sample_dex.json --db {}", db.target());
    project.ok(&format!("{index} --source c.car"));
    project.ok(&format!("{index} --source a.car"));
    let failure = failure_of(&project, "index --idl sample_dex.json --source c.car --source a.car");
    assert!(failure.contains("block 21 builds on block 20, which the archive lacks"));
    project.ok(&format!("{index} --source c.car --source a.car --source b.car"));
    check_against_an_unbroken_run(&project, &publish(&project, 0, 30), &db, 30);
}

#[test]
fn mistakes_are_refused_by_name() {
    let project = Project::new();
    let node = publish(&project, 3, 3);
    project.write("text.car", "these are no sections, though the name says so");
    for (flags, cause) in [
        ("--archive nowhere".into(), "is no folder"),
        ("--archive epochs --source blocks".into(), "alone, or beside a node's URL"),
        ("--source text.car".into(), "not a CAR file"),
        ("--source absent.car".into(), "there is no such file"),
        ("--source text.car --source blocks".into(), "cannot be read with other sources"),
        (format!("--archive epochs --source {} --by-address", node.url()), "neither --by-address"),
        ("--snapshot any.tar.zst".into(), "add --accounts"),
        ("--snapshot text.car --accounts".into(), "neither zstd nor LZ4"),
    ] {
        project.refuses(&format!("index --idl sample_dex.json {flags}"), &[cause]);
    }
}

#[test]
#[ignore = "needs NATS and PostgreSQL"]
fn workers_share_an_archive_with_no_node() {
    let project = Project::new();
    let db = TestDatabase::postgres();
    let nats = TestNats::start(1, "");
    let node = publish(&project, 60, 60);
    let flags = format!(
        "--idl sample_dex.json --archive epochs --db {} --queue {}",
        db.target(),
        nats.url()
    );
    let _workers = [(); 2].map(|()| start(&project, &format!("worker {flags}")));
    project.ok(&format!("backfill {flags} --from-slot 1 --to-slot 60 --shard-slots 10"));
    check_against_an_unbroken_run(&project, &node, &db, 60);
}
