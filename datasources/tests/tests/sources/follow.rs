//! History and a live stream as one source.

use std::{
    iter::repeat_n,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use carbon_core::follow::Follow;
use carbon_rpc::RpcBlocks;
use carbon_test_utils::{Fault, MockNode, ReplayWindow};
use carbon_yellowstone_grpc_datasource::GeyserBlocks;

use crate::{MS, Running, fails, geyser, node_of, produce, rpc};

fn history(node: &MockNode, from_slot: u64) -> RpcBlocks {
    RpcBlocks::new(rpc(node)).from_slot(from_slot).poll_every(MS)
}

fn fetched(node: &MockNode) -> Vec<u64> {
    node.requests("getBlock").iter().map(|it| it.params[0].as_u64().unwrap()).collect()
}

#[tokio::test]
async fn what_a_replay_leaves_out_comes_from_history() {
    for window in [ReplayWindow::Slots(20), ReplayWindow::SlotsSilently(20)] {
        let (live, archive) = (node_of(90..=160, 1), node_of(90..=139, 1));
        live.replay_window(window);
        let source =
            Follow::new(history(&archive, 100), GeyserBlocks::new(geyser(&live)).from_slot(100));
        assert_eq!(Running::start(source).slots(61).await, (100..=160).collect::<Vec<_>>());
        assert_eq!((fetched(&archive).len(), fetched(&archive).into_iter().min()), (40, Some(100)));
    }
}

#[tokio::test]
async fn it_hands_over_and_falls_back_when_the_stream_stalls_or_cannot_replay() {
    let (live, archive) = (node_of(1..=5, 1), node_of(1..=5, 1));
    live.replay_window(ReplayWindow::Off);
    let source =
        Follow::new(history(&archive, 1), GeyserBlocks::new(geyser(&live))).patience(500 * MS);
    let mut running = Running::start(source);
    let mut expect = async |slots: std::ops::RangeInclusive<u64>| {
        assert_eq!(running.slots(slots.clone().count()).await, slots.collect::<Vec<_>>());
    };
    expect(1..=5).await;
    live.requested("geyserSubscribe", 1).await;
    // The first live block may be partial, so it comes from history too.
    produce(&archive, [6], 1);
    produce(&live, 6..=30, 1);
    expect(6..=30).await;
    produce(&archive, 7..=30, 1);

    live.fail("geyserSubscribe", repeat_n(Fault::Cut, 10));
    live.disconnect();
    live.requested("geyserSubscribe", 2).await;
    produce(&live, 31..=40, 1);
    live.requested("geyserSubscribe", 13).await;
    produce(&archive, 31..=41, 1);
    produce(&live, 41..=60, 1);
    expect(31..=60).await;

    live.fail("grpcMessage", [Fault::Stall]);
    produce(&live, 61..=63, 1);
    produce(&archive, 42..=63, 1);
    expect(61..=63).await;
    let mut fetched = fetched(&archive);
    fetched.sort_unstable();
    assert_eq!(fetched, (1..=6).chain(31..=41).chain(61..=63).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_live_source_that_refuses_fails_it() {
    let node = MockNode::start();
    fails(
        Follow::new(history(&node, 1), GeyserBlocks::new(geyser(&node).token("wrong"))),
        &["check the token"],
    )
    .await;
}

#[tokio::test]
async fn history_may_still_give_a_block_until_it_is_said_to_be_closed() {
    let live = node_of(1..=5, 1);
    let archive = node_of(1..=6, 1);
    let closings = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&closings);
    let source = Follow::new(history(&archive, 1), GeyserBlocks::new(geyser(&live)).from_slot(1))
        .on_history_closed(move || _ = counted.fetch_add(1, Relaxed));
    let mut running = Running::start(source);
    assert_eq!(running.slots(6).await, [1, 2, 3, 4, 5, 6]);

    // A slot is whole once the stream has moved on from it.
    produce(&live, 6..=9, 1);
    assert_eq!(running.slots(2).await, [7, 8]);
    produce(&archive, 7..=11, 1);
    assert_eq!(running.slots(3).await, [9, 10, 11]);
    assert_eq!(closings.load(Relaxed), 0);

    produce(&live, 10..=30, 1);
    running.slots(12).await;
    assert_eq!(closings.load(Relaxed), 1);
}
