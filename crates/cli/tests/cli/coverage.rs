//! The flags that change which rows are held.

use std::time::SystemTime;

use carbon_test_utils::{MockNode, TestDatabase, sample};

use crate::{Project, runs::*};

/// The mock node's time of slot 0. Each of its slots takes a second.
const GENESIS_TIME: u64 = 1_750_000_000;
const SECONDS_IN_A_DAY: u64 = 86_400;

fn node_with(slots: impl IntoIterator<Item = u64>) -> MockNode {
    let node = MockNode::start();
    slots.into_iter().for_each(|slot| node.produce(slot, swaps(slot, slot)));
    node
}

fn status(project: &Project, db: &TestDatabase) -> String {
    project.ok(&format!("status --db {}", db.target()))
}

async fn only_some_tables_are_kept_and_the_rest_get_their_past_later(db: TestDatabase) {
    let project = Project::new();
    let node = node_with(1..=4);
    let all = index(&node, &db.target(), "--from-slot 1 --to-slot 4");
    project.ok(&format!("{all} --only sample_dex_ix_swap"));
    let tables = contents(&db.target());
    assert_eq!(tables["sample_dex_ix_swap"].len(), 4);
    assert!(!tables.contains_key("sample_dex_event_trade"));
    assert!(!status(&project, &db).contains("complete"));

    project.ok(&all);
    assert!(status(&project, &db).contains("Slots 1 to 4: complete"));
    check_against_an_unbroken_run(&project, &node, &db, 4);
}

async fn old_rows_are_pruned_and_not_fetched_again(db: TestDatabase) {
    let project = Project::new();
    let today = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() - GENESIS_TIME;
    let node = node_with([5, 3, 1].map(|days_ago| today - days_ago * SECONDS_IN_A_DAY));
    let first = today - 5 * SECONDS_IN_A_DAY;
    let last = today - SECONDS_IN_A_DAY;
    let all = index(&node, &db.target(), &format!("--from-slot {first} --to-slot {last}"));
    project.ok(&all);
    let fetched = node.requests("getBlock").len();

    project.ok(&format!("{all} --keep-days 2"));
    project.ok(&all);
    assert_eq!(db.lines("SELECT slot FROM sample_dex_ix_swap"), [last.to_string()]);
    assert_eq!(node.requests("getBlock").len(), fetched);
    assert!(status(&project, &db).contains(": pruned\n"));
}

async fn a_changed_idl_names_the_reindex_that_gives_its_rows(db: TestDatabase) {
    let project = Project::new();
    let node = node_with(1..=6);
    project.write("old.json", sample::idl().to_string().replace("\"swap\"", "\"exchange\""));
    let old = index(&node, &db.target(), "--from-slot 1 --to-slot 4");
    project.ok(&old.replace("sample_dex.json", "old.json"));

    let resume = index(&node, &db.target(), "--to-slot 6");
    let log = || project.command(resume.split(' ')).output().unwrap().stderr;
    let remedy = "--reindex --from-slot 1 --to-slot 4";
    assert!(String::from_utf8(log()).unwrap().contains(remedy));
    assert_eq!(db.lines("SELECT count(*) FROM sample_dex_ix_exchange"), ["4"]);

    project.ok(&index(&node, &db.target(), remedy));
    assert_eq!(db.lines("SELECT count(*) FROM sample_dex_ix_exchange"), ["0"]);
    assert_eq!(db.lines("SELECT count(*) FROM sample_dex_ix_swap"), ["6"]);
    assert!(!String::from_utf8(log()).unwrap().contains("--reindex"));
}

carbon_test_utils::in_both_stores!(
    only_some_tables_are_kept_and_the_rest_get_their_past_later,
    old_rows_are_pruned_and_not_fetched_again,
    a_changed_idl_names_the_reindex_that_gives_its_rows,
);
