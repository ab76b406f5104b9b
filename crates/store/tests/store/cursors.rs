//! Checkpoints, forks and fences.

use carbon_core::{
    block::{Block, Chain, Lineage},
    datasource::Update,
    interest::Interest,
    pipeline::Pipeline,
    store::{Cursor, Progress, Store},
};
use carbon_idl::model::Program;
use carbon_store::{Shards, SqliteStore};
use carbon_test_utils::{AnyData, Recorder, ScriptedBlocks, block_id, key, sample::DEX};
use serde_json::json;

use crate::{Database, call, decoder, idl, run};

/// Blocks given as slot, parent and finalized slot. Each has a decoded and an undecoded call.
pub(crate) fn chain(blocks: &[(u64, u64, u64)]) -> ScriptedBlocks {
    let block = |&(slot, parent, finalized): &(u64, u64, u64)| {
        let mut undecoded = call(slot, &[0]);
        undecoded.signature = [7; 64].into();
        let updates =
            [call(slot, &[0, 0]), undecoded].map(|update| Update::Transaction(update.into()));
        Block::linked(
            Lineage::new(block_id(slot, 0), block_id(parent, 0), finalized),
            updates.into(),
        )
    };
    ScriptedBlocks::new(Chain::FromSlot(10), [blocks.iter().map(block).collect()])
}

pub(crate) fn wide() -> serde_json::Value {
    idl(&[("a", json!("u16"))], &[])
}

#[track_caller]
pub(crate) fn check_slots(db: &Database, expected: &str) {
    assert_eq!(db.query("SELECT slot FROM p_ix_run ORDER BY slot"), expected);
    assert_eq!(db.query("SELECT slot FROM carbon_undecoded ORDER BY slot"), expected);
}

async fn a_fork_that_lost_while_stopped_is_undone_on_resuming(db: Database) {
    run(db.builder(decoder(&wide())).datasource(chain(&[(10, 9, 10), (11, 10, 10), (12, 11, 10)])))
        .await
        .unwrap();
    check_slots(&db, "10; 11; 12");

    let resumed = chain(&[(11, 10, 10), (13, 11, 11)]);
    run(db.builder(decoder(&wide())).datasource(resumed.clone())).await.unwrap();
    assert_eq!(resumed.requests()[0].from_slot, Some(11));
    check_slots(&db, "10; 11; 13");
    let cursors = SqliteStore::status(db.path()).unwrap().cursors;
    let summary = cursors
        .iter()
        .map(|it| json!([it.name, it.first_slot, it.last_slot, it.finalized_slot, it.proven]));
    assert_eq!(summary.collect::<Vec<_>>(), [json!(["main", 10, 13, 11, true])]);
}

#[tokio::test]
async fn a_shard_that_has_been_joined_cannot_be_filled_again() {
    let (db, slots) = (Database::new(), 10..=12);
    let fill = |store: &SqliteStore| {
        let source = chain(&[(10, 9, 10), (11, 10, 11)]);
        let builder = Pipeline::builder().instruction(AnyData(None), Recorder::default());
        let builder = builder.datasource(source).store(store.clone());
        run(builder.cursor(Shards::cursor_name("all", &slots)))
    };
    let (store, late) = (SqliteStore::new(db.path()), SqliteStore::new(db.path()));
    fill(&store).await.unwrap();
    assert_eq!(store.join_shards("all", 10).await.unwrap().next_slot, 10);
    store.finish_shard(&slots).await.unwrap();
    assert_eq!(store.join_shards("all", 10).await.unwrap().next_slot, 13);
    let error = fill(&late).await.unwrap_err();
    assert!(error.contains("another writer"), "{error}");
}

async fn a_halted_run_keeps_whole_blocks_only(db: Database) {
    let builder =
        db.builder(decoder(&wide())).datasource(chain(&[(10, 9, 10), (11, 10, 11), (12, 11, 12)]));
    let halting = builder
        .instruction(AnyData(Some(Interest::program(DEX))), Recorder::default().failing_on("12:0"));
    assert!(run(halting).await.is_err());
    check_slots(&db, "10; 11");
}

async fn a_new_program_on_an_old_cursor_is_refused(db: Database) {
    run(db.builder(decoder(&wide())).datasource(chain(&[(10, 9, 10)]))).await.unwrap();
    let more =
        decoder(&wide()).with_program(key("new"), Program::from_json(&wide().to_string()).unwrap());
    let error = run(db.builder(more.clone()).datasource(chain(&[(11, 10, 11)]))).await.unwrap_err();
    assert!(error.contains(&format!("without program {}", key("new"))), "{error}");
    run(db.builder(more).datasource(chain(&[(10, 9, 10), (11, 10, 11)])).cursor("second"))
        .await
        .unwrap();
    check_slots(&db, "10; 11");
}

async fn a_second_writer_fences_the_first(db: Database) {
    let cursor = Cursor::new("main", &Interest::all());
    let [mut first, mut second] = [db.path(), db.path()].map(SqliteStore::new);
    first.open(Some(&cursor)).await.unwrap();
    second.open(Some(&cursor)).await.unwrap();
    let error = first.commit(&Progress::default()).await.unwrap_err().to_string();
    assert!(error.contains("another writer"), "{error}");
    second.commit(&Progress::default()).await.unwrap();
}

carbon_test_utils::in_both_stores!(
    a_fork_that_lost_while_stopped_is_undone_on_resuming,
    a_halted_run_keeps_whole_blocks_only,
    a_new_program_on_an_old_cursor_is_refused,
    a_second_writer_fences_the_first,
);
