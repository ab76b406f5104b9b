//! Blocks through a real NATS server.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use carbon_core::{
    block::{Block, BlockRequest, BlockSource, Chain, Lineage},
    datasource::Update,
    follow::Follow,
    interest::Interest,
};
use carbon_nats::Jet;
use carbon_nats_datasource::{Nats, NatsBlocks, Publisher};
use carbon_rpc::RpcBlocks;
use carbon_test_utils::{
    Contract, Invocation, MockNode, ScriptedBlocks, TestNats, block_id, transaction,
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    PROGRAM, Running, all, fails, node_of, produce,
    real_streams::{first_block, real_transactions},
    rpc, updates_of,
};

fn start(settings: &str) -> (TestNats, Nats) {
    let server = TestNats::start(1, settings);
    let nats = Nats::new(&server.url()).unwrap();
    (server, nats)
}

async fn publish(nats: Nats, source: impl BlockSource + 'static) -> Result<u64, String> {
    let publisher = Publisher::new(nats, Arc::new(source));
    publisher.run(&CancellationToken::new()).await.map_err(|error| error.cause_text())
}

fn blocks(node: &MockNode, last: u64) -> RpcBlocks {
    RpcBlocks::new(rpc(node)).from_slot(1).to_slot(last)
}

/// A node whose blocks take about eight messages of 4 KiB each.
fn node_of_large_blocks(last: u64) -> MockNode {
    let (node, mut random) = (MockNode::start(), fastrand::Rng::with_seed(1));
    for slot in 1..=last {
        let mut noise = || Vec::from_iter((0..1_000).map(|_| random.u8(..)));
        let call = |index| transaction(slot, index, [Invocation::new(PROGRAM, noise())]);
        node.produce(slot, Vec::from_iter((0..30).map(call)));
    }
    node
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn keeps_the_contract() {
    let (server, queues) = (TestNats::start(1, ""), AtomicUsize::new(0));
    let (first, last) = Contract::SLOTS.into_inner();
    let make = |node: &MockNode| {
        let nats = Nats::new(&format!("{}/q{}", server.url(), queues.fetch_add(1, Relaxed)));
        let nats = nats.unwrap();
        tokio::spawn(publish(nats.clone(), blocks(node, last).from_slot(first)));
        NatsBlocks::new(nats).from_slot(first).to_slot(last)
    };
    Contract::transactions().offline().check(make).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server and the real data"]
async fn real_blocks_come_out_as_they_went_in() {
    let (server, mut compared) = (TestNats::start(1, "max_payload: 128KB"), 0);
    for (queue, transactions) in real_transactions().enumerate() {
        let (node, nats) = (MockNode::start(), format!("{}/q{queue}", server.url()));
        node.produce(1, transactions);
        let nats = Nats::new(&nats).unwrap();
        assert_eq!(publish(nats.clone(), blocks(&node, 1)).await, Ok(1));
        let direct = first_block(blocks(&node, 1)).await;
        assert!(first_block(NatsBlocks::new(nats)).await == direct);
        compared += direct.len();
    }
    assert!(compared > 3_000, "{compared}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_block_that_a_crash_cut_short_is_written_again_and_read_once() {
    let ((server, nats), node) = (start("max_payload: 4096"), node_of_large_blocks(3));
    assert_eq!(publish(nats.clone(), blocks(&node, 2)).await, Ok(2));
    let jet = Jet::connect(&nats).await.unwrap();
    let stream = jet.stream("blocks").await.unwrap().unwrap();
    let messages = stream.cached_info().state.messages;
    assert!(messages > 10, "{messages}");

    let cut = Nats::new(&format!("{}/cut", server.url())).unwrap();
    assert_eq!(publish(cut.clone(), blocks(&node, 0)).await, Ok(0));
    for number in 1..messages - 1 {
        let part = stream.get_raw_message(number).await.unwrap().payload;
        let subject = Jet::connect(&cut).await.unwrap().subject("blocks");
        jet.context().publish(subject, part).await.unwrap().await.unwrap();
    }
    assert_eq!(publish(cut.clone(), blocks(&node, 3)).await, Ok(2));
    assert_eq!(publish(cut.clone(), blocks(&node, 3)).await, Ok(0));
    let read = Running::start(NatsBlocks::new(cut).to_slot(3)).take(usize::MAX).await;
    assert!(read.iter().map(Update::slot).eq(updates_of(&node).iter().map(Update::slot)));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_reader_that_resumes_is_not_led_down_a_branch_that_lost() {
    let (_server, nats) = start("");
    let block = |(slot, parent, finalized)| {
        Block::linked(Lineage::new(block_id(slot, 0), block_id(parent, 0), finalized), Vec::new())
    };
    let script = [(1, 0, 1), (4, 1, 1), (2, 1, 1), (3, 2, 2), (5, 3, 5)].map(block);
    let source = ScriptedBlocks::new(Chain::FromSlot(1), [script.into()]);
    assert_eq!(publish(nats.clone(), source).await, Ok(5));

    let (sender, mut blocks) = mpsc::channel(8);
    let resumed = NatsBlocks::new(nats).from_slot(3).to_slot(5);
    resumed.stream(BlockRequest::new(Interest::all()), sender).await.unwrap();
    let slots = std::iter::from_fn(|| blocks.try_recv().ok()).map(|block| block.slot());
    assert_eq!(Vec::from_iter(slots), [3, 5]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_publisher_that_another_has_overtaken_fails() {
    let ((_server, nats), slow, fast) = (start(""), node_of(1..=2, 1), node_of([1, 2, 4], 1));
    let overtaken = tokio::spawn(publish(nats.clone(), blocks(&slow, 9)));
    all(NatsBlocks::new(nats.clone()).from_slot(1).to_slot(2)).await;
    assert_eq!(publish(nats, blocks(&fast, 4)).await, Ok(1));
    produce(&slow, [3], 1);
    let error = overtaken.await.unwrap().unwrap_err();
    assert!(error.contains("another publisher"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn blocks_that_have_expired_fail_the_reader_that_is_owed_them() {
    let ((_server, nats), node) = (start(""), node_of(1..=6, 1));
    assert_eq!(publish(nats.clone(), blocks(&node, 6)).await, Ok(6));
    let stream = Jet::connect(&nats).await.unwrap().stream("blocks").await.unwrap().unwrap();
    stream.purge().keep(2).await.unwrap();
    let reader = NatsBlocks::new(nats).from_slot(2).to_slot(6);
    assert!(fails(reader, &["slot 2 is owed", "catch up from a node"]).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn behind_a_follow_what_the_stream_lacks_comes_from_the_node() {
    let (_server, nats) = start("");
    let node = node_of(1..=3, 1);
    assert_eq!(publish(nats.clone(), blocks(&node, 3)).await, Ok(3));
    let history = node_of(1..=2, 1);
    let live = NatsBlocks::new(nats.clone()).from_tip();
    let mut running = Running::start(Follow::new(RpcBlocks::new(rpc(&history)).from_slot(1), live));
    assert_eq!(running.slots(3).await, [1, 2, 3]);

    // Everything expires, and a publisher starts again further on.
    let stream = Jet::connect(&nats).await.unwrap().stream("blocks").await.unwrap().unwrap();
    stream.purge().await.unwrap();
    produce(&node, 4..=8, 1);
    assert_eq!(publish(nats, blocks(&node, 8).from_slot(7)).await, Ok(2));
    produce(&history, 3..=6, 1);
    assert_eq!(running.slots(5).await, [4, 5, 6, 7, 8]);
}
