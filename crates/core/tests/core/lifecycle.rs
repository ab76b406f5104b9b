//! Handles, feeders, links and the registry.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use carbon_core::{
    concurrent::Concurrent,
    datasource::{BlockDetails, Update},
    error::Error,
    failure::Halt,
    pipeline::{
        Pipeline, PipelineBuilder, PipelineFeeder, PipelineRegistry, Refused, Signals, Stage,
    },
};
use carbon_test_utils::{Recorder, block_details};
use proptest::prelude::*;
use tokio::{runtime, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::{With, blocks, seeded};

const MS: Duration = Duration::from_millis(1);

pub(crate) fn paused<T>(work: impl Future<Output = T>) -> T {
    runtime::Builder::new_current_thread()
        .enable_all()
        .start_paused(true)
        .build()
        .unwrap()
        .block_on(work)
}

fn slots(seen: &Recorder) -> Vec<u64> {
    seen.notes().iter().map(|note| note.parse().unwrap()).collect()
}

/// Feeds slots from `first` on in steps of `step`, and returns those accepted before one came back.
async fn feed_until_closed(feeder: PipelineFeeder, first: u64, step: usize) -> Vec<u64> {
    let mut accepted = Vec::new();
    for slot in (first..).step_by(step) {
        match feeder.feed(block_details(slot)).await {
            Ok(()) => accepted.push(slot),
            Err(refused) => {
                assert_eq!(refused.into_update(), block_details(slot));
                break;
            }
        }
    }
    accepted
}

/// Three tasks feed a main pipeline whose jobs fail on every third slot, and which is shut down after
/// `stop_after` updates. Failures go to a slow error pipeline.
async fn account_for_every_update(
    stop_after: u64,
    buffer: usize,
    error_delay: Duration,
    stop_errors_first: bool,
) {
    let (stored, rejected) =
        (Arc::new(Mutex::new(Vec::new())), Recorder::default().slow(error_delay));
    let builder = || Pipeline::builder().channel_buffer_size(buffer).signals(Signals::Ignore);
    let (errors, to_errors) =
        builder().block_details(rejected.clone()).build_with_feeder().unwrap();
    let writer = Arc::clone(&stored);
    let store = Concurrent::new(3, move |block: &BlockDetails| {
        let (slot, stored) = (block.slot, Arc::clone(&writer));
        (slot % 5, async move {
            sleep(MS * (slot % 2) as u32).await;
            if slot % 6 == 0 {
                return Err(Error::Custom("late".into()));
            }
            stored.lock().unwrap().extend(Some(slot).filter(|slot| slot % 3 != 0));
            Ok(())
        })
    });
    let check = With(|block: &BlockDetails| {
        if block.slot.is_multiple_of(3) { Err(Error::Custom("early".into())) } else { Ok(()) }
    });
    let main =
        builder().block_details(check).block_details(store).on_failure(to_errors.into_link());
    let (main, feeder) = main.build_with_feeder().unwrap();

    let mut registry = PipelineRegistry::new();
    let errors = registry.register("errors", errors).unwrap();
    let main = registry.register("main", main).unwrap();
    let stop = registry.shutdown_token();
    let feeders = [0, 1, 2].map(|first| tokio::spawn(feed_until_closed(feeder.clone(), first, 3)));
    let shut_down = async {
        if stop_errors_first {
            errors.request_shutdown();
        }
        main.watch().wait_for(|progress| progress.processed >= stop_after).await.unwrap();
        stop.cancel();
    };
    tokio::join!(registry.run(), shut_down).0.unwrap();

    let mut accepted = Vec::new();
    for task in feeders {
        accepted.extend(task.await.unwrap());
    }
    let mut ended_up = [stored.lock().unwrap().clone(), slots(&rejected)].concat();
    assert!(slots(&rejected).iter().all(|slot| slot % 3 == 0));
    accepted.sort_unstable();
    ended_up.sort_unstable();
    assert_eq!(ended_up, accepted);
    assert_eq!(
        (main.progress().processed, errors.progress().stage),
        (accepted.len() as u64, Stage::Finished)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_shutdown_under_load_accounts_for_every_update_once() {
    account_for_every_update(2_000, 64, Duration::ZERO, false).await;
}

#[test]
fn so_does_a_shutdown_at_any_point_and_no_task_outlives_the_run() {
    proptest!(seeded(), |(stop_after in 0..150_u64, buffer in 1..20_usize, delay in 0..9_u32, errors_first: bool)| {
        paused(async {
            account_for_every_update(stop_after, buffer, delay * MS, errors_first).await;
            assert_eq!(runtime::Handle::current().metrics().num_alive_tasks(), 0);
        });
    });
}

fn stage(seen: &Recorder) -> PipelineBuilder {
    Pipeline::builder().block_details(seen.clone()).channel_buffer_size(2)
}

#[tokio::test(start_paused = true)]
async fn stages_drain_in_order_and_each_ends_after_the_next_has_finished_its_work() {
    let seen = [1, 3, 9].map(|delay| Recorder::default().slow(delay * MS));
    let (last, to_last) = stage(&seen[2]).build_with_feeder().unwrap();
    let (middle, to_middle) =
        stage(&seen[1]).updates(to_last.into_link()).build_with_feeder().unwrap();
    let (first, feeder) =
        stage(&seen[0]).updates(to_middle.into_link()).build_with_feeder().unwrap();
    let mut registry = PipelineRegistry::new();
    for (name, pipeline) in [("last", last), ("first", first), ("middle", middle)] {
        registry.register(name, pipeline).unwrap();
    }
    let first = registry.handle("first").unwrap();
    let watch = async {
        sleep(100 * MS).await;
        first.request_shutdown();
        first.wait().await.unwrap();
        slots(&seen[2])
    };
    let (outcome, accepted, at_the_end_of_first) =
        tokio::join!(registry.run(), feed_until_closed(feeder, 0, 1), watch);
    outcome.unwrap();
    assert!(accepted.len() > 10);
    assert_eq!(at_the_end_of_first, accepted);
}

#[tokio::test(start_paused = true)]
async fn the_first_failure_stops_the_rest_and_is_the_one_returned() {
    let (bystander, seen) =
        (Recorder::default().slow(5 * MS), Recorder::default().slow(MS).failing_on("20"));
    let (sink, to_sink) = stage(&seen).on_failure(Halt).build_with_feeder().unwrap();
    let (other, feeder) = stage(&bystander).build_with_feeder().unwrap();
    let mut registry = PipelineRegistry::new();
    let source = registry
        .register(
            "source",
            blocks(0..99).updates(to_sink.into_link()).on_failure(Halt).build().unwrap(),
        )
        .unwrap();
    registry.register("sink", sink).unwrap();
    registry.register("other", other).unwrap();
    assert!(registry.register("sink", blocks([]).build().unwrap()).is_err());
    assert_eq!(source.tag().as_deref(), Some("source"));

    let (outcome, accepted) = tokio::join!(registry.run(), feed_until_closed(feeder, 0, 1));
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains("pipeline \"sink\": halted at slot 20"), "{error}");
    assert!(source.wait().await.unwrap_err().to_string().contains("closed"));
    assert_eq!(slots(&bystander), accepted);
}

#[tokio::test]
async fn a_panic_with_no_switch_fails_the_registry_by_name() {
    let mut registry = PipelineRegistry::new();
    let panics = With(|_: &Update| panic!("on purpose"));
    registry.register("wild", blocks([1]).updates(panics).build().unwrap()).unwrap();
    let error = registry.run().await.unwrap_err().to_string();
    assert!(error.contains("\"wild\": the pipeline panicked"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_handle_stops_its_own_pipeline_and_not_those_on_its_token() {
    let token = CancellationToken::new();
    let start = || {
        let builder = stage(&Recorder::default()).datasource_cancellation_token(token.clone());
        let handle = builder.handle();
        let (mut pipeline, feeder) = builder.build_with_feeder().unwrap();
        tokio::spawn(async move { pipeline.run().await });
        (handle, feeder)
    };
    let ((one, to_one), (other, to_other)) = (start(), start());
    one.request_shutdown();
    one.wait().await.unwrap();
    assert!(matches!(to_one.try_feed(block_details(1)), Err(Refused::Closed(_))));
    to_other.feed(block_details(1)).await.unwrap();
    assert_eq!((other.progress().stage, token.is_cancelled()), (Stage::Running, false));
    token.cancel();
    other.wait().await.unwrap();
    assert_eq!(other.progress().committed_slot, Some(1));
}

#[tokio::test(start_paused = true)]
async fn a_full_feeder_waits_and_an_abort_counts_what_it_had_accepted() {
    let (mut pipeline, feeder) =
        stage(&Recorder::default().slow(999_000 * MS)).build_with_feeder().unwrap();
    let handle = pipeline.handle();
    let abort = async {
        sleep(MS).await;
        assert_eq!(feeder.try_feed(block_details(9)), Err(Refused::Full(block_details(9).into())));
        handle.abort();
    };
    let (outcome, accepted, ()) =
        tokio::join!(pipeline.run(), feed_until_closed(feeder.clone(), 0, 1), abort);
    assert_eq!(accepted, [0, 1, 2]);
    assert!(outcome.unwrap_err().to_string().contains("with 3 updates left"));
    assert!(handle.wait().await.is_err());
}

#[tokio::test]
async fn no_one_waits_for_a_pipeline_that_was_dropped() {
    let (pipeline, feeder) = stage(&Recorder::default()).build_with_feeder().unwrap();
    let handle = pipeline.handle();
    drop(pipeline);
    assert!(handle.wait().await.unwrap_err().to_string().contains("dropped"));
    assert!(feeder.feed(block_details(1)).await.is_err());
}
