//! What an app asks of the API beyond pages of rows.

use carbon_test_utils::{TestDatabase, key};
use serde_json::json;

use crate::{Project, server::Server};

fn serve_the_sample(db: &TestDatabase) -> (Project, Server) {
    let project = Project::new();
    project.ok(&format!("index --idl sample_dex.json --source blocks --db {}", db.target()));
    let server = Server::start(&project, db);
    (project, server)
}

async fn filters_combine_and_totals_cover_every_page(db: TestDatabase) {
    let (_project, server) = serve_the_sample(&db);
    for (filter, count) in [
        ("{}", 6),
        ("{ or: [{ slot: { eq: 100 } }, { fee_tier: { eq: 30 } }] }", 3),
        ("{ and: [{ slot: { gt: 100 } }, { slot: { lt: 103 } }] }", 2),
        // The swap with no fee tier is not of tier 30 either.
        ("{ not: { fee_tier: { eq: 30 } } }", 4),
        ("{ slot: { eq: 103 }, not: { or: [{ fee_tier: { eq: 5 } }] } }", 1),
        ("{ or: [] }", 0),
    ] {
        let query =
            format!("{{ it: sample_dex_ix_swap(where: {filter}, first: 1) {{ totalCount }} }}");
        assert_eq!(server.data(&query).await["it"]["totalCount"], count, "{filter}");
    }

    let totals = "{ it: sample_dex_event_trade(first: 1) {
        totalCount sum { amount_in } min { amount_in } max { amount_in } } }";
    let expected = json!({
        "totalCount": 6,
        "sum": { "amount_in": (u128::from(u64::MAX) + 5_980_000).to_string() },
        "min": { "amount_in": "500000" },
        "max": { "amount_in": u64::MAX.to_string() },
    });
    assert_eq!(server.data(totals).await["it"], expected);

    for (filter, cause) in [
        ("{ fee_tier: 30 }", "`fee_tier` needs a comparison"),
        ("{ not: { fee_tier: [30] } }", "`fee_tier` needs a comparison"),
        ("\"fee_tier = 30\"", "must be an object"),
        ("{ or: [true] }", "must be an object"),
    ] {
        let query = format!("{{ sample_dex_ix_swap(where: {filter}) {{ totalCount }} }}");
        let answer = server.ask(&query, json!({})).await;
        assert!(answer["errors"].to_string().contains(cause), "{filter}: {answer}");
    }

    let long = server.post(&json!({ "query": " ".repeat(66_000) })).send().await.unwrap();
    assert_eq!(long.status(), 413);
    assert!(long.text().await.unwrap().contains("limit of 64 KiB"));

    let many = "{ slot: { eq: 1 } }".repeat(201);
    let query = format!("{{ sample_dex_ix_swap(where: {{ or: [{many}] }}) {{ next }} }}");
    assert!(server.ask(&query, json!({})).await.to_string().contains("limit of 200 filters"));
}

async fn a_transaction_has_its_rows_in_every_table(db: TestDatabase) {
    let (_project, server) = serve_the_sample(&db);
    let routed = "{ it: sample_dex_ix_swap(where: { slot: { eq: 101 } }) { rows { signature } } }";
    let signature = server.data(routed).await["it"]["rows"][0]["signature"].take();
    let fields = "{ sample_dex_ix_swap { path } sample_dex_event_trade { amount_in }
        sample_dex_ix_create_pool { name } }";
    let expected = json!({
        "sample_dex_ix_swap": [{ "path": "0.0" }, { "path": "0.1" }],
        "sample_dex_event_trade": [{ "amount_in": "2000000" }, { "amount_in": "1980000" }],
        "sample_dex_ix_create_pool": [],
    });
    let query = format!(
        r#"{{ found: carbonTransaction(signature: {signature}) {fields}
        in_its_slot: carbonTransaction(signature: {signature}, slot: 101) {fields}
        unknown: carbonTransaction(signature: "none") {fields} }}"#
    );
    let data = server.data(&query).await;
    assert_eq!(data, json!({ "found": expected, "in_its_slot": expected, "unknown": null }));
}

async fn a_users_view_is_served_once_it_is_made(db: TestDatabase) {
    let (_project, server) = serve_the_sample(&db);
    db.lines(
        r#"CREATE VIEW "Busy pools" AS SELECT pool, count(*) AS "swap count", avg(slot) AS middle
        FROM sample_dex_ix_swap WHERE slot > 100 GROUP BY pool"#,
    );
    let query = r#"{ busy_pools(where: { swap_count: { gt: 2 } }, orderBy: "pool") {
        totalCount rows { pool swap_count } } }"#;
    let row = json!({ "pool": key("SOL-USDC").to_string(), "swap_count": "3" });
    server.comes_to(query, json!({ "busy_pools": { "totalCount": 1, "rows": [row] } })).await;

    let page = |after: &str| {
        format!(
            r#"{{ it: busy_pools(first: 1, orderBy: "swap_count" {after}) {{ next rows {{ swap_count }} }} }}"#
        )
    };
    let first = server.data(&page("")).await["it"].take();
    assert_eq!(first["rows"], json!([{ "swap_count": "2" }]));
    let second = server.data(&page(&format!("after: {}", first["next"]))).await;
    assert_eq!(second["it"], json!({ "next": null, "rows": [{ "swap_count": "3" }] }));
    assert!(server.page("?table=busy_pools").await.contains("102.33"));
}

#[tokio::test]
async fn only_the_named_origins_may_read_replies() {
    let project = Project::new();
    project.write(
        "carbon.toml",
        "idl = 'sample_dex.json'\nsource = 'blocks'\ncors = 'http://app.test'",
    );
    project.ok("index");
    let server = Server::run(&project, "serve");
    for (origin, allowed) in [("http://app.test", true), ("http://app.test.other.test", false)] {
        let request = server.post(&json!({ "query": "{ __typename }" })).header("origin", origin);
        let response = request.send().await.unwrap();
        let named = response.headers().get("access-control-allow-origin");
        assert_eq!(named.is_some_and(|it| it == origin), allowed, "{origin}");
    }
    let with_a_path = project.command(["serve", "--cors=http://app.test/page"]).output().unwrap();
    assert!(String::from_utf8_lossy(&with_a_path.stderr).contains("with no path"));
}

#[tokio::test]
async fn the_schema_is_a_file_too() {
    let db = TestDatabase::sqlite();
    let (project, server) = serve_the_sample(&db);
    let printed = project.ok(&format!("serve --db {} --print-schema", db.target()));
    assert!(printed.contains("type Subscription") && printed.contains("sample_dex_ix_swap("));
    assert_eq!(server.page("schema.graphql").await, printed);
}

#[tokio::test]
async fn index_goes_on_serving_when_it_has_read_everything() {
    let project = Project::new();
    let server = Server::run(&project, "index --idl sample_dex.json --source blocks");
    server.says("Still serving");
    let count = json!({ "sample_dex_ix_swap": { "totalCount": 6 } });
    server.comes_to("{ sample_dex_ix_swap { totalCount } }", count).await;
}

carbon_test_utils::in_both_stores!(
    filters_combine_and_totals_cover_every_page,
    a_transaction_has_its_rows_in_every_table,
    a_users_view_is_served_once_it_is_made,
);
