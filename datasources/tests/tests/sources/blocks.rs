//! Whole blocks over HTTP: skips, holes, forks and the tip.

use std::{iter::repeat_n, sync::Arc};

use carbon_core::{
    datasource::Update,
    ingestion::{Event, Ingestion},
    interest::{Interest, Wanted},
    pipeline::Pipeline,
};
use carbon_rpc::{Rpc, RpcBlocks};
use carbon_rpc_block_crawler_datasource::RpcBlockCrawler;
use carbon_test_utils::{AnyData, Fault, Invocation, MockNode, Recorder, sample, transaction};
use solana_commitment_config::CommitmentConfig;
use solana_message::{VersionedMessage, v1};
use tokio_util::sync::CancellationToken;

use crate::{
    MS, PROGRAM, Running, all, call, endpoints, fails, node_of, produce, rpc, slots, updates_of,
};

fn range(node: &MockNode, first: u64, last: u64) -> RpcBlocks {
    RpcBlocks::new(rpc(node)).from_slot(first).to_slot(last).poll_every(MS)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_blocks_with_a_tenth_of_requests_failing_give_a_clean_runs_output() {
    let node = node_of((1..).filter(|slot| slot % 11 != 0).take(1_000), 2);
    let run = async |seen: Recorder| {
        let builder = Pipeline::builder().datasource(range(&node, 1, 1_099)).channel_buffer_size(1);
        builder.instruction(AnyData(None), seen.clone()).build().unwrap().run().await.unwrap();
        seen.notes()
    };
    let clean = run(Recorder::default()).await;
    assert_eq!((clean.len(), node.requests("getBlock").len()), (2_000, 1_000));
    node.fail_randomly(0.1, 7);
    assert_eq!(run(Recorder::default().slow(MS / 5)).await, clean);
    assert!(node.requests("getBlock").len() > 2_080);
}

#[tokio::test]
async fn one_request_in_flight_and_twelve_give_the_same() {
    let node = node_of((1..60).filter(|slot| slot % 5 != 0), 3);
    node.fail_randomly(0.2, 3);
    for concurrency in [1, 12] {
        assert_eq!(all(range(&node, 1, 59).concurrency(concurrency)).await, updates_of(&node));
    }
}

#[tokio::test]
async fn no_passing_error_or_false_skip_loses_a_block() {
    let codes = [-32004, -32014, -32007, -32009].map(Fault::Error);
    for fault in
        codes.into_iter().chain([Fault::Status(429), Fault::Status(503), Fault::Null, Fault::Cut])
    {
        for spared in 0..3 {
            let node = node_of([1, 2, 4, 6], 1);
            node.fail("getBlock", repeat_n(Fault::None, spared).chain([fault]));
            node.fail("getBlocks", [Fault::None, Fault::Empty].into_iter().skip(spared));
            node.produce(7, []);
            assert_eq!(
                slots(&all(range(&node, 1, 4).concurrency(1)).await),
                [1, 2, 4],
                "{fault:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_listing_that_wrongly_comes_back_empty_at_the_tip_loses_nothing() {
    let node = node_of([1, 2], 1);
    node.fail("getBlocks", [Fault::Empty]);
    assert_eq!(slots(&all(range(&node, 1, 2)).await), [1, 2]);
}

#[tokio::test]
async fn a_hole_is_fetched_elsewhere_or_fails_the_run_by_its_slot() {
    for (lost, before) in [(1, &[][..]), (4, &[1, 2]), (6, &[1, 2, 4])] {
        let (node, archive) = (node_of([1, 2, 4, 6, 8], 1), node_of([1, 2, 4, 6, 8], 1));
        node.lose(lost);
        assert_eq!(fails(range(&node, 1, 7), &[&format!("block {lost} exists")]).await, before);
        let both = Rpc::new(endpoints(&node).fallback(archive.url())).unwrap();
        assert_eq!(slots(&all(RpcBlocks::new(both).from_slot(1).to_slot(7)).await), [1, 2, 4, 6]);
    }
}

#[tokio::test]
async fn a_pruned_range_fails_with_the_cause() {
    for first_kept in [5, 900_000] {
        let node = node_of([1, 2, first_kept, first_kept + 1], 1);
        node.prune_below(first_kept);
        assert_eq!(fails(range(&node, 1, first_kept + 1), &["pruned"]).await, [0; 0]);
        assert!(node.requests("getBlocks").len() < 3);
    }
}

#[tokio::test]
async fn a_skipped_end_is_proven_only_by_the_next_block() {
    let node = node_of([1, 2], 1);
    let mut running = Running::start(range(&node, 1, 4));
    assert_eq!(running.slots(2).await, [1, 2]);
    node.requested("getSlot", 5).await;
    assert!(!running.task.is_finished());
    produce(&node, [3, 5_000], 1);
    assert_eq!(running.end().await, (updates_of(&node)[2..3].to_vec(), None));
}

#[tokio::test]
async fn with_no_start_it_follows_from_the_tip() {
    let node = node_of([1, 2], 1);
    let mut running = Running::start(RpcBlocks::new(rpc(&node)).poll_every(MS));
    assert_eq!(running.slots(1).await, [2]);
    produce(&node, [5, 6], 1);
    assert_eq!(running.slots(2).await, [5, 6]);
}

#[tokio::test]
async fn a_fork_below_finality_is_undone_and_replaced() {
    let node = node_of([1, 2, 3, 4], 1);
    node.finalize(1);
    let mut ingestion =
        Ingestion::new(Arc::new(range(&node, 1, 5).commitment(CommitmentConfig::confirmed())));
    let mut subscriber = ingestion.subscribe();
    tokio::spawn(ingestion.run(CancellationToken::new()));
    let mut seen = Vec::new();
    while let Some(event) = subscriber.recv().await.unwrap() {
        seen.push(match event {
            Event::Block(block) => block.slot().to_string(),
            Event::UndoAbove(ancestor) => format!("undo to {}", ancestor.slot),
            _ => unreachable!(),
        });
        if seen.len() == 4 {
            node.fork_at(2);
            produce(&node, [4, 5], 1);
        }
    }
    assert_eq!(seen, ["1", "2", "3", "4", "undo to 2", "4", "5"]);
}

#[tokio::test]
async fn default_settings_deliver_v1_votes_and_ten_megabytes() {
    let mut newest = call(1, 0);
    let VersionedMessage::Legacy(old) = newest.transaction.message else { unreachable!() };
    newest.transaction.message = VersionedMessage::V1(v1::Message {
        header: old.header,
        account_keys: old.account_keys,
        instructions: old.instructions,
        ..Default::default()
    });
    let program = "Vote111111111111111111111111111111111111111".parse().unwrap();
    let mut vote = transaction(1, 1, [Invocation::new(program, [2])]);
    vote.is_vote = true;
    let large = transaction(1, 2, [Invocation::new(PROGRAM, []).line("x".repeat(10 << 20))]);
    let node = MockNode::start();
    node.produce(1, [newest, vote, large]);
    let crawler =
        RpcBlockCrawler::new(node.url(), 1, Some(1), None, Default::default(), None, None);
    let got: Vec<Update> = all(crawler).await;
    assert!(got == updates_of(&node));
}

#[tokio::test]
async fn only_the_pipe_that_wants_failed_transactions_gets_them() {
    let node = node_of([1], 1);
    node.produce(2, [sample::fail(call(2, 0))]);
    let (plain, with_failed) = (Recorder::default(), Recorder::default());
    let wants_failed = Interest::all().with_failed(Wanted::Yes);
    let builder = Pipeline::builder()
        .datasource(range(&node, 1, 2))
        .instruction(AnyData(None), plain.clone())
        .instruction_with_filters(AnyData(None), with_failed.clone(), vec![Box::new(wants_failed)]);
    builder.build().unwrap().run().await.unwrap();
    assert_eq!(
        (plain.notes().join(" "), with_failed.notes().join(" ")),
        ("1:0".into(), "1:0 2:0".into())
    );
}

#[tokio::test]
async fn an_archive_serves_a_pruned_range_that_starts_with_a_skip_and_trust_does_not_hide_one() {
    let (node, archive) = (node_of([2, 5_000], 1), node_of([2, 5_000], 1));
    node.prune_below(5_000);
    let both = Rpc::new(endpoints(&node).fallback(archive.url())).unwrap();
    assert_eq!(slots(&all(RpcBlocks::new(both).from_slot(1).to_slot(5_000)).await), [2, 5_000]);
    fails(range(&node, 1, 5_000).trust_node(), &["first block, 5000"]).await;
}

#[tokio::test]
async fn an_endpoint_whose_tip_stands_still_gives_way_to_the_next() {
    let (frozen, healthy) = (node_of(1..=2, 1), node_of(1..=4, 1));
    let both = Rpc::new(endpoints(&frozen).fallback(healthy.url()).timeout(500 * MS)).unwrap();
    assert_eq!(
        slots(&all(RpcBlocks::new(both).from_slot(1).to_slot(4).poll_every(10 * MS)).await),
        [1, 2, 3, 4]
    );
}

#[tokio::test]
async fn a_long_run_of_unlisted_blocks_costs_few_listings() {
    let node = node_of(1..=100, 1);
    node.fail("getBlocks", repeat_n(Fault::Empty, 999));
    assert_eq!(all(range(&node, 1, 100)).await, updates_of(&node));
    assert!(node.requests("getBlocks").len() < 12);
}
