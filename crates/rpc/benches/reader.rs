//! The block reader beside the Solana crates' own types, on one thread.
//!
//! `cargo bench -p carbon-rpc -- BLOCK_FILE...`

use std::{env, error::Error, fs, hint::black_box, time::Instant};

use carbon_core::interest::Interest;
use carbon_rpc::reader::Reply;
use serde_json::Value;
use solana_pubkey::Pubkey;
use solana_transaction_status::{UiConfirmedBlock, UiInstruction};

const ROUNDS: usize = 15;

fn main() -> Result<(), Box<dyn Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    let mut blocks = Vec::new();
    for file in env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let json: Value = serde_json::from_slice(&fs::read(file)?)?;
        blocks.push(json.get("result").unwrap_or(&json).to_string());
    }
    if blocks.is_empty() {
        return Err("name one or more getBlock files".into());
    }
    let typed = |json: &str| serde_json::from_str::<UiConfirmedBlock>(json).expect("a block");
    let inner_data: Vec<_> = blocks.iter().flat_map(|json| inner_data(&typed(json))).collect();

    let per_block = |work: &dyn Fn()| median_millis(work) / blocks.len() as f64;
    let ours = |interest: Interest| {
        per_block(&|| {
            for json in &blocks {
                black_box(Reply::parse(json.as_bytes()).and_then(|r| r.updates(0, &interest)))
                    .expect("a block");
            }
        })
    };
    let with_bs58 = per_block(&|| {
        inner_data.iter().for_each(|text| drop(black_box(bs58::decode(text).into_vec())))
    });
    let chosen = per_block(&|| {
        inner_data.iter().for_each(|text| drop(black_box(carbon_core::base58::decode(text))))
    });
    let theirs = with_bs58
        + per_block(&|| {
            for entry in blocks.iter().flat_map(|json| typed(json).transactions).flatten() {
                black_box(entry.transaction.decode());
            }
        });

    for (work, ours, peer, theirs) in [
        ("every transaction", ours(Interest::all()), "Solana's types", theirs),
        ("keys only", ours(Interest::program(Pubkey::new_unique())), "Solana's types", theirs),
        ("inner instruction data", chosen, "bs58", with_bs58),
    ] {
        println!(
            "{work}: {ours:.2} ms a block; {peer} {theirs:.2} ms; {:.1} times faster",
            theirs / ours
        );
    }
    Ok(())
}

fn inner_data(block: &UiConfirmedBlock) -> Vec<String> {
    let metas = block.transactions.iter().flatten().filter_map(|entry| entry.meta.clone());
    let inner = metas.flat_map(|meta| meta.inner_instructions.unwrap_or(Vec::new()));
    let data = |instruction| {
        if let UiInstruction::Compiled(it) = instruction { Some(it.data) } else { None }
    };
    inner.flat_map(|group| group.instructions).filter_map(data).collect()
}

fn median_millis(work: &dyn Fn()) -> f64 {
    let round = |_| {
        let started = Instant::now();
        work();
        started.elapsed()
    };
    let mut times: Vec<_> = (0..ROUNDS).map(round).collect();
    times.sort();
    times[ROUNDS / 2].as_secs_f64() * 1e3
}
