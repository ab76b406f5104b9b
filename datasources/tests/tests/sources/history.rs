//! An address's history: paging, bounds and the tip.

use std::iter::repeat_n;

use carbon_core::{
    interest::{Interest, Wanted},
    pipeline::Pipeline,
};
use carbon_rpc::{AddressHistory, Rpc, Signatures};
use carbon_rpc_transaction_crawler_datasource::{Filters, TransactionCrawl};
use carbon_test_utils::{AnyData, Fault, Invocation, MockNode, Recorder, key, sample, transaction};
use solana_commitment_config::CommitmentConfig;

use crate::{
    MS, PROGRAM, Running, all, call, endpoints, fails, node_of, places, produce, rpc, slots,
    updates_of,
};

fn crawl(node: &MockNode) -> TransactionCrawl {
    TransactionCrawl::new(rpc(node), PROGRAM).poll_every(MS)
}

fn before_the_last(node: &MockNode) -> Filters {
    Filters::new(None, node.transactions().pop().map(|it| it.signature), None)
}

#[tokio::test]
async fn between_two_bounds_come_exactly_those_between_and_then_the_end() {
    let node = node_of(1..=312, 1);
    let bounds = Filters::new(None, Some(call(262, 0).signature), Some(call(11, 0).signature));
    let source = crawl(&node).page_size(100).filters(bounds);
    assert_eq!(slots(&all(source.clone()).await), (12..262).rev().collect::<Vec<_>>());
    assert_eq!(slots(&all(source.oldest_first()).await), (12..262).collect::<Vec<_>>());
}

#[tokio::test]
async fn an_empty_page_is_not_the_end_and_a_page_may_end_inside_a_slot() {
    for spared in 0..3 {
        let node = node_of(1..=4, 5);
        node.fail("getSignaturesForAddress", repeat_n(Fault::None, spared).chain([Fault::Empty]));
        let source = crawl(&node).page_size(7).filters(before_the_last(&node)).oldest_first();
        assert_eq!(places(&all(source).await), places(&updates_of(&node)[..19]));
    }
}

#[tokio::test]
async fn after_the_history_comes_the_tip_oldest_first_however_much_is_new() {
    let node = node_of(1..=3, 1);
    let mut running = Running::start(crawl(&node).page_size(2));
    assert_eq!(running.slots(3).await, [3, 2, 1]);
    for new in [4..=10, 11..=11] {
        node.fail("getSignaturesForAddress", [Fault::Empty]);
        produce(&node, new.clone(), 1);
        assert_eq!(running.slots(new.clone().count()).await, new.collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn a_listed_transaction_that_never_comes_fails_the_run_by_its_signature() {
    let node = node_of(1..=3, 1);
    node.fail("getTransaction", [Fault::None].into_iter().chain(repeat_n(Fault::Null, 99)));
    let signature = call(2, 0).signature.to_string();
    assert_eq!(fails(crawl(&node).concurrency(1), &[&signature, "null"]).await, [3]);
}

#[tokio::test]
async fn a_bound_that_the_node_does_not_know_is_a_failure_not_an_empty_history() {
    let node = node_of(1..=3, 1);
    let unknown = Filters::new(None, Some(call(9, 0).signature), None);
    assert_eq!(fails(crawl(&node).filters(unknown), &["-32020"]).await, [0; 0]);
}

#[tokio::test]
async fn the_account_filter_and_each_pipes_wish_for_failures_hold() {
    let with_pool =
        |slot| transaction(slot, 0, [Invocation::new(PROGRAM, []).accounts([key("pool")])]);
    let node = node_of([1], 1);
    node.produce(2, [with_pool(2)]);
    node.produce(3, [sample::fail(with_pool(3))]);
    produce(&node, [4], 1);
    let filters =
        Filters { accounts: Some(vec![key("other"), key("pool")]), ..before_the_last(&node) };
    let (plain, with_failed) = (Recorder::default(), Recorder::default());
    let own = Interest::program(PROGRAM);
    let builder = Pipeline::builder()
        .datasource(crawl(&node).filters(filters))
        .instruction(AnyData(Some(own.clone())), plain.clone())
        .instruction(AnyData(Some(own.with_failed(Wanted::Yes))), with_failed.clone());
    builder.build().unwrap().run().await.unwrap();
    assert_eq!(
        (plain.notes().join(" "), with_failed.notes().join(" ")),
        ("2:0".into(), "3:0 2:0".into())
    );
}

#[tokio::test]
async fn a_backlog_too_long_for_memory_comes_back_from_disk_in_order() {
    let node = node_of(1..=14, 1_000);
    let listing = Signatures::new(rpc(&node), PROGRAM, CommitmentConfig::confirmed());
    let mut backlog = listing.backlog(0..=u64::MAX).await.unwrap();
    let listed = std::iter::from_fn(|| backlog.pop_if(|_| true).unwrap());
    let expected = node.transactions().into_iter().map(|it| (it.signature, it.slot, it.index));
    assert!(listed.map(|it| (it.signature, it.slot, it.index)).eq(expected));
}

#[tokio::test]
async fn several_addresses_merge_in_block_order_with_each_transaction_once() {
    let to =
        |names: &[&str]| names.iter().map(|it| Invocation::new(key(it), [])).collect::<Vec<_>>();
    let node = MockNode::start();
    for slot in 1..=3 {
        let calls = [to(&["b"]), to(&["a", "b"]), to(&["c"]), to(&["a"])];
        node.produce(slot, (0..).zip(calls).map(|(index, calls)| transaction(slot, index, calls)));
    }
    let source = AddressHistory::new(rpc(&node), [key("a"), key("b")]).from_slot(2).to_slot(3);
    assert_eq!(places(&all(source).await), [(2, 0), (2, 1), (2, 3), (3, 0), (3, 1), (3, 3)]);
}

#[tokio::test]
async fn a_history_that_the_node_has_pruned_is_refused() {
    let node = node_of(1..=9, 1);
    node.prune_below(5);
    let source = AddressHistory::new(rpc(&node), [PROGRAM]).to_slot(9);
    assert_eq!(fails(source.clone().from_slot(3), &["slot 3", "first block, 5"]).await, [0; 0]);
    assert_eq!(slots(&all(source.from_slot(5)).await), [5, 6, 7, 8, 9]);
}

#[tokio::test]
async fn the_listing_and_its_depth_come_from_one_endpoint_that_is_deep_enough() {
    let (node, archive) = (node_of(1..=9, 1), node_of(1..=9, 1));
    node.prune_below(5);
    node.fail("getFirstAvailableBlock", [Fault::Status(503)]);
    let both = Rpc::new(endpoints(&node).fallback(archive.url())).unwrap();
    assert_eq!(
        slots(&all(AddressHistory::new(both, [PROGRAM]).from_slot(3).to_slot(6)).await),
        [3, 4, 5, 6]
    );
}

#[tokio::test]
async fn polls_outlive_the_last_signature_and_notice_slots_pruned_unseen() {
    let node = node_of([1, 2], 1);
    let mut by_slot = Running::start(AddressHistory::new(rpc(&node), [PROGRAM]).poll_every(MS));
    let mut crawler = Running::start(crawl(&node).oldest_first());
    assert_eq!((by_slot.slots(2).await, crawler.slots(2).await), (vec![1, 2], vec![1, 2]));
    node.prune_below(3);
    produce(&node, [3], 1);
    assert_eq!((by_slot.slots(1).await, crawler.slots(1).await), (vec![3], vec![3]));
    node.prune_below(9);
    produce(&node, [5, 9], 1);
    assert!(by_slot.end().await.1.unwrap().contains("slot 4 is older"));
}
