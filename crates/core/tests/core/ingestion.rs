//! One fetch, shared by subscribers. The clock is paused, so a sleep waits until all else is stuck.

use std::{sync::Arc, time::Duration};

use carbon_core::{
    block::{Block, Chain, Lineage},
    checkpoint::Checkpoint,
    error::CarbonResult,
    ingestion::{Event, Ingestion, Subscriber},
    interest::{Interest, Wanted},
    pipeline::Pipeline,
};
use carbon_test_utils::{AnyData, Recorder, ScriptedBlocks, block_details, block_id};
use tokio::{task::JoinHandle, time::timeout};
use tokio_util::sync::CancellationToken;

/// Blocks ten slots apart, from slot 10 on.
fn source(numbers: impl Iterator<Item = u64>) -> ScriptedBlocks {
    let block = |slot| {
        let lineage = Lineage::new(block_id(slot, 0), block_id(slot - 10, 0), slot);
        Block::linked(lineage, vec![block_details(slot)])
    };
    ScriptedBlocks::new(Chain::FromSlot(10), [numbers.map(|number| block(number * 10)).collect()])
}

fn start(ingestion: Ingestion) -> JoinHandle<CarbonResult<()>> {
    tokio::spawn(ingestion.run(CancellationToken::new()))
}

/// The slots that come before the ingestion is stuck or has ended.
async fn available(subscriber: &mut Subscriber) -> Vec<u64> {
    let mut slots = Vec::new();
    while let Ok(Ok(Some(Event::Block(block)))) =
        timeout(Duration::from_secs(60), subscriber.recv()).await
    {
        slots.push(block.slot());
    }
    slots
}

#[tokio::test(start_paused = true)]
async fn subscribers_share_one_fetch_and_the_slowest_sets_the_pace() {
    let source = source(1..=50);
    let mut ingestion = Ingestion::new(Arc::new(source.clone())).buffer_size(2);
    let (mut slow, mut fast) = (ingestion.subscribe(), ingestion.subscribe());
    let run = start(ingestion);
    assert_eq!(available(&mut fast).await, [10, 20]);
    let (slow, fast) = tokio::join!(available(&mut slow), available(&mut fast));
    assert_eq!((slow.len(), &slow[2..]), (50, &fast[..]));
    run.await.unwrap().unwrap();
    assert_eq!(source.requests().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_watermark_bounds_the_read_ahead_in_blocks() {
    let mut ingestion = Ingestion::new(Arc::new(source(1..=6))).buffer_size(3);
    let (mut subscriber, watermark) = ingestion.subscribe_with_watermark();
    start(ingestion);
    assert_eq!(available(&mut subscriber).await, [10, 20, 30]);
    watermark.set(20);
    assert_eq!(available(&mut subscriber).await, [40, 50]);
    drop(watermark);
    assert_eq!(available(&mut subscriber).await, [60]);
}

#[tokio::test(start_paused = true)]
async fn a_closed_subscriber_stops_it_even_while_another_holds_it_up() {
    let mut ingestion = Ingestion::new(Arc::new(source(1..=50))).buffer_size(1);
    let (mut stuck, closed) = (ingestion.subscribe(), ingestion.subscribe());
    let run = start(ingestion);
    tokio::time::sleep(Duration::from_secs(1)).await;
    drop(closed);
    run.await.unwrap().unwrap();
    assert!(matches!(stuck.recv().await, Ok(Some(Event::Block(_)))));
    assert!(stuck.recv().await.unwrap_err().to_string().contains("stopped early"));
}

#[tokio::test(start_paused = true)]
async fn a_failure_reaches_a_subscribed_pipeline_after_the_blocks_before_it() {
    let (mut ingestion, seen) =
        (Ingestion::new(Arc::new(source([1, 2, 4].into_iter()))), Recorder::default());
    let builder = Pipeline::builder().datasource(ingestion.subscribe()).block_details(seen.clone());
    let run = start(ingestion);
    let error = builder.build().unwrap().run().await.unwrap_err().to_string();
    assert!(error.contains("builds on block 30") && run.await.unwrap().is_err(), "{error}");
    assert_eq!(seen.notes(), ["10", "20"]);
}

#[tokio::test(start_paused = true)]
async fn a_subscribed_pipeline_gets_what_it_needs_or_an_error() {
    let source = source(1..=4).with_defaults(Interest::all().with_failed(Wanted::No));
    let with_failed = || AnyData(Some(Interest::all().with_failed(Wanted::Yes)));
    let mut ingestion = Ingestion::new(Arc::new(source.clone())).resume(Checkpoint::restore(
        10,
        Some(block_id(20, 0)),
        Vec::new(),
    ));
    let (mut own, seen) = (ingestion.subscribe(), Recorder::default());
    let builder = Pipeline::builder().datasource(ingestion.subscribe()).block_details(seen.clone());
    let mut pipeline = builder.instruction(with_failed(), seen.clone()).build().unwrap();
    start(ingestion);
    let (outcome, own) = tokio::join!(pipeline.run(), available(&mut own));
    outcome.unwrap();
    assert_eq!((seen.notes().len(), own), (4, vec![30, 40]));
    assert!(source.requests()[0].interest.wants_failed());

    let mut ingestion = Ingestion::new(Arc::new(source));
    let late = ingestion.subscribe();
    start(ingestion).await.unwrap().unwrap();
    let error = crate::run(Pipeline::builder().datasource(late).instruction(with_failed(), seen))
        .await
        .unwrap_err();
    assert!(error.contains("build the pipeline before"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_subscribed_pipeline_that_fails_before_it_reads_stops_it() {
    let mut ingestion = Ingestion::new(Arc::new(source(1..=4)));
    let mut other = ingestion.subscribe();
    let builder = Pipeline::builder().datasource(ingestion.subscribe());
    let mut pipeline = builder.block_details(Recorder::default()).build().unwrap();
    let run = start(ingestion);
    pipeline.channel_buffer_size = 0;
    pipeline.run().await.unwrap_err();

    timeout(Duration::from_secs(60), run).await.unwrap().unwrap().unwrap();
    assert!(other.recv().await.unwrap_err().to_string().contains("stopped early"));
}
