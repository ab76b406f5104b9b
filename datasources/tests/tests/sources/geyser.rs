//! Yellowstone gRPC: replay, gaps, stalls, tokens and whole blocks.

use std::{iter::repeat_n, sync::Arc};

use carbon_core::{
    datasource::{Datasource, Update},
    ingestion::{Event, Ingestion},
    interest::{Interest, Wanted},
    pipeline::Pipeline,
};
use carbon_rpc::Retry;
use carbon_test_utils::{
    AnyData, Fault, Invocation, MockNode, Recorder, ReplayWindow, key, sample, transaction,
};
use carbon_yellowstone_grpc_datasource::{
    CommitmentLevel::{self, Confirmed, Processed},
    Geyser, GeyserBlocks, GeyserUpdates, YellowstoneGrpcClientConfig, YellowstoneGrpcGeyserClient,
};
use serde_json::json;
use solana_account::Account;
use tokio::{sync::mpsc, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    MS, PROGRAM, Running, call, fails, geyser, logs, node_of, places, produce, transport::gaps,
    updates_of,
};

const METHOD: &str = "geyserSubscribe";

fn stream(endpoint: Geyser, commitment: CommitmentLevel) -> GeyserUpdates {
    GeyserUpdates::new(endpoint).transactions_of([PROGRAM]).commitment(commitment)
}

/// Produces `slots` while the subscriber is away, and waits until it has asked `requests` times more.
async fn outage(node: &MockNode, slots: impl IntoIterator<Item = u64>, requests: usize) {
    let before = node.requests(METHOD).len();
    node.fail(METHOD, repeat_n(Fault::Cut, 10));
    node.disconnect();
    node.requested(METHOD, before + 1).await;
    produce(node, slots, 1);
    node.requested(METHOD, before + 10 + requests).await;
}

