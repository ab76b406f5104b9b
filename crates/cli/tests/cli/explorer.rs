//! The explorer's pages, as HTML.

use carbon_test_utils::{MockNode, TestDatabase, key, sample, transaction};
use reqwest::StatusCode;

use crate::{Project, runs::index, server::Server};

#[track_caller]
fn has_in_order(page: &str, parts: &[&str]) {
    let mut rest = page.split_once("<main").unwrap().1;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not in {rest}")).1;
    }
}

async fn a_search_leads_to_the_view_of_what_it_names(db: TestDatabase) {
    let project = Project::new();
    project
        .ok(&format!("index --idl sample_dex.json --source blocks --lookups --db {}", db.target()));
    let server = Server::start(&project, &db);
    let routed = db.lines("SELECT signature FROM sample_dex_ix_swap WHERE slot = 101").remove(0);

    let calls =
        ["A call that is not indexed", "0.0", "sample_dex_ix_swap", "2000000", "0.1", "1980000"];
    has_in_order(&server.page(&format!("?q=+{routed}")).await, &calls);
    has_in_order(&server.page("?q=101").await, &["Slot 101", "sample_dex_ix_swap", &routed]);
    has_in_order(&server.page("?slot=102").await, &["It was skipped"]);
    has_in_order(
        &server.page(&format!("?q={}", key("nobody"))).await,
        &["--dataset transfers,swaps"],
    );

    for (path, code, advice) in [
        ("?q=what", StatusCode::BAD_REQUEST, "copied whole"),
        ("?slot=-1", StatusCode::BAD_REQUEST, "whole number"),
        ("?tx=none", StatusCode::NOT_FOUND, "outside the slots"),
        ("?table=none", StatusCode::NOT_FOUND, "overview"),
        ("?table=sample_dex_ix_swap&sort=none", StatusCode::BAD_REQUEST, "no column"),
        (
            "?table=sample_dex_ix_swap&column=slot&test=eq&value=1.5",
            StatusCode::BAD_REQUEST,
            "raw units",
        ),
    ] {
        let response = server.get(path).await;
        assert_eq!(response.status(), code, "{path}");
        has_in_order(&response.text().await.unwrap(), &[advice]);
    }
}

#[tokio::test]
async fn the_overview_shows_a_hole_and_takes_no_files_for_whole() {
    let project = Project::new();
    let node = MockNode::start();
    (1..=9).for_each(|slot| {
        node.produce(slot, [transaction(slot, 0, [sample::swap("pool", 1, None)])])
    });
    project.ok(&index(&node, "carbon.db", "--from-slot 1 --to-slot 3"));
    project.ok(&index(&node, "carbon.db", "--from-slot 7 --to-slot 9"));
    let overview = Server::of(&project, "carbon.db").page("").await;
    has_in_order(&overview, &["Rows over time", "1 hole", "<rect class=\"hole\"", "4 to 6"]);

    project.ok("index --idl sample_dex.json --source blocks --db files.db");
    let of_files = Server::of(&project, "files.db").page("").await;
    has_in_order(&of_files, &["not every block", "<rect class=\"partial\""]);
}

#[tokio::test]
async fn a_csv_has_the_filtered_rows_in_order_and_no_formula() {
    let project = Project::new();
    let node = MockNode::start();
    let names = ["=1+1", " @SUM(A1)", "plain, \"quoted\"", "left out"];
    for (slot, name) in (1..).zip(names) {
        node.produce(slot, [transaction(slot, 0, [sample::create_pool(name)])]);
    }
    project.ok(&index(&node, "carbon.db", "--from-slot 1 --to-slot 4"));
    let server = Server::of(&project, "carbon.db");
    let path = "?table=sample_dex_ix_create_pool&column=slot&test=lt&value=4&order=asc&format=csv";
    let file = server.page(path).await;

    let mut reader = csv::Reader::from_reader(file.as_bytes());
    let at = reader.headers().unwrap().iter().position(|column| column == "name").unwrap();
    let read = Vec::from_iter(reader.records().map(|row| row.unwrap()[at].to_owned()));
    assert_eq!(read, ["'=1+1", "' @SUM(A1)", "plain, \"quoted\""]);
}

carbon_test_utils::in_both_stores!(a_search_leads_to_the_view_of_what_it_names);
