//! A processor's own rows and SQL, forks, and change over time, in both stores.

use std::{sync::mpsc, time::Duration};

use carbon_core::{
    block::{Block, Chain, Lineage},
    datasource::{BlockDetails, Update},
    error::CarbonResult,
    filter::DeduplicationFilter,
    pipeline::{Pipeline, PipelineBuilder},
    processor::Processor,
};
use carbon_store::{ColumnType, OwnTable, RecordWriter, SqlStore, Statement, Writer};
use carbon_test_utils::{Invocation, ScriptedBlocks, block_details, block_id, sample, transaction};
use serde_json::json;

use crate::{Database, call, decoder, idl, run};

/// Blocks given as slot, parent and finalized slot, with the updates of each slot.
pub(crate) fn blocks(
    blocks: &[(u64, u64, u64)],
    updates: impl Fn(u64) -> Vec<Update>,
) -> ScriptedBlocks {
    let block = |&(slot, parent, finalized): &(u64, u64, u64)| {
        Block::linked(
            Lineage::new(block_id(slot, 0), block_id(parent, 0), finalized),
            updates(slot),
        )
    };
    ScriptedBlocks::new(Chain::FromSlot(1), [blocks.iter().map(block).collect()])
}

/// Appends each slot to a number's digits, so that the order of inverses matters.
pub(crate) struct Digits {
    writer: Writer,
    seen: OwnTable,
    has_inverse: bool,
    rollbacks: mpsc::Sender<u64>,
}

impl Processor<BlockDetails> for Digits {
    async fn process(&mut self, block: &BlockDetails) -> CarbonResult<()> {
        let slot = [block.slot.into()];
        let append = Statement::new("UPDATE digits SET value = value * 10 + $1", slot.clone());
        let undo = "UPDATE digits SET value = (value - $1) / 10";
        self.writer.execute(
            block.slot,
            if self.has_inverse { append.undone_by(undo, slot) } else { append },
        );
        self.seen.insert(block.slot, ["block".into(), u128::MAX.into()])
    }

    async fn rollback(&mut self, last_kept_slot: u64) -> CarbonResult<()> {
        self.rollbacks.send(last_kept_slot).unwrap();
        Ok(())
    }
}

pub(crate) fn digits(
    database: &str,
    chain: &[(u64, u64, u64)],
    has_inverse: bool,
) -> (PipelineBuilder, mpsc::Receiver<u64>) {
    let (store, (rollbacks, heard)) = (SqlStore::new(database), mpsc::channel());
    store.writer().setup("CREATE TABLE IF NOT EXISTS digits AS SELECT CAST(0 AS BIGINT) AS value");
    let seen = OwnTable::new(
        store.writer(),
        "seen",
        &[("what", ColumnType::Text)],
        &[("wide", ColumnType::Decimal(39))],
    );
    assert!(seen.insert(1, ["block".into(), "text".into()]).is_err());
    let processor = Digits { writer: store.writer(), seen, has_inverse, rollbacks };
    (
        Pipeline::builder()
            .datasource(blocks(chain, |slot| vec![block_details(slot)]))
            .block_details(processor)
            .store(store),
        heard,
    )
}

async fn own_sql_and_rows_are_undone_newest_first_even_after_a_restart(db: Database) {
    run(digits(&db.0.target(), &[(1, 0, 1), (2, 1, 1), (3, 2, 1), (4, 3, 1)], true).0)
        .await
        .unwrap();
    assert_eq!(db.query("SELECT value FROM digits"), "1234");
    let (builder, rollbacks) = digits(&db.0.target(), &[(2, 1, 1), (5, 2, 2), (6, 5, 5)], true);
    run(builder).await.unwrap();
    assert_eq!(db.query("SELECT value FROM digits"), "1256");
    assert_eq!(
        db.query(&format!("SELECT slot FROM seen WHERE wide = '{}' ORDER BY slot", u128::MAX)),
        "1; 2; 5; 6"
    );
    assert_eq!(
        (db.query("SELECT slot FROM carbon_undo"), rollbacks.try_iter().collect()),
        ("6".into(), vec![2])
    );
    assert_eq!(SqlStore::status(db.path()).unwrap().tables["seen"].rows, 4);
}

async fn a_statement_with_no_inverse_is_refused_above_the_finalized_slot(db: Database) {
    run(digits(&db.0.target(), &[(1, 0, 1)], false).0).await.unwrap();
    let error = run(digits(&db.0.target(), &[(2, 1, 1)], false).0).await.unwrap_err();
    assert!(error.contains("slot 2 is not final") && error.contains("needs an inverse"), "{error}");
    assert_eq!(db.query("SELECT value, (SELECT count(*) FROM seen) FROM digits"), "1|1");
}

async fn a_signature_that_lands_again_after_a_rollback_is_stored_once_at_its_new_slot(
    db: Database,
) {
    let landed = |slot| {
        let mut update = call(2, &[]);
        update.slot = slot;
        Vec::from_iter((slot > 1).then(|| Update::Transaction(update.into())))
    };
    let (store, decoder) = (SqlStore::new(db.path()), decoder(&idl(&[], &[])));
    let (rows, once) = (
        RecordWriter::new(&decoder, store.writer()),
        DeduplicationFilter::new(Duration::from_secs(600)),
    );
    let builder =
        Pipeline::builder().datasource(blocks(&[(1, 0, 1), (2, 1, 1), (3, 1, 1)], landed));
    run(builder.records_with_filters(decoder, rows, vec![Box::new(once)]).store(store))
        .await
        .unwrap();
    assert_eq!(db.query("SELECT slot FROM p_ix_run"), "3");
}

async fn a_newer_idl_adds_columns_to_table_and_view_and_redecode_repairs_old_rows(db: Database) {
    let mut old = sample::idl();
    old["types"][0]["type"]["fields"].as_array_mut().unwrap().pop();
    old["instructions"].as_array_mut().unwrap().remove(0);
    old["instructions"][0]["args"][0]["name"] = json!("xmin");
    let calls = [
        sample::swap("pool", 500, Some(1)),
        sample::create_pool("pool"),
        Invocation::new(sample::DEX, [9]),
    ];
    db.index(decoder(&old), [transaction(1, 0, calls)]).await;
    assert_eq!(db.query("SELECT xmin_arg FROM sample_dex_ix_swap"), "500");

    let (examined, tally) = SqlStore::redecode(db.path(), &decoder(&sample::idl())).unwrap();
    assert_eq!((examined, tally.written), (4, 3));
    assert_eq!(db.query("SELECT fit, amount_out FROM sample_dex_event_trade_once"), "exact|495");
    assert_eq!(db.query("SELECT path FROM carbon_undecoded"), "2");
}

carbon_test_utils::in_both_stores!(
    own_sql_and_rows_are_undone_newest_first_even_after_a_restart,
    a_statement_with_no_inverse_is_refused_above_the_finalized_slot,
    a_signature_that_lands_again_after_a_rollback_is_stored_once_at_its_new_slot,
    a_newer_idl_adds_columns_to_table_and_view_and_redecode_repairs_old_rows,
);
