//! `carbon` behind a real PgBouncer.

use carbon_test_utils::{TestDatabase, TestPgBouncer};
use serde_json::json;

use crate::{Project, runs::*, server::Server};

/// All that a client could leave on a connection.
const LEFTOVERS: &str =
    "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
    UNION ALL SELECT name FROM pg_prepared_statements
    UNION ALL SELECT relname FROM pg_class WHERE relpersistence = 't'
    UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";

/// The pooler resets nothing, and gives out the connection that was used last, so each client finds
/// what the one before it left.
async fn check(pool_mode: &str, pool_size: u32) {
    let project = Project::new();
    let db = TestDatabase::postgres();
    db.psql("CREATE SCHEMA dex; ALTER USER carbon SET search_path = public");
    let settings =
        format!("pool_mode = {pool_mode}\ndefault_pool_size = {pool_size}\nserver_reset_query =");
    let pooler = TestPgBouncer::start(&db, &settings);
    let in_schema = "?options=-csearch_path%3Ddex";
    let pooled = format!("{}{in_schema}", pooler.target());
    let direct = format!("{}{in_schema}", db.target());
    let stored_slot =
        || carbon_store::SqlStore::new(&direct).cursors().ok()?.pop().map(|it| it.last_slot);

    let mut chain = Chain::new();
    let flags = format!(
        "--from-slot 1 --commitment confirmed --index sample_dex_ix_swap(pool) {}",
        grpc(&chain.node)
    );
    let mut running = start(&project, &index(&chain.node, &pooled, &flags));
    let mut last = 0;
    for round in 0..3 {
        last = std::thread::scope(|scope| {
            let growing = scope.spawn(|| chain.grow(30));
            if round > 0 {
                db.crash();
            }
            growing.join().unwrap()
        });
        eventually(&mut running, || stored_slot() == Some(last));
    }
    signal(&running, "TERM");
    assert!(running.0.wait().unwrap().success());

    // The second time, the rows are there and must be compared.
    let files = format!("index --idl sample_dex.json --source blocks --db {}", pooler.target());
    assert!(!project.ok(&files).contains(" 0 new or changed"));
    assert!(project.ok(&files).contains(" 0 new or changed"));
    assert!(project.ok(&format!("status --db {pooled}")).contains(&format!("slots 1 to {last},")));
    let server = Server::of(&project, &pooled);
    let answer = server.ask("{ sample_dex_ix_swap(first: 1) { rows { fit } } }", json!({})).await;
    assert_eq!(
        answer["data"]["sample_dex_ix_swap"]["rows"],
        json!([{ "fit": "exact" }]),
        "{answer}"
    );
    drop(server);
    assert_eq!(pooler.psql(LEFTOVERS), "");

    db.psql("ALTER USER carbon SET search_path = dex");
    check_against_an_unbroken_run(&project, &chain.node, &db, last);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn in_session_mode_a_run_survives_restarts_and_leaves_nothing() {
    check("session", 4).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn in_transaction_mode_a_run_survives_restarts_and_leaves_nothing() {
    check("transaction", 1).await;
}
