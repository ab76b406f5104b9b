//! Streams that lag, mislead, or word their refusals in their own way.

use std::iter::repeat_n;

use carbon_core::{datasource::Update, follow::Follow};
use carbon_rpc::RpcBlocks;
use carbon_test_utils::{Fault, MockNode, Quirk, ReplayWindow, key};
use carbon_yellowstone_grpc_datasource::{GeyserBlocks, GeyserUpdates};
use solana_account::Account;

use crate::{MS, PROGRAM, Running, fails, geyser, node_of, produce, rpc, updates_of};

fn follow(archive: &MockNode, live: GeyserBlocks) -> Running {
    let history = RpcBlocks::new(rpc(archive)).from_slot(1).poll_every(MS);
    Running::start(Follow::new(history, live))
}

#[tokio::test]
async fn a_replay_that_is_accepted_and_not_served_gives_no_block_in_part() {
    let live = node_of(1..=5, 3);
    let archive = node_of(1..=5, 3);
    live.set_quirks(&[Quirk::UnservedReplay]);
    let mut running = follow(&archive, GeyserBlocks::new(geyser(&live)).from_slot(1));
    let mut updates = running.take(15).await;
    live.requested("geyserSubscribe", 1).await;
    produce(&live, 6..=9, 3);
    // The stream has all the time to be first.
    tokio::time::sleep(200 * MS).await;
    produce(&archive, [6], 3);
    updates.extend(running.take(12).await);
    assert_eq!(updates, updates_of(&live));
}

#[tokio::test]
async fn a_stream_with_no_headers_fails_alone_and_is_left_behind_by_a_follow() {
    let node = node_of(1..=100, 1);
    node.set_quirks(&[Quirk::NoHeaders]);
    let live = || GeyserBlocks::new(geyser(&node)).from_slot(1);
    assert!(fails(live(), &["no block headers"]).await.is_empty());
    assert_eq!(follow(&node, live()).take(100).await, updates_of(&node));
}

#[tokio::test]
async fn a_refused_replay_is_lowered_however_the_server_words_it() {
    for quirks in [Quirk::RICHAT, Quirk::OLD_YELLOWSTONE] {
        let live = node_of(1..=40, 2);
        live.set_quirks(quirks);
        live.replay_window(ReplayWindow::Slots(10));
        let archive = node_of(1..=30, 2);
        let mut running = follow(&archive, GeyserBlocks::new(geyser(&live)).from_slot(1));
        assert_eq!(running.take(78).await, updates_of(&live)[..78]);
    }
}

#[tokio::test]
async fn a_follow_goes_on_by_rpc_when_the_servers_limits_refuse_its_filters() {
    const INVALID_ARGUMENT: i64 = 3;
    let node = node_of(1..=3, 1);
    node.fail("geyserSubscribe", repeat_n(Fault::Error(INVALID_ARGUMENT), 10));
    let mut running = follow(&node, GeyserBlocks::new(geyser(&node)));
    assert_eq!(running.slots(3).await, [1, 2, 3]);
    node.requested("geyserSubscribe", 2).await;
    tokio::time::sleep(100 * MS).await;
    produce(&node, 4..=5, 1);
    assert_eq!(running.slots(2).await, [4, 5]);
}

#[tokio::test]
async fn the_last_write_that_is_sent_of_an_account_is_the_last_on_chain() {
    let write = |lamports| (key("a"), Account { lamports, owner: PROGRAM, ..Account::default() });
    let node = MockNode::start();
    node.set_quirks(&[Quirk::ReversedWrites]);
    node.produce_with_writes(1, [], [write(1), write(2), write(3)]);
    node.produce_with_writes(2, [], [write(4)]);
    let updates =
        Running::start(GeyserUpdates::new(geyser(&node)).accounts_of([PROGRAM]).from_slot(1));
    let blocks = Running::start(GeyserBlocks::new(geyser(&node)).with_accounts().from_slot(1));
    for mut running in [updates, blocks] {
        let lamports = |update| match update {
            Update::Account(update) => update.account.lamports,
            other => panic!("{other:?}"),
        };
        assert_eq!(Vec::from_iter(running.take(2).await.into_iter().map(lamports)), [3, 4]);
    }
}
