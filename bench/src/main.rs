//! Measures this implementation beside Carbon 2.0.0. `docs/performance.md` has the results.

mod archive;
mod builds;
mod car_readers;
mod catalogue;
mod chain;
mod measure;
mod node;
mod packing;
mod peers;
mod scaling;
mod sinks;
mod snapshot;
mod stores;
mod views;
mod wallets;
mod works;

use std::{num::NonZeroUsize, path::PathBuf};

use clap::{Parser, ValueEnum};

use crate::{
    car_readers::CarReading,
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
    /// Only write the chain into this folder, as an epoch
    #[arg(long, hide = true)]
    save_epoch: Option<PathBuf>,
    /// Only write snapshots into this folder
    #[arg(long, hide = true)]
    save_snapshots: Option<PathBuf>,
    #[command(flatten)]
    car: CarReading,
}

fn main() -> anyhow::Result<()> {
    let Args { blocks, idls, length, rounds, only, node, save, save_epoch, save_snapshots, car } =
        Args::parse();
    if node {
        return node::serve(Chain::load(&blocks)?);
    }
    if let Some(folder) = save {
        return Ok(Chain::load(&blocks)?.save(length, &folder)?);
    }
    if let Some(folder) = save_epoch {
        return Ok(Chain::load(&blocks)?.save_as_an_epoch(length, &folder)?);
    }
    if let Some(folder) = save_snapshots {
        return Ok(snapshot::save(&folder)?);
    }
    if let Some(file) = &car.read_car {
        return car.count_transactions(file);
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
