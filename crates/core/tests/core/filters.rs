//! The three built-in filters, on every kind of pipe.

use std::time::Duration;

use carbon_core::{
    datasource::{DatasourceId, Update},
    filter::{
        DatasourceFilter, DeduplicationFilter, Filter, FilterContext, FilterResult, SlotRangeFilter,
    },
    instruction::{NestedInstruction, NestedInstructions},
    pipeline::Pipeline,
    transaction::TransactionMetadata,
};
use carbon_test_utils::{AnyData, Recorder, Replay, block_details, key, transaction};

use crate::{call, carbon_surface::All, pipes::account, run};

fn everything_at(slot: u64) -> Vec<Update> {
    let swap = Update::Transaction(transaction(slot, 5, [call("dex").calls(call("token"))]).into());
    vec![account(slot, 1, true), swap, account(slot, 0, true), block_details(slot)]
}

async fn notes<F: Filter + 'static>(updates: Vec<Update>, filter: impl Fn() -> F) -> String {
    let (seen, filters) = (Recorder::default(), || vec![Box::new(filter()) as Box<dyn Filter>]);
    let builder = Pipeline::builder()
        .datasource_with_id(Replay::new(updates), DatasourceId::new_named("replay"))
        .account_with_filters(AnyData(None), seen.clone(), filters())
        .instruction_with_filters(AnyData(None), seen.clone(), filters())
        .transaction_with_filters::<All, _>(seen.clone(), filters())
        .account_deletions_with_filters(seen.clone(), filters())
        .block_details_with_filters(seen.clone(), filters());
    run(builder).await.unwrap();
    seen.notes().join(" ")
}

const ALL_OF_2: &str = "2 2:0 2:0.0 2x1 2 2";

#[tokio::test]
async fn the_datasource_filter_guards_every_hook() {
    let only = |name| move || DatasourceFilter::new(DatasourceId::new_named(name));
    assert_eq!(notes(everything_at(2), only("replay")).await, ALL_OF_2);
    assert_eq!(notes(everything_at(2), only("other")).await, "");
}

#[tokio::test]
async fn slot_bounds_are_inclusive_and_the_upper_index_is_not() {
    let updates = || [1, 2, 3].map(everything_at).concat();
    let between = |from, to| move || SlotRangeFilter::between(2, from, 2, to);
    assert_eq!(notes(updates(), between(None, None)).await, ALL_OF_2);
    assert_eq!(notes(updates(), between(Some(5), Some(6))).await, ALL_OF_2);
    assert_eq!(notes(updates(), between(None, Some(5))).await, "2 2 2");
    assert_eq!(notes(updates(), between(Some(6), None)).await, "2 2 2");
}

#[tokio::test]
async fn deduplication_covers_all_that_has_a_signature() {
    let filter = || DeduplicationFilter::new(Duration::from_secs(600));
    assert_eq!(notes([2, 2].map(everything_at).concat(), filter).await, format!("{ALL_OF_2} 2"));
    assert_eq!(notes(vec![account(2, 1, false); 2], filter).await, "2 2");
}

fn passes(filter: &DeduplicationFilter, number: u8) -> bool {
    let metadata = TransactionMetadata { signature: [number; 64].into(), ..Default::default() };
    let context = FilterContext { datasource_id: &DatasourceId::new_unique() };
    filter.filter_transaction(&context, &metadata, &NestedInstructions::default())
        == FilterResult::Accept
}

#[tokio::test(start_paused = true)]
async fn a_key_lives_for_the_ttl_after_its_last_sighting() {
    let filter = DeduplicationFilter::new(Duration::from_secs(10));
    let mut verdicts = Vec::new();
    for wait in [0, 9, 9, 9, 10] {
        tokio::time::advance(Duration::from_secs(wait)).await;
        filter.cleanup_expired();
        verdicts.push(passes(&filter, 1));
    }
    assert_eq!(verdicts, [true, false, false, false, true]);
}

#[test]
fn past_its_capacity_deduplication_forgets_the_oldest() {
    let filter = DeduplicationFilter::new(Duration::MAX).with_capacity(10);
    assert!((0..100).all(|number| passes(&filter, number)));
    assert!(!passes(&filter, 91) && passes(&filter, 0));
}

struct NotTheDex;

impl Filter for NotTheDex {
    fn filter_instruction(&self, _: &FilterContext, nested: &NestedInstruction) -> FilterResult {
        if nested.instruction.program_id == key("dex") {
            FilterResult::Reject
        } else {
            FilterResult::Accept
        }
    }
}

#[tokio::test]
async fn rejecting_an_instruction_does_not_reject_its_calls() {
    assert_eq!(notes(everything_at(2), || NotTheDex).await, "2 2:0.0 2x1 2 2");
}
