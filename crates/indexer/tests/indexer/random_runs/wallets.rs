//! Whatever wallets and mints came and went, each range has just the rows of its selections.

use carbon_datasets::Transfers;
use carbon_indexer::Indexer;
use carbon_store::SqlStore;
use carbon_table::{Claim, Dataset, Selection, Selections, Sink, Slots, coverage::Part};
use carbon_test_utils::{
    MockNode, TestDatabase, key,
    tokens::{record_tokens, send_tokens},
    transaction,
};
use fastrand::Rng;

use super::eventful_sink::{EventfulSink, KILLED};
use crate::programs::sources;

const WALLETS: [&str; 3] = ["al", "bo", "cy"];
const MINTS: [&str; 2] = ["usd", "gem"];
const LAST_SLOT: u64 = 12;

/// In each block, each wallet is paid in each mint.
fn node() -> MockNode {
    let node = MockNode::start();
    for slot in 1..=LAST_SLOT {
        let mut payments = Vec::new();
        for wallet in WALLETS {
            for mint in MINTS {
                let index = payments.len() as u64;
                let mut update = transaction(slot, index, [send_tokens("from", "to", "payer", 1)]);
                record_tokens(&mut update, ["to", wallet, mint], Some(0), Some(1));
                payments.push(update);
            }
        }
        node.produce(slot, payments);
    }
    node
}

fn random_selection(rng: &mut Rng) -> Selection {
    let mut selection = Selection::default();
    if rng.u8(0..8) > 0 {
        selection = selection.with_wallets(WALLETS.into_iter().filter(|_| rng.bool()).map(key));
    }
    if rng.u8(0..3) == 0 {
        selection = selection.with_mints(rng.choice(MINTS).map(key));
    }
    selection
}

/// Each is `SLOT|WALLET|MINT`.
fn rows_of(selections: &Selections, slots: Slots) -> Vec<String> {
    let mut rows = Vec::new();
    for wallet in WALLETS.map(key) {
        for mint in MINTS.map(key) {
            let row = Selection::default().with_wallets([wallet]).with_mints([mint]);
            if selections.as_slice().iter().any(|selection| selection.covers(&row)) {
                rows.extend(
                    (slots.first..=slots.last).map(|slot| format!("{slot}|{wallet}|{mint}")),
                );
            }
        }
    }
    rows
}

#[tokio::test(flavor = "multi_thread")]
async fn each_range_has_just_the_rows_of_its_selections_and_loses_none() {
    let node = node();
    for seed in 0..6 {
        let mut rng = Rng::with_seed(seed);
        let db = TestDatabase::sqlite();
        let mut earlier_rows = Vec::new();
        for _ in 0..10 {
            let dataset = Transfers::selected(random_selection(&mut rng));
            let mut wanted = Part::new(dataset.id());
            wanted.selections = dataset.selection().into();
            let first = rng.u64(1..=LAST_SLOT);
            let slots = Slots::new(first, rng.u64(first..=LAST_SLOT)).unwrap();
            let mut indexer = Indexer::new(sources(&node)).dataset(dataset);
            if rng.u8(0..5) == 0 {
                indexer = indexer.reindex();
            }
            let commits_left = if rng.u8(0..3) == 0 { rng.usize(0..3) } else { usize::MAX };
            let sink =
                EventfulSink { store: SqlStore::new(db.target()), commits_left, growing: None };
            let outcome = indexer.from_slot(slots.first).to_slot(slots.last).run(sink).await;

            let coverage = SqlStore::new(db.target()).open(&Claim::default()).await.unwrap();
            match outcome {
                Ok(_) => assert_eq!(coverage.missing(&wanted, slots), [], "seed {seed}"),
                Err(error) => assert!(error.to_string().contains(KILLED), "{error}"),
            }
            let mut claimed = Vec::new();
            for span in coverage.spans("transfers") {
                claimed.extend(rows_of(&coverage.selections_of(span), span.slots));
            }
            claimed.sort();
            let mut stored = db.lines("SELECT slot, destination_owner, mint FROM solana_transfers");
            stored.sort();
            assert_eq!(stored, claimed, "seed {seed}");
            assert!(earlier_rows.iter().all(|row| stored.contains(row)), "seed {seed}");
            earlier_rows = stored;
        }
        assert!(!earlier_rows.is_empty());
    }
}
