//! The error switch, jobs and links, in a pipeline with a store.

use std::time::Duration;

use carbon_core::{
    concurrent::Concurrent,
    error::{CarbonResult, Error},
    failure::{Halt, Log, Retry},
    pipeline::{Pipeline, PipelineBuilder, PipelineRegistry},
    processor::Processor,
    record::RecordProcessorInputType,
};
use carbon_idl::Record;
use carbon_store::{DeadLetters, RecordWriter, SqliteStore, Writer};
use carbon_test_utils::{AnyData, Recorder};

use crate::{
    Database,
    cursors::{chain, check_slots, wide},
    decoder, run,
};

type Input<'a> = RecordProcessorInputType<'a, Record>;

const FINAL: [(u64, u64, u64); 3] = [(10, 9, 10), (11, 10, 11), (12, 11, 12)];

/// Stages its rows, and then fails so many times in slot 11.
struct Flaky(RecordWriter, u32);

impl Processor<Input<'_>> for Flaky {
    async fn process(&mut self, input: &Input<'_>) -> CarbonResult<()> {
        self.0.process(input).await?;
        if input.metadata.slot != 11 || self.1 == 0 {
            return Ok(());
        }
        self.1 -= 1;
        Err(Error::Custom("it's \"down\"".into()))
    }
}

fn flaky(db: &Database, failures: u32) -> (PipelineBuilder, Writer) {
    let (store, decoder) = (SqliteStore::new(db.path()), decoder(&wide()));
    let (rows, writer) = (RecordWriter::new(&decoder, store.writer()), store.writer());
    (Pipeline::builder().records(decoder, Flaky(rows, failures)).store(store), writer)
}

fn last_slot(db: &Database) -> Option<u64> {
    SqliteStore::status(db.path()).unwrap().cursors.first().map(|cursor| cursor.last_slot)
}

async fn a_retried_calls_rows_are_staged_once(db: Database) {
    let (builder, writer) = flaky(&db, 2);
    run(builder.datasource(chain(&FINAL)).on_failure(Retry::new(2, Duration::ZERO))).await.unwrap();
    check_slots(&db, "10; 11; 12");
    assert_eq!(writer.tally().tables["p_ix_run"].rows, 3);
}

async fn only_a_dead_letter_lets_the_checkpoint_pass_a_failure(db: Database) {
    let error = run(flaky(&db, 1).0.datasource(chain(&FINAL)).on_failure(Log)).await.unwrap_err();
    assert!(
        error.contains("before storing slot 11") && error.contains("retried or stored"),
        "{error}"
    );
    check_slots(&db, "10");

    let (builder, writer) = flaky(&db, 1);
    run(builder.datasource(chain(&FINAL)).on_failure(DeadLetters::new(writer))).await.unwrap();
    assert_eq!(db.query("SELECT slot FROM p_ix_run"), "10; 12");
    assert_eq!(db.query("SELECT slot FROM carbon_undecoded"), "10; 11; 12");
    let letter =
        db.query("SELECT slot, kind, pipe, cause, length(subject) / 80 FROM carbon_dead_letters");
    assert_eq!((&*letter, last_slot(&db)), ("11|transaction|records-0|it's \"down\"|1", Some(12)));
}

async fn a_fork_undoes_its_own_cursors_dead_letters(db: Database) {
    for (cursor, last) in [("kept", (12, 11, 10)), ("forked", (12, 10, 10))] {
        let store = SqliteStore::new(db.path());
        let builder = Pipeline::builder()
            .datasource(chain(&[(10, 9, 10), (11, 10, 10), last]))
            .instruction(AnyData(None), Recorder::default().failing_on("11:0"))
            .on_failure(DeadLetters::new(store.writer()));
        run(builder.store(store).cursor(cursor)).await.unwrap();
    }
    assert_eq!(
        db.query("SELECT cursor, slot, path FROM carbon_dead_letters"),
        "kept|11|0; kept|11|0"
    );
}

fn jobs(db: &Database) -> (PipelineBuilder, Writer) {
    let (store, decoder) = (SqliteStore::new(db.path()), decoder(&wide()));
    let (rows, writer) = (RecordWriter::new(&decoder, store.writer()), store.writer());
    let slow = Concurrent::new(8, move |input: &Input<'_>| {
        let (rows, transaction, records) =
            (rows.clone(), input.metadata.clone(), input.records.to_vec());
        (transaction.signature, async move {
            rows.stage(&transaction, &records)?;
            tokio::time::sleep(Duration::from_millis(20)).await;
            if transaction.slot == 11 { Err(Error::Custom("late".into())) } else { Ok(()) }
        })
    });
    (Pipeline::builder().datasource(chain(&FINAL)).records(decoder, slow).store(store), writer)
}

async fn no_checkpoint_passes_a_job_that_fails_later_and_its_rows_alone_are_discarded(
    db: Database,
) {
    assert!(run(jobs(&db).0).await.unwrap_err().contains("before storing slot 11"));
    assert!(last_slot(&db) < Some(11));
    assert_eq!(db.query("SELECT slot FROM p_ix_run WHERE slot > 10"), "");

    let (builder, writer) = jobs(&db);
    run(builder.on_failure(DeadLetters::new(writer))).await.unwrap();
    check_slots(&db, "10; 12");
    assert_eq!(db.query("SELECT slot FROM carbon_dead_letters"), "11; 11");
}

async fn no_checkpoint_passes_what_a_fed_pipeline_has_not_finished(db: Database) {
    let seen = Recorder::default().slow(Duration::from_millis(20)).failing_on("11:0");
    let (next, feeder) = Pipeline::builder()
        .instruction(AnyData(None), seen)
        .on_failure(Halt)
        .build_with_feeder()
        .unwrap();
    let first = db.builder(decoder(&wide())).datasource(chain(&FINAL)).updates(feeder.into_link());
    let mut registry = PipelineRegistry::new();
    registry.register("first", first.build().unwrap()).unwrap();
    registry.register("next", next).unwrap();
    assert!(registry.run().await.unwrap_err().to_string().contains("\"next\": halted at slot 11"));
    assert!(last_slot(&db) < Some(11));
}

#[tokio::test]
async fn a_failed_plain_update_cannot_take_a_finished_blocks_rows_with_it() {
    for _ in 0..16 {
        let db = Database::new();
        let mut stray = crate::call(10, &[0, 0]);
        stray.transaction.message = Default::default();
        let slow = Recorder::default().slow(Duration::from_millis(2));
        let builder =
            db.builder(decoder(&wide())).datasource(chain(&FINAL)).instruction(AnyData(None), slow);
        assert!(
            run(builder.datasource(carbon_test_utils::Replay::transactions([stray])))
                .await
                .is_err()
        );
        assert_eq!(
            db.query("SELECT slot FROM p_ix_run WHERE slot = 10") == "10",
            last_slot(&db).is_some()
        );
    }
}

carbon_test_utils::in_both_stores!(
    a_retried_calls_rows_are_staged_once,
    only_a_dead_letter_lets_the_checkpoint_pass_a_failure,
    a_fork_undoes_its_own_cursors_dead_letters,
    no_checkpoint_passes_a_job_that_fails_later_and_its_rows_alone_are_discarded,
    no_checkpoint_passes_what_a_fed_pipeline_has_not_finished,
);
