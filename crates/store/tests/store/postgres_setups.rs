//! PostgreSQL as people run it: schemas, limits, rights, and a server that freezes.

use std::{process::Command, time::Duration};

use carbon_core::{
    pipeline::Pipeline,
    store::{Progress, Store},
};
use carbon_store::{RecordWriter, SqlStore, Statement, reader::Reader};
use carbon_test_utils::{Replay, TestDatabase};
use serde_json::{Value, json};

use crate::{Database, call, cursors::chain, decoder, idl, run};

fn server() -> Database {
    TestDatabase::postgres().into()
}

/// Stores one call of `run` with `body`.
async fn index(url: &str, idl: &Value, slot: u64, body: &[u8]) -> Result<(), String> {
    let store = SqlStore::new(url);
    let rows = RecordWriter::new(&decoder(idl), store.writer());
    let builder = Pipeline::builder().datasource(Replay::transactions([call(slot, body)]));
    run(builder.records(decoder(idl), rows).store(store)).await
}

fn text(length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let letters = (0..length).map(|_| random.alphanumeric() as u8);
    (length as u32).to_le_bytes().into_iter().chain(letters).collect()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn an_index_in_the_first_schema_of_the_path_leaves_one_in_the_second_alone() {
    let db = server();
    let idl = idl(&[("a", json!("u8"))], &[]);
    let on_both = format!("{}?options=-csearch_path%3Dtwo,public", db.0.target());
    db.execute("CREATE SCHEMA two");
    index(&db.0.target(), &idl, 1, &[1]).await.unwrap();
    assert_eq!(SqlStore::status(&on_both).unwrap().loose_slots[0].first_slot, 1);

    let before = db.query("SELECT * FROM public.carbon_columns");
    index(&on_both, &idl, 2, &[2]).await.unwrap();
    assert_eq!(db.query("SELECT * FROM public.carbon_columns"), before);
    assert_eq!(db.query("SELECT a FROM public.p_ix_run"), "1");
    assert_eq!(db.query("SELECT a FROM two.p_ix_run"), "2");
    assert_eq!(SqlStore::status(&on_both).unwrap().loose_slots[0].first_slot, 2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn more_tables_than_the_server_has_locks_are_made_counted_and_rolled_back() {
    let db = server();
    // With the default of 64 locks for each process, this leaves under 3,000.
    db.execute("ALTER SYSTEM SET max_connections = 20");
    db.0.crash();
    let mut idl = crate::cursors::wide();
    let more = (0..1_500_u16).map(|number| {
        let [low, high] = number.to_le_bytes();
        json!({ "name": format!("op{number}"), "discriminator": [200, low, high], "accounts": [], "args": [] })
    });
    idl["instructions"].as_array_mut().unwrap().extend(more);
    let forked = chain(&[(10, 9, 10), (11, 10, 10), (12, 10, 12)]);
    run(db.builder(decoder(&idl)).datasource(forked)).await.unwrap();
    assert_eq!(db.query("SELECT DISTINCT slot FROM p_ix_run ORDER BY slot"), "10; 12");
    assert!(SqlStore::status(db.path()).unwrap().tables.len() > 1_500);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_value_too_long_for_a_btree_narrows_the_index_whether_it_comes_before_or_after() {
    let db = server();
    let idl = idl(&[("note", json!("string"))], &[]);
    let build = async |index: &str| {
        let mut store = SqlStore::new(db.path());
        store.open(None).await.unwrap();
        store.build_index(&index.parse().unwrap()).await.unwrap();
    };
    let indexes = || {
        db.query(
            "SELECT split_part(indexdef, 'USING ', 2) FROM pg_indexes WHERE indexname LIKE 'carbon_index%' ORDER BY 1",
        )
    };
    index(&db.0.target(), &idl, 1, &text(2_000)).await.unwrap();
    build("p_ix_run(note)").await;
    build("p_ix_run(fee_payer)").await;
    assert_eq!(indexes(), "btree (fee_payer); btree (note)");

    index(&db.0.target(), &idl, 2, &text(9_000)).await.unwrap();
    build("p_ix_run(tx_index, note)").await;
    assert_eq!(indexes(), "btree (fee_payer); btree (tx_index); hash (note)");
    assert_eq!(db.query("SELECT length(note) FROM p_ix_run ORDER BY slot"), "2000; 9000");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_user_who_may_only_select_reads_and_a_servers_time_limit_spares_an_index() {
    let db = server();
    index(&db.0.target(), &idl(&[], &[]), 1, &[]).await.unwrap();
    db.execute(
        "CREATE USER visitor; CREATE SCHEMA AUTHORIZATION visitor; GRANT SELECT ON ALL TABLES IN SCHEMA public TO visitor;
         REVOKE TEMP ON DATABASE postgres FROM PUBLIC; ALTER USER carbon SET statement_timeout = '1s';
         CREATE FUNCTION nap() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1.5); END';
         CREATE EVENT TRIGGER nap ON ddl_command_start WHEN TAG IN ('CREATE INDEX') EXECUTE FUNCTION nap()",
    );
    let visitor = db.0.target().replace("carbon:", "visitor:");
    assert_eq!(SqlStore::status(&visitor).unwrap().tables["p_ix_run"].rows, 1);
    assert_eq!(Reader::new(&visitor, Duration::from_secs(60)).tables().unwrap().len(), 3);

    let mut store = SqlStore::new(db.path());
    store.open(None).await.unwrap();
    store.build_index(&"p_ix_run(fee_payer)".parse().unwrap()).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_commit_to_a_frozen_backend_goes_on_with_another_and_is_applied_once() {
    let db = server();
    let mut store = SqlStore::new(db.path()).timeout(Duration::from_secs(1));
    store.writer().setup("CREATE TABLE calls AS SELECT 0 AS total");
    store.open(None).await.unwrap();
    let backend = db.query("SELECT pid FROM pg_stat_activity WHERE query = 'COMMIT'");
    let signal = |name: &str| {
        let sent = Command::new("sh").args(["-c", &format!("kill -{name} {backend}")]).status();
        assert!(sent.unwrap().success());
    };
    signal("STOP");
    store.writer().execute(1, Statement::new("UPDATE calls SET total = total + 1", []));
    let outcome = store.commit(&Progress::default()).await;
    signal("CONT");
    outcome.unwrap();
    assert_eq!(db.query("SELECT total FROM calls"), "1");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_statement_that_is_only_slow_gets_more_time_and_one_that_never_ends_fails() {
    let db = server();
    let mut store = SqlStore::new(db.path());
    store.open(None).await.unwrap();
    let mut store = store.timeout(Duration::from_millis(50));
    store.writer().execute(1, Statement::new("SELECT pg_sleep(0.1)", []));
    store.commit(&Progress::default()).await.unwrap();
    store.writer().execute(2, Statement::new("SELECT pg_sleep(3600)", []));
    let error = store.commit(&Progress::default()).await.unwrap_err().to_string();
    assert!(error.contains("did not answer within 1.6s"), "{error}");
}
