//! Skipping by interest.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use carbon_core::{
    block::{Block, Chain},
    datasource::{TransactionUpdate, Update},
    error::CarbonResult,
    filter::{Filter, FilterContext, FilterResult, SlotRangeFilter},
    instruction::{InstructionDecoder, InstructionProcessorInputType, NestedInstruction},
    interest::{Interest, Wanted},
    pipeline::{Pipeline, PipelineBuilder},
    processor::Processor,
};
use carbon_test_utils::{AnyData, Recorder, Replay, ScriptedBlocks, key, sample, transaction};
use solana_instruction::Instruction;

use crate::{call, carbon_surface::All, counter, run};

fn wants(program: &str) -> AnyData {
    AnyData(Some(Interest::program(key(program))))
}

fn routed() -> TransactionUpdate {
    let dex = call("dex").calls(call("token").calls(call("hook")));
    transaction(1, 0, [call("budget"), call("router").calls(call("other")).calls(dex)])
}

/// Notes how many instructions were built, and how many lie beneath the one that it is given.
#[derive(Clone, Default)]
struct Census(Arc<[AtomicUsize; 2]>);

impl Processor<InstructionProcessorInputType<'_, Vec<u8>>> for Census {
    async fn process(
        &mut self,
        input: &InstructionProcessorInputType<'_, Vec<u8>>,
    ) -> CarbonResult<()> {
        // Each built instruction holds the transaction, and so does the pipeline.
        self.0[0].store(Arc::strong_count(&input.metadata.transaction_metadata) - 1, SeqCst);
        self.0[1].store(input.nested_instructions.depth_first().count(), SeqCst);
        Ok(())
    }
}

#[tokio::test]
async fn only_wanted_instructions_and_their_subtrees_are_built() {
    let census = Census::default();
    let builder = Pipeline::builder().datasource(Replay::transactions([routed()]));
    run(builder.instruction(wants("dex"), census.clone())).await.unwrap();
    assert_eq!(census.0.each_ref().map(|count| count.load(SeqCst)), [3, 2]);
}

#[derive(Clone, Default)]
struct Curious(Arc<AtomicUsize>);

impl Filter for Curious {
    fn filter_instruction(&self, _: &FilterContext, _: &NestedInstruction) -> FilterResult {
        self.0.fetch_add(1, SeqCst);
        FilterResult::Accept
    }
}

#[tokio::test]
async fn a_filter_that_declares_nothing_sees_everything() {
    let curious = Curious::default();
    let builder = Pipeline::builder().datasource(Replay::transactions([routed()]));
    let filters: Vec<Box<dyn Filter>> = vec![Box::new(curious.clone())];
    run(builder.instruction_with_filters(wants("dex"), Recorder::default(), filters))
        .await
        .unwrap();
    assert_eq!(curious.0.load(SeqCst), 6);
}

async fn requested(pipes: impl FnOnce(PipelineBuilder) -> PipelineBuilder) -> Interest {
    let source = ScriptedBlocks::new(Chain::Unlinked, []);
    run(pipes(Pipeline::builder().datasource(source.clone()))).await.unwrap();
    source.requests().remove(0).interest
}

#[tokio::test]
async fn interests_intersect_within_a_pipe_and_unite_across_pipes() {
    let seen = Recorder::default;
    let range = |from, to| {
        vec![Box::new(SlotRangeFilter::between(from, None, to, None)) as Box<dyn Filter>]
    };
    let two = |builder: PipelineBuilder| {
        builder
            .instruction_with_filters(wants("a"), seen(), range(5, 9))
            .instruction_with_filters(wants("b"), seen(), range(20, 30))
            .account_with_filters(wants("c"), seen(), range(7, 8))
    };
    let expected = Interest::all().with_programs([key("a"), key("b")]).with_owners([key("c")]);
    assert_eq!(requested(two).await, expected.with_slots(5..=30));
    assert_eq!(requested(|b| two(b).instruction(AnyData(None), seen())).await.programs(), None);
    assert_eq!(requested(|b| two(b).transaction::<All, _>(seen())).await.programs(), None);
}

#[tokio::test]
async fn each_pipe_gets_the_failed_and_vote_transactions_that_it_asked_for() {
    let dex = |slot| transaction(slot, 0, [call("dex")]);
    let updates = [dex(1), sample::fail(dex(2)), TransactionUpdate { is_vote: true, ..dex(3) }];
    let script = updates
        .map(|update| Block::unlinked(update.slot, vec![Update::Transaction(update.into())]));
    let source = ScriptedBlocks::new(Chain::Unlinked, [script.to_vec()])
        .with_defaults(Interest::all().with_failed(Wanted::No));

    let (silent, picky) = (Recorder::default(), Recorder::default());
    let asks = Interest::all().with_failed(Wanted::Yes).with_votes(Wanted::No);
    let builder = Pipeline::builder()
        .datasource(source.clone())
        .instruction(AnyData(None), silent.clone())
        .instruction_with_filters(AnyData(None), picky.clone(), vec![Box::new(asks)]);
    run(builder).await.unwrap();
    assert_eq!(silent.notes(), ["1:0", "3:0"]);
    assert_eq!(picky.notes(), ["1:0", "2:0"]);
    assert!(source.requests()[0].interest.wants_failed());
}

struct Outdated;

impl InstructionDecoder<'_> for Outdated {
    type InstructionType = ();

    fn decode_instruction(&self, _: &Instruction) -> Option<()> {
        None
    }

    fn interest(&self) -> Option<Interest> {
        wants("dex").0
    }
}

#[tokio::test]
async fn a_declined_instruction_of_a_declared_program_is_counted() {
    let before = counter("carbon_instructions_undecoded_total");
    let builder = Pipeline::builder().datasource(Replay::transactions([routed(), routed()]));
    run(builder.instruction(Outdated, Recorder::default())).await.unwrap();
    assert_eq!(counter("carbon_instructions_undecoded_total"), before + 2);
}
