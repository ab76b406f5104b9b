//! `carbon serve`, over both stores.

use carbon_test_utils::{MockNode, TestDatabase, key, sample, transaction};
use serde_json::{Value, json};

use crate::{Project, server::Server};

pub(crate) const HOSTILE: &str = "<script>alert(1)</script>'); DROP TABLE sample_dex_ix_swap; --";

async fn queries_filter_order_and_page_with_whole_integers_and_within_limits(db: TestDatabase) {
    let project = Project::new();
    project.ok(&format!("index --idl sample_dex.json --source blocks --db {}", db.target()));
    let server = Server::start(&project, &db);
    let query = "query($pool: String, $after: String) { page: sample_dex_event_trade(
        where: { pool: { eq: $pool }, slot: { gte: 101 }, block_time: { lt: \"1750000104\" }, failed: { in: [false] } },
        orderBy: \"amount_in\", descending: true, first: 1, after: $after) { rows { slot amount_in failed raw_data } next } }";
    let first = server.ask(query, json!({ "pool": key("BONK-USDC").to_string() })).await;
    let row = json!({ "slot": "103", "amount_in": u64::MAX.to_string(), "failed": false, "raw_data": null });
    assert_eq!(first["data"]["page"]["rows"], json!([row]), "{first}");
    let second = server
        .ask(
            query,
            json!({ "pool": key("BONK-USDC").to_string(), "after": first["data"]["page"]["next"] }),
        )
        .await;
    assert_eq!(
        (&second["data"]["page"]["rows"][0]["amount_in"], &second["data"]["page"]["next"]),
        (&json!("1980000"), &Value::Null)
    );

    let short = server.ask("{ carbonStatus sample_dex_ix_swap(where: { fee_tier: { isNull: true } }) { rows { fit remaining_accounts } } }", json!({})).await;
    assert_eq!(
        short["data"]["sample_dex_ix_swap"]["rows"],
        json!([{ "fit": "short", "remaining_accounts": [] }]),
        "{short}"
    );
    assert_eq!(short["data"]["carbonStatus"]["tables"]["sample_dex_ix_swap"]["rows"], 6);

    let many: String =
        (0..21).map(|number| format!("p{number}: sample_dex_ix_swap {{ next }} ")).collect();
    let deep = format!(
        "{{ __schema {{ types {{ {} name {} }} }} }}",
        "ofType { ".repeat(20),
        "}".repeat(20)
    );
    let doubling: String =
        (0..40).map(|n| format!("fragment f{n} on Query {{ ...f{0} ...f{0} }} ", n + 1)).collect();
    for (query, cause) in [
        (
            &*format!("{{ ...f0 }} {doubling} fragment f40 on Query {{ __typename }}"),
            "limit of 2000 fields",
        ),
        (
            r#"{ sample_dex_ix_swap(where: { amount_in: { lt: "100000000000000000000" } }) { next } }"#,
            "too wide",
        ),
        ("{ sample_dex_ix_swap(first: 51) { next } }", "from 1 to 50"),
        (r#"{ sample_dex_ix_swap(orderBy: "slot; DROP TABLE x") { next } }"#, "no column"),
        (r#"{ sample_dex_ix_swap(where: { slot: { eq: "1 OR 1" } }) { next } }"#, "not a BigInt"),
        ("mutation { sample_dex_ix_swap { next } }", "mutation"),
        (&format!("{{ {many} }}"), "limit of 20 pages"),
        (&deep, "too deep"),
    ] {
        let answer = server.ask(query, json!({})).await;
        assert!(answer["errors"].to_string().contains(cause), "{answer}");
    }
}

async fn on_chain_html_and_sql_stay_text_in_the_api_and_on_the_page(db: TestDatabase) {
    let (project, node) = (Project::new(), MockNode::start());
    node.produce(
        1,
        [transaction(1, 0, [sample::create_pool(HOSTILE), sample::swap("pool", 5, None)])],
    );
    project.ok(&format!(
        "index --idl sample_dex.json --source {} --from-slot 1 --to-slot 1 --cursor <i>x --db {}",
        node.url(),
        db.target()
    ));
    let server = Server::start(&project, &db);
    let query = "query($name: String) { pools: sample_dex_ix_create_pool(where: { name: { eq: $name } }) { rows { name } } }";
    assert_eq!(
        server.ask(query, json!({ "name": HOSTILE })).await["data"]["pools"]["rows"],
        json!([{ "name": HOSTILE }])
    );
    let (front, rows) =
        (server.page("").await, server.page("?table=sample_dex_ix_create_pool").await);
    assert!(
        ["1 to 1", "&lt;i&gt;x", "<svg", "?table=sample_dex_ix_swap"]
            .iter()
            .all(|it| front.contains(it)),
        "{front}"
    );
    assert!(rows.contains("&lt;script&gt;alert(1)") && !rows.contains("<script"), "{rows}");
}

#[tokio::test]
async fn a_request_that_would_take_much_stack_or_memory_is_refused_and_the_server_goes_on() {
    let project = Project::new();
    project.ok("index --idl sample_dex.json --source blocks");
    let server = Server::of(&project, "carbon.db --max-memory 1");
    let aliases = |count, field: &str| {
        String::from_iter((0..count).map(|number| format!("a{number}: {field} ")))
    };
    let rows = |fields: &str| format!("{{ sample_dex_ix_swap {{ rows {{ {fields} }} }} }}");
    let nested = |open: &str, close: &str| {
        format!(
            "{{ sample_dex_ix_swap(where: {}1{}) {{ next }} }}",
            open.repeat(7_000),
            close.repeat(7_000)
        )
    };
    let repeated = format!(
        "query($v: String) {{ sample_dex_ix_swap(where: {{ pool: {{ in: [{}] }} }}) {{ next }} }}",
        "$v ".repeat(9_000)
    );
    for (query, cause) in [
        (nested("[", "]"), "64 nested brackets"),
        (nested("{a:", "}"), "64 nested brackets"),
        (rows(&format!("{}: slot", "a".repeat(30_000))), "256 bytes"),
        (rows(&aliases(1_900, "signature")), "1 MiB of memory"),
        (rows(&aliases(100, "__typename")), "2000 fields"),
        (
            format!("{{ __schema {{ types {{ fields {{ {} }} }} }} }}", aliases(1_000, "name")),
            "1 MiB of memory",
        ),
        (repeated, "arguments are over the limit"),
    ] {
        let answer = server.ask(&query, json!({ "v": "x".repeat(30_000) })).await;
        assert!(
            answer["errors"].to_string().contains(cause) && answer["data"].is_null(),
            "{cause}"
        );
    }
    let answer = server.ask(&rows("slot"), json!({})).await;
    assert_eq!(answer["data"]["sample_dex_ix_swap"]["rows"].as_array().map(Vec::len), Some(6));
}

carbon_test_utils::in_both_stores!(
    queries_filter_order_and_page_with_whole_integers_and_within_limits,
    on_chain_html_and_sql_stay_text_in_the_api_and_on_the_page,
);
