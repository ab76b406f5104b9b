//! Tests of `carbon-core` through its public API.

mod carbon_surface;
mod chains;
mod checkpoint;
mod concurrent;
mod failures;
mod filters;
mod forks;
mod ingestion;
mod interest;
mod lifecycle;
mod log_events;
mod pipes;
mod shutdown;
mod trees;

use std::sync::{
    Arc,
    mpsc::{Receiver, channel},
};

use carbon_core::{
    datasource::TransactionUpdate,
    error::CarbonResult,
    failure::Failure,
    instruction::InstructionsWithMetadata,
    pipeline::{Pipeline, PipelineBuilder},
    processor::Processor,
    transaction::TransactionMetadata,
    transformers::extract_instructions_with_metadata,
};
use carbon_test_utils::{Invocation, Replay, block_details, key};
use proptest::test_runner::{Config, RngSeed};

/// A processor of anything that is a closure.
#[derive(Clone)]
struct With<F>(F);

impl<T: Sync, F: FnMut(&T) -> CarbonResult<()> + Send> Processor<T> for With<F> {
    async fn process(&mut self, data: &T) -> CarbonResult<()> {
        self.0(data)
    }
}

/// A processor of failures that notes their text, and those notes.
fn noting() -> (impl Processor<Failure> + Send + Sync + Clone, Receiver<String>) {
    let (sender, notes) = channel();
    let note = move |failure: &Failure| {
        sender.send(format!("{} {} {failure}", failure.update().slot(), failure.pipe())).unwrap();
        Ok(())
    };
    (With(note), notes)
}

fn blocks(slots: impl IntoIterator<Item = u64>) -> PipelineBuilder {
    Pipeline::builder().datasource(Replay::new(slots.into_iter().map(block_details)))
}

fn call(program: &str) -> Invocation {
    Invocation::new(key(program), program)
}

fn instructions_of(update: &TransactionUpdate) -> InstructionsWithMetadata {
    let metadata = Arc::new(TransactionMetadata::try_from(update.clone()).unwrap());
    extract_instructions_with_metadata(&metadata, update).unwrap()
}

async fn run(builder: PipelineBuilder) -> Result<(), String> {
    builder.build().unwrap().run().await.map_err(|error| error.to_string())
}

fn counter(name: &str) -> u64 {
    let counters = carbon_core::metrics::MetricsRegistry::global().snapshot().counters;
    counters.iter().find(|counter| counter.0 == name).map_or(0, |counter| counter.2)
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
