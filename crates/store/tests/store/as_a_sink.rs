//! Both databases keep the contract of every sink.

use carbon_store::SqlStore;
use carbon_test_utils::{SinkContract, TestDatabase};

async fn the_sink_contract_is_kept(db: TestDatabase) {
    let connect = || SqlStore::new(db.target());
    let read_notes = |table: &str| db.lines(&format!("SELECT note FROM {table}"));
    SinkContract::new(connect, read_notes).shared().check().await;
}

carbon_test_utils::in_both_stores!(the_sink_contract_is_kept);
