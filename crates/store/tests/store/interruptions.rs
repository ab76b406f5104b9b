//! Runs that fail, stop or fork half way, and what the next step then finds.

use std::time::Duration;

use carbon_core::{
    datasource::BlockDetails,
    error::CarbonResult,
    filter::DeduplicationFilter,
    instruction::InstructionProcessorInputType,
    pipeline::{Pipeline, PipelineBuilder, PipelineHandle, PipelineRegistry},
    processor::Processor,
};
use carbon_store::{Shards, SqlStore, Statement, Writer};
use carbon_test_utils::{AnyData, Recorder};

use crate::{
    Database,
    contract::digits,
    cursors::{chain, check_slots, wide},
    decoder, run,
};

/// Counts calls in SQL. With `aborts`, it says so in slot 11, once, and hangs.
struct Count {
    writer: Writer,
    aborts: Option<tokio::sync::oneshot::Sender<()>>,
}

impl Processor<InstructionProcessorInputType<'_, Vec<u8>>> for Count {
    async fn process(
        &mut self,
        call: &InstructionProcessorInputType<'_, Vec<u8>>,
    ) -> CarbonResult<()> {
        let slot = call.metadata.transaction_metadata.slot;
        self.writer.execute(slot, Statement::new("UPDATE calls SET total = total + 1", []));
        if let Some(abort) = self.aborts.take_if(|_| slot == 11) {
            abort.send(()).unwrap();
            std::future::pending::<()>().await;
        }
        Ok(())
    }
}

const CALLS: &str = "CREATE TABLE IF NOT EXISTS calls AS SELECT 0 AS total";

/// Two blocks of two calls each.
fn counting(store: &SqlStore, count: Count, is_deduplicated: bool) -> PipelineBuilder {
    let mut filters = Vec::new();
    if is_deduplicated {
        filters.push(Box::new(DeduplicationFilter::new(Duration::from_secs(600))) as _);
    }
    Pipeline::builder()
        .datasource(chain(&[(10, 9, 10), (11, 10, 11)]))
        .instruction_with_filters(AnyData(None), count, filters)
        .store(store.clone())
}

#[tokio::test]
async fn a_second_run_after_a_failed_commit_runs_each_statement_once() {
    for (is_deduplicated, total) in [(false, "4"), (true, "3")] {
        let db = Database::new();
        let store = SqlStore::new(db.path());
        let count = Count { writer: store.writer(), aborts: None };
        let mut pipeline = counting(&store, count, is_deduplicated).build().unwrap();
        let error = pipeline.run().await.unwrap_err().to_string();
        assert!(error.contains("no such table: calls"), "{error}");

        store.writer().setup(CALLS);
        pipeline.run().await.unwrap();
        // The second calls of both blocks share a signature.
        assert_eq!(db.query("SELECT total FROM calls"), total);
    }
}

#[tokio::test]
async fn so_does_a_second_run_after_one_that_was_dropped_in_mid_call() {
    for (is_deduplicated, total) in [(false, "4"), (true, "3")] {
        let db = Database::new();
        let store = SqlStore::new(db.path());
        store.writer().setup(CALLS);
        let (abort, aborted) = tokio::sync::oneshot::channel();
        let count = Count { writer: store.writer(), aborts: Some(abort) };
        let mut pipeline = counting(&store, count, is_deduplicated).build().unwrap();
        tokio::select! {
            outcome = pipeline.run() => panic!("{outcome:?}"),
            _ = aborted => {}
        }
        pipeline.run().await.unwrap();
        assert_eq!(db.query("SELECT total FROM calls"), total);
    }
}

struct StopAtOnce(PipelineHandle);

impl Processor<BlockDetails> for StopAtOnce {
    async fn process(&mut self, _: &BlockDetails) -> CarbonResult<()> {
        self.0.request_shutdown();
        tokio::time::sleep(Duration::from_millis(20)).await;
        Ok(())
    }
}

#[tokio::test]
async fn a_shard_that_was_stopped_is_not_finished() {
    let db = Database::new();
    let store = SqlStore::new(db.path());
    let slots = 1..=100;
    let blocks: Vec<_> = slots.clone().map(|slot| (slot, slot - 1, slot)).collect();
    let details = |slot| vec![carbon_test_utils::block_details(slot)];
    let builder = Pipeline::builder()
        .datasource(crate::contract::blocks(&blocks, details))
        .store(store.clone())
        .cursor(Shards::cursor_name("all", &slots));
    let stop = StopAtOnce(builder.handle());
    run(builder.block_details(stop)).await.unwrap();

    assert!(store.cursors().unwrap()[0].last_slot < 100);
    let error = store.finish_shard(&slots).await.unwrap_err().to_string();
    assert!(error.contains("stopped before"), "{error}");
}

/// Runs `main`, with a link to `fed`.
async fn run_linked(main: PipelineBuilder, fed: PipelineBuilder) -> CarbonResult<()> {
    let (fed, feeder) = fed.build_with_feeder()?;
    let mut registry = PipelineRegistry::new();
    registry.register("main", main.updates(feeder.into_link()).build()?)?;
    registry.register("fed", fed)?;
    registry.run().await
}

async fn a_fork_removes_the_rows_of_a_linked_pipeline(db: Database) {
    db.index(decoder(&wide()), [crate::call(20, &[0, 0])]).await;
    let forked = chain(&[(10, 9, 10), (11, 10, 10), (12, 11, 10), (13, 10, 13)]);
    run_linked(Pipeline::builder().datasource(forked), db.builder(decoder(&wide()))).await.unwrap();
    assert_eq!(db.query("SELECT slot FROM carbon_loose_slots ORDER BY slot"), "10; 13; 20");
    assert_eq!(db.query("SELECT slot FROM p_ix_run WHERE slot = 20"), "20");
    db.execute("DELETE FROM p_ix_run WHERE slot = 20");
    check_slots(&db, "10; 13");
}

#[tokio::test]
async fn a_fork_fails_a_linked_pipeline_that_ran_statements_for_it() {
    let db = Database::new();
    let (mut fed, _heard) = digits(&db.0.target(), &[], true);
    fed.datasources.clear();
    let details = |slot| vec![carbon_test_utils::block_details(slot)];
    let forked = crate::contract::blocks(&[(1, 0, 1), (2, 1, 1), (3, 1, 3)], details);
    let main = Pipeline::builder().datasource(forked).block_details(Recorder::default());
    let error = run_linked(main, fed).await.unwrap_err().to_string();
    assert!(error.contains("slots 2 to 2") && error.contains("finalized"), "{error}");
}

carbon_test_utils::in_both_stores!(a_fork_removes_the_rows_of_a_linked_pipeline);
