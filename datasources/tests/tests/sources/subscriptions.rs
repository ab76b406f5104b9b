//! WebSocket sources: reconnecting, stalls and gaps. Account snapshots too.

use std::iter::repeat_n;

use carbon_core::datasource::Update;
use carbon_rpc::{Retry, Websocket};
use carbon_rpc_block_subscribe_datasource::{Filters, LiveBlocks};
use carbon_rpc_gpa_datasource::GpaDatasource;
use carbon_rpc_program_subscribe_datasource::{self as accounts, LiveAccounts};
use carbon_test_utils::{Fault, Invocation, MockNode, key, transaction};
use solana_account::Account;
use solana_rpc_client_types::{
    config::{RpcBlockSubscribeFilter, RpcProgramAccountsConfig},
    filter::RpcFilterType,
};
use tokio::sync::mpsc;

use crate::{MS, PROGRAM, Running, all, fails, node_of, produce, rpc, transport::gaps, websocket};

const METHOD: &str = "blockSubscribe";

fn all_blocks(websocket: Websocket) -> LiveBlocks {
    LiveBlocks::new(websocket, Filters::new(RpcBlockSubscribeFilter::All, None))
}

fn own_blocks(websocket: Websocket) -> LiveBlocks {
    let mentions = RpcBlockSubscribeFilter::MentionsAccountOrProgram(PROGRAM.to_string());
    LiveBlocks::new(websocket, Filters::new(mentions, None))
}

fn account(size: usize) -> Account {
    Account { lamports: 1, data: vec![1; size], owner: PROGRAM, ..Account::default() }
}

fn sizes(updates: &[Update]) -> Vec<usize> {
    let size = |update: &Update| match update {
        Update::Account(it) => it.account.data.len(),
        other => panic!("{other:?}"),
    };
    updates.iter().map(size).collect()
}

/// Does `work` while the node has no subscriber to `method`, and waits until it has one again.
pub(crate) async fn during_an_outage(node: &MockNode, method: &str, work: impl FnOnce()) {
    let (connections, subscriptions) =
        (node.requests("connect").len(), node.requests(method).len());
    node.fail("connect", repeat_n(Fault::Status(503), 10));
    node.disconnect();
    node.requested("connect", connections + 1).await;
    work();
    node.requested(method, subscriptions + 1).await;
}

#[tokio::test]
async fn an_outage_is_reported_and_the_same_subscription_is_made_again() {
    let (node, (notifier, mut reports)) = (MockNode::start(), mpsc::channel(1));
    let mut running = Running::start(all_blocks(websocket(&node).report_disconnections(notifier)));
    node.requested(METHOD, 1).await;
    produce(&node, [1], 1);
    assert_eq!(running.slots(1).await, [1]);
    during_an_outage(&node, METHOD, || produce(&node, [2, 3], 1)).await;
    produce(&node, [4], 1);
    assert_eq!(running.slots(1).await, [4]);
    let report = reports.recv().await.unwrap();
    assert_eq!(
        (
            report.last_slot_before_disconnect,
            report.first_slot_after_reconnect,
            report.missed_slots
        ),
        (1, 4, 2)
    );
    assert_eq!(node.requests(METHOD)[0].params, node.requests(METHOD)[1].params);
}

