//! Stopping by token. Real signals are tested on the `graceful-shutdown` example.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use carbon_core::{
    datasource::Datasource,
    error::Error,
    pipeline::{Pipeline, PipelineBuilder, ShutdownStrategy},
};
use carbon_test_utils::{Recorder, Replay, block_details};
use tokio_util::sync::CancellationToken;

use crate::{
    pipes::{Outlet, Source},
    run,
};

/// A pipeline whose pipe takes 10 ms an update, and whose token is cancelled after 25 ms.
fn stopped_early(source: impl Datasource + 'static) -> (PipelineBuilder, Recorder) {
    let (token, seen) =
        (CancellationToken::new(), Recorder::default().slow(Duration::from_millis(10)));
    let builder = Pipeline::builder().datasource(source).block_details(seen.clone());
    let builder = builder.datasource_cancellation_token(token.clone());
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_millis(25)).await;
        token.cancel();
    });
    (builder, seen)
}

fn thousand() -> Replay {
    Replay::new((0..1_000).map(block_details))
}

#[tokio::test(start_paused = true)]
async fn a_token_drains_the_queue() {
    let (builder, seen) = stopped_early(thousand());
    run(builder).await.unwrap();
    assert_eq!(seen.notes().len(), 1_000);
}

#[tokio::test(start_paused = true)]
async fn immediate_finishes_only_the_current_update() {
    let (builder, seen) = stopped_early(thousand());
    run(builder.shutdown_strategy(ShutdownStrategy::Immediate)).await.unwrap();
    assert_eq!(seen.notes(), ["0", "1", "2"]);
}

#[tokio::test(start_paused = true)]
async fn a_drain_that_runs_out_of_time_fails_with_the_count_left() {
    let (builder, seen) = stopped_early(thousand());
    let error = run(builder.shutdown_timeout(Duration::from_secs(2))).await.unwrap_err();
    assert_eq!(seen.notes().len(), 202);
    assert!(error.contains("798 updates left"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_source_that_ignores_the_token_is_cut_off_and_loses_nothing_it_sent() {
    let sent = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&sent);
    let (builder, seen) = stopped_early(Source(move |outlet: Outlet, _| {
        let count = Arc::clone(&count);
        async move {
            loop {
                outlet.send(0).await?;
                count.fetch_add(1, SeqCst);
            }
        }
    }));
    run(builder).await.unwrap();
    assert_eq!(seen.notes().len(), sent.load(SeqCst));
}

#[tokio::test(start_paused = true)]
async fn a_source_may_send_its_last_words_and_then_hang() {
    let (builder, seen) =
        stopped_early(Source(|outlet: Outlet, token: CancellationToken| async move {
            token.cancelled().await;
            outlet.send(7).await?;
            std::future::pending().await
        }));
    run(builder).await.unwrap();
    assert_eq!(seen.notes(), ["7"]);
}

#[tokio::test(start_paused = true)]
async fn a_source_that_stops_the_run_and_fails_still_fails_it() {
    let quitter = Source(|_, token: CancellationToken| async move {
        token.cancel();
        Err(Error::Custom("gave up".into()))
    });
    assert!(run(Pipeline::builder().datasource(quitter)).await.unwrap_err().contains("gave up"));
}