async fn survive_fifty_cuts<D: Datasource + 'static>(make: impl FnOnce(Geyser) -> D) {
    let (node, mut random) = (MockNode::start(), fastrand::Rng::with_seed(1));
    for _ in 0..50 {
        node.fail("grpcMessage", repeat_n(Fault::None, random.usize(..100)).chain([Fault::Cut]));
    }
    node.lag_limit(20);
    let mut running = Running::start(make(geyser(&node)));
    let block = |slot| {
        let call = Invocation::new(PROGRAM, []).line("x".repeat(8_000));
        node.produce(slot, (0..2).map(|index| transaction(slot, index, [call.clone()])));
    };
    // The consumer takes nothing while each burst is produced, and is cut off for it.
    let mut got = Vec::new();
    for burst in 0..10 {
        (burst * 100 + 1..=burst * 100 + 100).for_each(block);
        sleep(20 * MS).await;
        got.extend(running.take(200).await);
    }
    assert_eq!(places(&got), places(&updates_of(&node)));
    assert!(
        node.cut_offs() > 0 && node.requests(METHOD).len() > 50 + node.cut_offs(),
        "{} {}",
        node.cut_offs(),
        node.requests(METHOD).len()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_blocks_arrive_once_through_fifty_disconnects_and_cut_offs() {
    survive_fifty_cuts(|endpoint| stream(endpoint, Confirmed).from_slot(1).fail_on_gap()).await;
    survive_fifty_cuts(|endpoint| stream(endpoint, Processed).from_slot(1).fail_on_gap()).await;
    survive_fifty_cuts(|endpoint| GeyserBlocks::new(endpoint).from_slot(1)).await;
}

#[tokio::test]
async fn after_a_ping_reply_a_reconnect_sends_the_original_filters_and_a_few_slots_of_overlap() {
    let (node, (notifier, mut reports)) = (node_of([1, 4, 7], 1), mpsc::channel(1));
    let mut running = Running::start(
        stream(geyser(&node).report_disconnections(notifier), Confirmed).from_slot(1),
    );
    node.requested("geyserPing", 1).await;
    assert_eq!(running.slots(3).await, [1, 4, 7]);
    outage(&node, 8..=9, 1).await;
    assert_eq!(running.slots(2).await, [8, 9]);
    let (mut first, last) =
        (node.requests(METHOD).remove(0).params, node.requests(METHOD).pop().unwrap().params);
    assert_eq!(
        (&first["ping"], &first["transactions"]["of-0"]["account_include"]),
        (&json!(false), &json!([PROGRAM.to_string()]))
    );
    first["from_slot"] = 4.into();
    assert_eq!(first, last);
    let report = reports.recv().await.unwrap();
    assert_eq!((&*report.source, report.missed_slots), ("yellowstone-grpc", 0));
}

#[tokio::test]
async fn a_gap_that_cannot_be_replayed_is_reported_or_fails_the_run() {
    logs::capture();
    for (base, window, requests, first_after) in [
        (7_000, ReplayWindow::Slots(2), 2, 7),
        (8_000, ReplayWindow::SlotsSilently(2), 1, 7),
        (9_000, ReplayWindow::Off, 2, 10),
    ] {
        for is_strict in [false, true] {
            let node = MockNode::start();
            node.replay_window(window);
            let source = stream(geyser(&node), Confirmed);
            let mut running = Running::start(if is_strict { source.fail_on_gap() } else { source });
            node.requested(METHOD, 1).await;
            produce(&node, [base + 1], 1);
            assert_eq!(running.slots(1).await, [base + 1]);
            outage(&node, base + 2..=base + 9, requests).await;
            produce(&node, base + 10..=base + 11, 1);
            let gap = format!("slots {} to {}", base + 2, base + first_after - 1);
            if is_strict {
                assert!(running.end().await.1.unwrap().contains(&gap), "{window:?}");
            } else {
                let expected: Vec<_> = (base + first_after..=base + 11).collect();
                assert_eq!(running.slots(expected.len()).await, expected);
                assert!(logs::holds(&gap), "{window:?}");
            }
        }
    }
}

#[tokio::test]
async fn a_server_that_fails_at_once_is_given_more_time_and_one_that_only_pings_is_a_stall() {
    let node = node_of([1], 1);
    node.fail(METHOD, repeat_n(Fault::Error(13), 4).chain([Fault::Stall]));
    let endpoint = geyser(&node).retry(Retry::new(0, 8 * MS, 1_000 * MS)).stall_timeout(1_000 * MS);
    assert_eq!(Running::start(stream(endpoint, Processed).from_slot(1)).slots(1).await, [1]);
    let gaps = gaps(&node.requests(METHOD));
    assert!(
        gaps.len() == 5
            && gaps.iter().zip([6, 12, 24, 48, 1_000]).all(|(gap, least)| *gap >= least * MS),
        "{gaps:?}"
    );
}

#[tokio::test]
async fn a_bad_token_fails_at_once_and_no_log_or_debug_text_holds_a_token() {
    logs::capture();
    let (node, token) = (MockNode::start(), "a-wrong-token");
    let client = YellowstoneGrpcGeyserClient::new(
        node.grpc_url(),
        Some(token.into()),
        None,
        [].into(),
        [].into(),
        Default::default(),
        Default::default(),
        None,
        None,
    );
    assert!(!format!("{client:?}").contains(token));
    fails(client, &["the token *** is not valid", "check the token"]).await;
    fails(GeyserBlocks::new(geyser(&node).token(token)), &["check the token"]).await;
    assert_eq!(node.requests("geyserRefused").len(), 2);

    produce(&node, [1], 1);
    node.fail("grpcMessage", [Fault::Cut]);
    assert_eq!(Running::start(stream(geyser(&node), Processed).from_slot(1)).slots(1).await, [1]);
    assert!(logs::holds(&node.grpc_url()) && !logs::holds(token) && !logs::holds(MockNode::KEY));
}

#[tokio::test]
async fn a_url_with_no_scheme_gets_tls() {
    let node = MockNode::start();
    let bare = Geyser::new(node.grpc_url().replace("http://", ""))
        .token(MockNode::KEY)
        .retry(crate::QUICK);
    fails(stream(bare, Processed), &["https://127.0.0.1"]).await;
    assert!(node.requests(METHOD).is_empty());
}

#[tokio::test]
async fn ten_megabytes_pass_by_default_and_a_lower_limit_is_named() {
    let node = MockNode::start();
    let large =
        Account { lamports: 1, data: vec![1; 10 << 20], owner: PROGRAM, ..Account::default() };
    node.produce_with_writes(1, [], [(key("large"), large.clone())]);
    let source = |endpoint| GeyserUpdates::new(endpoint).accounts_of([PROGRAM]).from_slot(1);
    let got = Running::start(source(geyser(&node))).take(1).await;
    assert!(matches!(&got[0], Update::Account(it) if it.account == large));
    let small = YellowstoneGrpcClientConfig {
        max_decoding_message_size: Some(1 << 20),
        ..Default::default()
    };
    fails(source(geyser(&node).config(small)), &["raise `max_decoding_message_size`"]).await;
}

#[tokio::test]
async fn blocks_are_subscribed_from_the_interest_and_each_pipe_gets_its_own() {
    let node = MockNode::start();
    let account = |owner| Account { lamports: 1, owner, ..Account::default() };
    let stranger = transaction(1, 2, [Invocation::new(key("other"), [])]);
    let writes = [(key("a"), account(PROGRAM)), (key("b"), account(key("other")))];
    node.produce_with_writes(1, [call(1, 0), sample::fail(call(1, 1)), stranger], writes);
    let ([plain, with_failed, accounts], own) =
        ([(); 3].map(|()| Recorder::default()), Interest::program(PROGRAM));
    let builder = Pipeline::builder()
        .datasource(GeyserBlocks::new(geyser(&node)).from_slot(1).with_accounts())
        .instruction(AnyData(Some(own.clone())), plain.clone())
        .instruction(AnyData(Some(own.with_failed(Wanted::Yes))), with_failed.clone())
        .account(AnyData(Some(Interest::all().with_owners([PROGRAM]))), accounts.clone());
    let (handle, mut pipeline) = (builder.handle(), builder.build().unwrap());
    tokio::spawn(async move { pipeline.run().await });
    handle.watch().wait_for(|progress| progress.slot == Some(1)).await.unwrap();
    assert_eq!(
        (handle.progress().processed, [plain, with_failed, accounts].map(|it| it.notes().len())),
        (4, [1, 2, 1])
    );
    let request = node.requests(METHOD).remove(0).params;
    assert_eq!(
        request["transactions"]["carbon"],
        json!({ "account_include": [PROGRAM.to_string()], "failed": null, "vote": null })
    );
}

#[tokio::test]
async fn a_fork_is_undone_whether_it_is_seen_live_or_happens_in_an_outage() {
    let node = node_of(1..=3, 1);
    node.finalize(1);
    let mut ingestion = Ingestion::new(Arc::new(GeyserBlocks::new(geyser(&node)).from_slot(1)));
    let mut subscriber = ingestion.subscribe();
    tokio::spawn(ingestion.run(CancellationToken::new()));
    let mut expect = async |expected: &[i64]| {
        for &expected in expected {
            match subscriber.recv().await.unwrap().unwrap() {
                Event::Block(block) => assert_eq!(block.slot() as i64, expected),
                Event::UndoAbove(ancestor) => assert_eq!(-(ancestor.slot as i64), expected),
                other => panic!("{other:?}"),
            }
        }
    };
    expect(&[1, 2, 3]).await;
    node.fork_at(2);
    produce(&node, [4], 1);
    expect(&[-2, 4]).await;
    node.fork_at(1);
    outage(&node, [3, 5], 1).await;
    expect(&[-1, 3, 5]).await;
}
