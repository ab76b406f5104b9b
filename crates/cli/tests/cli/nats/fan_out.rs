//! Many indexers on one published stream.

use carbon_test_utils::{TestDatabase, TestNats};

use super::node_up_to;
use crate::{Project, runs::*};

#[test]
#[ignore = "needs NATS and PostgreSQL"]
fn two_pipelines_on_one_stream_end_with_a_direct_runs_tables_whoever_is_restarted() {
    let (project, mut chain, mut nats) = (Project::new(), Chain::new(), TestNats::start(1, ""));
    let [steady_db, restarted_db, following_db] =
        [TestDatabase::postgres(), TestDatabase::sqlite(), TestDatabase::sqlite()];
    let (url, confirmed) = (nats.url(), "--from-slot 1 --commitment confirmed");
    let publish = format!(
        "publish --source {} {confirmed} {} --queue {url}",
        chain.node.url(),
        grpc(&chain.node)
    );
    let read = |db: &TestDatabase| {
        start(
            &project,
            &format!(
                "index --idl sample_dex.json --source {url} --commitment confirmed --db {}",
                db.target()
            ),
        )
    };
    let mut steady = read(&steady_db);
    let mut following = start(
        &project,
        &index(&chain.node, &following_db.target(), &format!("{confirmed} --live {url}")),
    );
    for round in 0..6 {
        let (_publisher, mut restarted) = (start(&project, &publish), read(&restarted_db));
        let last = chain.grow(25);
        eventually(&mut restarted, || last_slot(&restarted_db) == Some(last));
        if round == 3 {
            nats.kill(0);
            nats.revive(0);
        }
        chain.grow(10);
    }
    let (_publisher, mut restarted, last) =
        (start(&project, &publish), read(&restarted_db), chain.grow(5));
    let all = [
        (&mut steady, &steady_db),
        (&mut restarted, &restarted_db),
        (&mut following, &following_db),
    ];
    for (running, db) in all {
        eventually(running, || last_slot(db) == Some(last));
    }
    project.refuses(&format!("index --idl sample_dex.json --source {url}"), &["below finality"]);
    for db in [&steady_db, &restarted_db, &following_db] {
        check_against_an_unbroken_run(&project, &chain.node, db, last);
    }
}

#[test]
#[ignore = "needs NATS"]
fn a_range_is_published_once_and_a_reader_that_needs_more_is_told() {
    let (project, mut nats, node) = (Project::new(), TestNats::start(1, ""), node_up_to(30));
    let publish = format!(
        "publish --idl sample_dex.json --source {} --queue {} --from-slot 10",
        node.url(),
        nats.url()
    );
    assert!(project.ok(&format!("{publish} --to-slot 20")).starts_with("Published 10 blocks"));
    assert!(project.ok(&format!("{publish} --to-slot 28")).starts_with("Published 6 blocks"));

    // Slot 28 is skipped, and nothing after it is in the stream.
    let read = format!("index --source {} --to-slot 28 --idl", nats.url());
    project.ok(&format!("{read} sample_dex.json"));
    assert_eq!(project.status()["tables"]["sample_dex_ix_swap"]["rows"], 16);
    project.refuses(
        &format!("{read} sample_dex.json --from-slot 5"),
        &["slot 5 is owed", "nothing before slot 10"],
    );
    let other = carbon_test_utils::key("other");
    project.refuses(
        &format!("{read} {other}=sample_dex.json --db other.db"),
        &[&format!("published without the program {other}")],
    );
    project.refuses(&publish.replace("slot 10", "slot 5"), &["began at slot 10"]);

    nats.kill(0);
    project.refuses(&publish, &["cannot connect to NATS"]);
    project.refuses(&format!("{read} sample_dex.json --db new.db"), &["cannot connect to NATS"]);
}
