//! Tests of `carbon-core` through its public API.

mod carbon_surface;
mod chains;
mod checkpoint;
mod filters;
mod ingestion;
mod interest;
mod log_events;
mod pipes;
mod shutdown;
mod trees;

use std::sync::Arc;

use carbon_core::{
    datasource::TransactionUpdate, instruction::InstructionsWithMetadata,
    pipeline::PipelineBuilder, transaction::TransactionMetadata,
    transformers::extract_instructions_with_metadata,
};
use carbon_test_utils::{Invocation, key};
use proptest::test_runner::{Config, RngSeed};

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
