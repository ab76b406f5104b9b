//! Measures this implementation beside Carbon 2.0.0. `docs/performance.md` has the results.

mod builds;
mod catalogue;
mod chain;
mod measure;
mod node;
mod scaling;
mod sinks;
mod stores;
mod wallets;
mod works;

use std::{num::NonZeroUsize, path::PathBuf};

use clap::{Parser, ValueEnum};

use crate::{
    chain::Chain,
    node::Node,
    works::{Bench, Work},
};

/// Measures this implementation beside Carbon 2.0.0, on real blocks
#[derive(Parser)]
struct Args {
    /// A folder of getBlock results
    blocks: PathBuf,
    /// The IDLs for `carbon index`. With none, that is not measured
    idls: Vec<PathBuf>,
    /// How many blocks the chain has
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u64).range(1..))]
    length: u64,
    /// How often each side runs
    #[arg(long, default_value = "5")]
    rounds: NonZeroUsize,
    /// What to measure [default: everything]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Work>,
    /// Only serve the chain
    #[arg(long)]
    node: bool,
    /// Only write the chain into this folder
    #[arg(long)]
    save: Option<PathBuf>,
}

fn main() -> anyhow::Result<()> {
    let Args { blocks, idls, length, rounds, only, node, save } = Args::parse();
    if node {
        return node::serve(Chain::load(&blocks)?);
    }
    if let Some(folder) = save {
        return Ok(Chain::load(&blocks)?.save(length, &folder)?);
    }
    let bench = Bench { node: Node::start(&blocks)?, blocks, idls, length, rounds: rounds.get() };
    let works = if only.is_empty() { Work::value_variants() } else { &only };
    let failed = works.iter().filter(|&&work| {
        bench.run(work).inspect_err(|error| println!("  FAILED: {error:#}")).is_err()
    });
    let failed: Vec<_> = failed.collect();
    anyhow::ensure!(failed.is_empty(), "these failed: {failed:?}");
    Ok(())
}