#[tokio::test]
async fn a_gap_is_filled_from_history_in_order() {
    for source in [all_blocks, own_blocks] {
        let node = node_of([98], 0);
        let mut running = Running::start(source(websocket(&node)).fill_gaps(rpc(&node)));
        node.requested(METHOD, 1).await;
        produce(&node, [99], 1);
        assert_eq!(running.slots(1).await, [99]);
        during_an_outage(&node, METHOD, || produce(&node, 100..140, 1)).await;
        produce(&node, 140..=141, 1);
        assert_eq!(running.slots(42).await, (100..=141).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn a_block_that_the_node_failed_to_notify_is_fetched() {
    for source in [all_blocks, own_blocks] {
        let node = node_of([1], 0);
        let mut running = Running::start(source(websocket(&node)).fill_gaps(rpc(&node)));
        node.requested(METHOD, 1).await;
        node.fail("blockNotification", [Fault::None, Fault::Null]);
        produce(&node, 2..=4, 1);
        assert_eq!(running.slots(3).await, [2, 3, 4]);
    }
}

#[tokio::test]
async fn a_gap_that_history_lacks_fails_the_run() {
    let node = MockNode::start();
    let source = all_blocks(websocket(&node)).fill_gaps(rpc(&node));
    node.fail("blockNotification", [Fault::None, Fault::Cut]);
    node.lose(2);
    let script = async {
        node.requested(METHOD, 1).await;
        produce(&node, 1..=3, 1);
    };
    assert_eq!(tokio::join!(fails(source, &["block 2 exists"]), script).0, [1]);
}

#[tokio::test]
async fn a_server_that_accepts_and_closes_is_given_more_time_each_time() {
    let node = MockNode::start();
    node.fail(METHOD, repeat_n(Fault::Cut, 4));
    let _running =
        Running::start(all_blocks(websocket(&node).retry(Retry::new(0, 8 * MS, 1_000 * MS))));
    node.requested(METHOD, 5).await;
    let gaps = gaps(&node.requests(METHOD));
    assert!(gaps.iter().zip([6, 12, 24, 48]).all(|(gap, least)| *gap >= least * MS), "{gaps:?}");
}

#[tokio::test]
async fn a_server_that_only_pings_is_a_stall() {
    let node = MockNode::start();
    node.fail(METHOD, [Fault::Stall]);
    let mut running = Running::start(all_blocks(websocket(&node).stall_timeout(1_000 * MS)));
    node.requested(METHOD, 2).await;
    produce(&node, [1], 1);
    assert_eq!(running.slots(1).await, [1]);
}

#[tokio::test]
async fn a_refused_key_or_method_fails_at_once_and_a_server_that_never_lets_in_after_a_while() {
    let node = MockNode::start();
    node.fail("connect", [Fault::Status(401)]);
    fails(all_blocks(websocket(&node)), &["HTTP 401; check the key"]).await;
    node.fail(METHOD, [Fault::Error(-32601)]);
    fails(all_blocks(websocket(&node)), &["-32601"]).await;
    assert_eq!(node.requests("connect").len(), 2);
    node.fail("connect", repeat_n(Fault::Status(502), 99));
    fails(all_blocks(websocket(&node)), &["HTTP 502"]).await;
}

#[tokio::test]
async fn a_filtered_blocks_transactions_have_no_index_and_it_may_be_ten_megabytes() {
    let node = MockNode::start();
    let mut running = Running::start(own_blocks(websocket(&node)));
    node.requested(METHOD, 1).await;
    let calls = [
        Invocation::new(key("other"), []),
        Invocation::new(PROGRAM, []).line("x".repeat(10 << 20)),
    ];
    node.produce(1, (0..).zip(calls).map(|(index, call)| transaction(1, index, [call])));
    let Update::Transaction(got) = running.take(1).await.remove(0) else { panic!() };
    assert_eq!((got.signature, got.index), (node.transactions()[1].signature, None));
}

#[tokio::test]
async fn snapshots_close_the_gaps_of_an_account_subscription() {
    let node = node_of([1], 0);
    node.set_account(key("a"), account(1));
    let source = LiveAccounts::new(websocket(&node), accounts::Filters::new(PROGRAM, None));
    let mut running = Running::start(source.with_snapshots(rpc(&node)));
    assert_eq!(sizes(&running.take(1).await), [1]);
    node.set_account(key("a"), account(10 << 20));
    assert_eq!(sizes(&running.take(1).await), [10 << 20]);
    during_an_outage(&node, "programSubscribe", || node.set_account(key("a"), account(3))).await;
    node.requested("slotSubscribe", 2).await;
    produce(&node, [2], 0);
    assert_eq!(sizes(&running.take(1).await), [3]);
    assert_eq!(node.requests("getProgramAccounts")[1].params[1]["minContextSlot"], 2);
}

#[tokio::test]
async fn a_cut_snapshot_is_fetched_again_with_no_repeat() {
    let node = node_of([1], 0);
    for (name, size) in [("a", 10 << 20), ("b", 2), ("c", 10 << 20)] {
        node.set_account(key(name), account(size));
    }
    node.fail("getProgramAccounts", [Fault::Cut]);
    let filters = Some(vec![RpcFilterType::DataSize(10 << 20)]);
    let config = RpcProgramAccountsConfig { filters, ..Default::default() };
    let source = GpaDatasource::new_with_config(node.url(), PROGRAM, config);
    assert_eq!(sizes(&all(source).await), [10 << 20; 2]);
}
