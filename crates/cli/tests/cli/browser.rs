//! The API and the explorer in a real browser. `tests/browser.js` has the scenarios.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use carbon_test_utils::{MockNode, TestDatabase, key, sample, transaction};

use crate::{
    Project, Running,
    runs::{index, swaps},
    server::Server,
    stdout,
    subscriptions::follow,
};

const HOSTILE: &str = "\"><img src=x onerror=alert(1)><script>alert(2)</script>";

fn browser(scenario: &str, server: &Server) -> Command {
    let mut command = Command::new("node");
    command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser.js"), scenario, &server.url]);
    command
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_page_on_another_origin_sees_new_rows_and_an_undo() {
    let project = Project::new();
    let node = MockNode::start();
    let server = follow(&project, &node, "carbon.db", "--cors *").await;
    let mut app = Running(browser("app", &server).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(app.0.stdout.take().unwrap()).lines();
    let mut next_line = || lines.next().unwrap().unwrap();
    assert_eq!(next_line(), "ready");

    node.produce(2, swaps(2, 20));
    assert_eq!(next_line(), "ROWS 2: 20");
    node.produce(3, swaps(3, 30));
    assert_eq!(next_line(), "ROWS 3: 20,30");
    node.fork_at(2);
    node.produce(4, swaps(4, 40));
    assert_eq!(next_line(), "UNDO 3: 20");
    assert_eq!(next_line(), "ROWS 4: 20,40");
    assert!(app.0.wait().unwrap().success());
}

#[test]
#[ignore = "needs Chromium"]
fn every_view_fits_a_phone_and_on_chain_html_stays_text() {
    let project = Project::new();
    let node = MockNode::start();
    let db = TestDatabase::sqlite();
    node.produce(
        1,
        [transaction(1, 0, [sample::create_pool(HOSTILE), sample::swap("pool", 5, None)])],
    );
    project.write(
        "rollup.toml",
        "[[rollup]]\nname = 'pools'\nfrom = 'sample_dex_ix_create_pool'\n\
        by = ['name', 'minute(block_time)']\ncolumns = { made = 'count()' }",
    );
    project.ok(&index(&node, &db.target(), "rollup.toml --from-slot 1 --to-slot 1"));
    let server = Server::start(&project, &db);
    let signature = db.lines("SELECT signature FROM sample_dex_ix_swap").remove(0);

    let with_the_name = [
        "?table=sample_dex_ix_create_pool".to_owned(),
        "?table=pools".to_owned(),
        format!("?tx={signature}"),
    ];
    let shown = stdout(browser("views", &server).args(&with_the_name).output().unwrap());
    assert_eq!(shown.matches(HOSTILE).count(), 2 * with_the_name.len(), "{shown}");
    let others = ["?", "?slot=1", &format!("?address={}", key("pool")), "?playground"];
    let shown = stdout(browser("views", &server).args(others).output().unwrap());
    assert!(shown.contains("Slots held"), "{shown}");
}

#[test]
#[ignore = "needs Chromium"]
fn the_search_and_the_playground_work_by_keyboard() {
    let project = Project::new();
    project.ok("index --idl sample_dex.json --source blocks");
    let server = Server::of(&project, "carbon.db");
    let reply = stdout(browser("keyboard", &server).output().unwrap());
    assert!(reply.contains("\"totalCount\": 6"), "{reply}");
}
