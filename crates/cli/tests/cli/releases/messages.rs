//! The NATS messages of a published stream, one to a line in hex.

use std::{fs, path::Path};

use async_nats::jetstream::stream::Config;
use carbon_nats::{Jet, Nats};
use carbon_test_utils::{MockNode, TestDatabase, TestNats};

use super::{Recording, releases};
use crate::{Project, runs::*};

const FILE: &str = "blocks.nats.hex";
const STREAM: &str = "blocks";

/// Slot 4 is skipped, so a stream that ends there ends with a mark.
fn chain() -> MockNode {
    let node = MockNode::start();
    for slot in [1, 2, 3, 5, 6] {
        node.produce(slot, swaps(slot, slot));
    }
    node
}

fn publish(project: &Project, node: &MockNode, nats: &TestNats, last_slot: u64) -> String {
    let places = format!("--source {} --queue {}", node.url(), nats.url());
    project.ok(&format!("publish {places} --from-slot 1 --to-slot {last_slot}"))
}

async fn connect(nats: &TestNats) -> Jet {
    Jet::connect(&Nats::new(&nats.url()).unwrap()).await.unwrap()
}

async fn record(recording: &Recording) {
    let nats = TestNats::start(1, "");
    publish(&recording.project, &chain(), &nats, 4);
    let stream = connect(&nats).await.stream(STREAM).await.unwrap().unwrap();
    let mut lines = String::new();
    for number in 1..=stream.cached_info().state.last_sequence {
        lines += &hex::encode(stream.get_raw_message(number).await.unwrap().payload);
        lines += "\n";
    }
    fs::write(recording.folder.join(FILE), lines).unwrap();
}

async fn check_that_it_is_read_and_continued(folder: &Path) {
    let nats = TestNats::start(1, "");
    let jet = connect(&nats).await;
    let config = Config { subjects: vec![jet.subject(STREAM)], ..Config::default() };
    jet.stream_or_new(STREAM, config).await.unwrap();
    for line in fs::read_to_string(folder.join(FILE)).unwrap().lines() {
        let message = hex::decode(line).unwrap();
        let sent = jet.context().publish(jet.subject(STREAM), message.into()).await;
        sent.unwrap().await.unwrap();
    }

    let project = Project::new();
    let node = chain();
    let db = TestDatabase::sqlite();
    let read = format!("index --idl sample_dex.json --source {} --db {}", nats.url(), db.target());
    project.ok(&format!("{read} --to-slot 4"));
    assert!(publish(&project, &node, &nats, 6).starts_with("Published 2 blocks"));
    project.ok(&format!("{read} --to-slot 6"));
    check_against_an_unbroken_run(&project, &node, &db, 6);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs NATS"]
async fn a_stream_of_any_release_is_read_and_continued() {
    let recording = Recording::start();
    record(&recording).await;
    check_that_it_is_read_and_continued(&recording.folder).await;
    for folder in releases() {
        check_that_it_is_read_and_continued(&folder).await;
    }
}
