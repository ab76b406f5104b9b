//! The error switch.

use std::{sync::mpsc, time::Duration};

use carbon_core::{
    datasource::{BlockDetails, Update},
    error::Error,
    failure::{Failure, Halt, Log, Retry},
    instruction::InstructionDecoder,
    pipeline::{Pipeline, PipelineRegistry},
};
use carbon_test_utils::{AnyData, Recorder, Replay, transaction};
use solana_instruction::Instruction;
use tokio::time::Instant;

use crate::{With, blocks, call, noting, run};

const SECOND: Duration = Duration::from_secs(1);

struct Panicky;

impl InstructionDecoder<'_> for Panicky {
    type InstructionType = ();

    fn decode_instruction(&self, instruction: &Instruction) -> Option<()> {
        assert!(instruction.data != b"bad", "bad bytes");
        Some(())
    }
}

#[tokio::test]
async fn errors_panics_and_malformed_transactions_come_with_their_update_and_cause() {
    let good = transaction(1, 0, [call("a").calls(call("bad")), call("c")]);
    let mut unsigned = transaction(2, 0, []);
    unsigned.transaction.message = Default::default();
    let (sender, updates) = mpsc::channel();
    let ((noted, notes), seen) = (noting(), Recorder::default().failing_on("1:1"));
    let keep = With(move |failure: &Failure| {
        sender.send(failure.update().clone()).unwrap();
        Ok(())
    });
    let builder = Pipeline::builder()
        .datasource(Replay::transactions([good.clone(), unsigned.clone()]))
        .instruction(Panicky, seen.clone())
        .on_failure_if(|failure| failure.pipe() == "reader-0", keep)
        .on_failure(noted);
    run(builder).await.unwrap();
    let expected = [
        format!("1 instruction-0 instruction [0, 0] of {}: panicked: bad bytes", good.signature),
        format!("1 instruction-0 instruction [1] of {}: refused 1:1", good.signature),
    ];
    assert_eq!(notes.try_iter().collect::<Vec<_>>(), expected);
    assert_eq!(updates.try_iter().collect::<Vec<_>>(), [Update::Transaction(unsigned.into())]);
    assert_eq!(seen.notes(), ["1:0"]);
}

#[tokio::test]
async fn halt_and_a_panic_that_no_route_takes_stop_the_run_there() {
    let seen = Recorder::default().failing_on("2");
    let error = run(blocks(1..=3).block_details(seen.clone()).on_failure(Halt)).await.unwrap_err();
    assert!(error.contains("halted at slot 2: block details: refused 2"), "{error}");
    assert_eq!(seen.notes(), ["1"]);

    let panics = With(|block: &BlockDetails| panic!("at {}", block.slot));
    let error = run(blocks(1..=3).block_details(panics).on_failure_if(|it| !it.is_panic(), Log))
        .await
        .unwrap_err();
    assert!(error.ends_with("halted at slot 1: block details: panicked: at 1"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_retry_reruns_that_call_alone_after_growing_capped_waits() {
    let ((sender, calls), started) = (mpsc::channel(), Instant::now());
    let mut failures_left = [0, 2, 9];
    let flaky = With(move |block: &BlockDetails| {
        sender.send((block.slot, started.elapsed().as_secs())).unwrap();
        let left = &mut failures_left[block.slot as usize];
        *left -= 1;
        if *left < 0 { Ok(()) } else { Err(Error::Custom("busy".into())) }
    });
    let ((noted, notes), other) = (noting(), Recorder::default());
    let retry = Retry::new(3, SECOND).max_delay(3 * SECOND).then(noted);
    run(blocks(0..=2).block_details(other.clone()).block_details(flaky).on_failure(retry))
        .await
        .unwrap();
    let expected = [(0, 0), (1, 0), (1, 1), (1, 3), (2, 3), (2, 4), (2, 6), (2, 9)];
    assert_eq!(calls.try_iter().collect::<Vec<_>>(), expected);
    assert_eq!(notes.try_iter().collect::<Vec<_>>(), ["2 block-1 block details: busy"]);
    assert_eq!(other.notes(), ["0", "1", "2"]);
}

#[tokio::test]
async fn an_update_that_fails_twice_is_fed_on_once() {
    let rejected = Recorder::default();
    let (errors, feeder) = Pipeline::builder()
        .instruction(AnyData(None), rejected.clone())
        .build_with_feeder()
        .unwrap();
    let main = Pipeline::builder()
        .datasource(Replay::transactions([transaction(1, 0, [call("bad"), call("bad")])]))
        .instruction(Panicky, Recorder::default())
        .on_failure(feeder.into_link());
    let mut registry = PipelineRegistry::new();
    registry.register("main", main.build().unwrap()).unwrap();
    registry.register("errors", errors).unwrap();
    registry.run().await.unwrap();
    assert_eq!(rejected.notes(), ["1:0", "1:1"]);
}
