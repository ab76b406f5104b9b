//! Nodes that lag, lack parts of blocks, or answer in their own way.

use std::iter::repeat_n;

use carbon_core::datasource::{DatasourceId, Update};
use carbon_helius_gtfa_datasource::HeliusHistory;
use carbon_rpc::{AddressHistory, Outbox, ProgramAccounts, Rpc, RpcBlocks, Signatures};
use carbon_test_utils::{Fault, Invocation, MockNode, Quirk, key, transaction};
use solana_account::Account;
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use tokio::sync::mpsc;

use crate::{MS, PROGRAM, all, call, endpoints, fails, node_of, produce, rpc, slots, updates_of};

fn blocks(rpc: Rpc, last: u64) -> RpcBlocks {
    RpcBlocks::new(rpc).from_slot(1).to_slot(last).poll_every(MS).concurrency(1)
}

fn history(node: &MockNode, address: Pubkey, last: u64) -> AddressHistory {
    AddressHistory::new(rpc(node), [address]).from_slot(1).to_slot(last).poll_every(MS)
}

/// The node's transactions as a listing by address gives them: with no hash of their block.
fn listed(node: &MockNode) -> Vec<Update> {
    let mut updates = updates_of(node);
    for update in &mut updates {
        if let Update::Transaction(transaction) = update {
            transaction.block_hash = None;
        }
    }
    updates
}

fn both(first: &MockNode, second: &MockNode) -> Rpc {
    Rpc::new(endpoints(first).fallback(second.url()).timeout(500 * MS)).unwrap()
}

#[tokio::test]
async fn a_block_that_lost_is_not_taken_for_final_from_a_node_that_lags() {
    let node = node_of(1..=3, 2);
    node.fork_at(2);
    produce(&node, 3..=4, 1);
    node.set_quirks(&[Quirk::LostBlocksWhenConfirmed]);
    let source = blocks(rpc(&node), 3).commitment(CommitmentConfig::confirmed());
    assert_eq!(all(source).await, updates_of(&node)[..5]);
}

#[tokio::test]
async fn missing_parts_are_asked_for_again_and_elsewhere() {
    for fault in [Fault::NoMeta, Fault::NoCallsOrLogs] {
        let node = node_of(1..=3, 1);
        node.fail("getBlock", [Fault::None, fault]);
        assert_eq!(all(blocks(rpc(&node), 3)).await, updates_of(&node));
        node.fail("getTransaction", [fault]);
        assert_eq!(all(history(&node, PROGRAM, 3)).await, listed(&node));

        let whole = node_of(1..=3, 1);
        node.fail("getBlock", repeat_n(fault, 100));
        assert_eq!(all(blocks(both(&node, &whole), 3)).await, updates_of(&node));
    }
}

#[tokio::test]
async fn what_no_node_has_whole_is_delivered_as_it_is() {
    let node = node_of(1..=3, 1);
    node.fail("getBlock", repeat_n(Fault::NoMeta, 100));
    let updates = all(blocks(rpc(&node), 3)).await;
    assert_eq!(slots(&updates), [1, 2, 3]);
    assert!(updates.iter().all(Update::is_incomplete));
}

#[tokio::test]
async fn a_reply_that_drips_is_given_up_for_the_next_endpoint() {
    let slow = node_of(1..=3, 1);
    slow.fail("getBlock", repeat_n(Fault::Drip, 100));
    assert_eq!(all(blocks(both(&slow, &node_of(1..=3, 1)), 3)).await, updates_of(&slow));
}

#[tokio::test]
async fn the_body_of_an_http_error_is_shown() {
    let node = node_of(1..=3, 1);
    node.fail("getBlocks", [Fault::Explained(413)]);
    fails(blocks(rpc(&node), 3), &["HTTP 413", "the plan does not allow this", "-32615"]).await;
}

#[tokio::test]
async fn a_slot_is_listed_by_address_only_once_the_index_has_it() {
    let node = node_of(1..=5, 1);
    node.set_quirks(&[Quirk::LateAddressIndex]);
    assert_eq!(all(history(&node, PROGRAM, 5)).await, listed(&node));

    let node = node_of(1..=5, 1);
    node.set_quirks(&[Quirk::LateAddressIndex]);
    let source = HeliusHistory::new(rpc(&node), PROGRAM).to_slot(5);
    assert_eq!(all(source).await, listed(&node));
}

#[tokio::test]
async fn empty_pages_from_a_node_that_lags_lose_nothing() {
    let node = node_of(1..=5, 1);
    // The third is asked for with no least slot, and so is answered.
    node.fail("getSignaturesForAddress", [Fault::Empty, Fault::Empty, Fault::None, Fault::Empty]);
    assert_eq!(all(history(&node, PROGRAM, 5)).await, listed(&node));
    node.fail("getSignaturesForAddress", repeat_n(Fault::Error(-32020), 10));
    assert_eq!(all(history(&node, PROGRAM, 5)).await, listed(&node));
}

#[tokio::test]
async fn a_built_in_program_is_listed_only_by_a_node_with_its_own_whole_ledger() {
    let system = Pubkey::default();
    let node = MockNode::start();
    (1..=5)
        .for_each(|slot| node.produce(slot, [transaction(slot, 0, [Invocation::new(system, [])])]));
    assert_eq!(slots(&all(history(&node, system, 5)).await), [1, 2, 3, 4, 5]);
    node.set_quirks(&[Quirk::Archive]);
    assert!(fails(history(&node, system, 5), &["built-in"]).await.is_empty());
    assert!(fails(HeliusHistory::new(rpc(&node), system).to_slot(5), &["index"]).await.is_empty());
}

#[tokio::test]
async fn helius_history_does_not_vouch_for_pruned_slots() {
    let node = node_of(1..=9, 1);
    node.prune_below(5);
    let source = HeliusHistory::new(rpc(&node), PROGRAM).from_slot(2).to_slot(9);
    assert!(fails(source, &["first block, 5"]).await.is_empty());
}

#[tokio::test]
async fn a_listing_ends_before_until_though_the_node_lists_it_or_has_pruned_it() {
    let slots_listed = async |node: &MockNode| {
        let listing = Signatures::new(rpc(node), PROGRAM, CommitmentConfig::finalized());
        let page = listing.between(Some(call(2, 0).signature), None).next_page().await.unwrap();
        Vec::from_iter(page.iter().map(|listed| listed.slot))
    };
    let node = node_of(1..=6, 1);
    node.set_quirks(Quirk::OLD_FAITHFUL);
    assert_eq!(slots_listed(&node).await, [6, 5, 4, 3]);
    node.prune_below(4);
    assert_eq!(slots_listed(&node).await, [6, 5, 4]);
}

#[tokio::test]
async fn accounts_that_are_refused_or_cut_short_in_one_reply_are_read_in_pages() {
    for quirk in [Quirk::TooManyAccounts, Quirk::PagedAccounts] {
        let node = node_of([7], 0);
        node.set_quirks(&[quirk]);
        for name in ["a", "b", "c"] {
            node.set_account(
                key(name),
                Account { lamports: 1, owner: PROGRAM, ..Account::default() },
            );
        }
        let (sender, accounts) = mpsc::channel(10);
        let outbox = Outbox::new(DatasourceId::new_unique(), sender);
        let slot = ProgramAccounts::send_whole_or_in_pages(
            &rpc(&node),
            &PROGRAM,
            &Default::default(),
            &outbox,
        )
        .await;
        assert_eq!((slot.unwrap(), accounts.len()), (7, 3));
    }
}
