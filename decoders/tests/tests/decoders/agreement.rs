//! The shipped decoders beside the run-time decoder, and how much of the real blocks they read.

use std::{collections::BTreeMap, fs};

use carbon_core::wire::{Account, CPI_EVENT_TAG};
use carbon_decoder_tests::{Pair, real_instructions};

use crate::{SHIPPED, call};

#[test]
#[ignore = "needs the real data"]
fn generated_and_run_time_decoders_agree() {
    let (mut instructions, mut accounts) = (0, 0);
    for shipped in &SHIPPED {
        let mut older = carbon_catalogue::program(shipped.name).unwrap().load();
        let newest = older.pop().unwrap();
        let merged = carbon_idl::merge(&older, &newest).program;
        for pair in [
            Pair::new(shipped.root, shipped.address, newest),
            Pair::new(shipped.history, shipped.address, merged),
        ] {
            let real = pair.check_real();
            assert!(real.0 > 0 && pair.check_random(20) > 0, "{}", shipped.name);
            (instructions, accounts) = (instructions + real.0, accounts + real.1);
        }
    }
    assert!(
        instructions > 20_000 && accounts >= 108,
        "{instructions} instructions, {accounts} accounts"
    );
}

/// `--nocapture` shows the counts, and each kind of miss.
#[test]
#[ignore = "needs the real data"]
fn each_decoder_reads_98_percent_of_its_program_in_the_real_blocks() {
    for shipped in &SHIPPED {
        let own = real_instructions()
            .iter()
            .filter(|real| real.in_mainnet_block && real.instruction.program_id == shipped.address);
        let mut misses = BTreeMap::<_, usize>::new();
        for real in
            own.clone().filter(|real| shipped.history.instruction(&real.instruction).is_none())
        {
            let data = &real.instruction.data;
            let kind = (
                &data[..data.len().min(16).min(if data.starts_with(&CPI_EVENT_TAG) {
                    16
                } else {
                    8
                })],
                real.instruction.accounts.len(),
                real.succeeded,
            );
            *misses.entry(kind).or_default() += 1;
        }
        let (total, missed) = (own.count(), misses.values().sum::<usize>());
        println!(
            "{}: {missed} of {total} missed; by start, accounts and success: {misses:?}",
            shipped.name
        );
        assert!(missed * 50 <= total, "{}", shipped.name);
    }
}

#[test]
fn no_bytes_make_a_decoder_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for shipped in &SHIPPED {
        let modules = ["accounts", "events", "instructions"]
            .map(|name| shipped.folder().join(format!("src/{name}.rs")));
        let source: String =
            modules.iter().filter_map(|file| fs::read_to_string(file).ok()).collect();
        let listed = source
            .split("discriminator = ")
            .skip(1)
            .filter_map(|rest| rest.split_inclusive(']').next());
        let mut decoded = 0;
        for prefix in listed.map(|list| serde_json::from_str::<Vec<u8>>(list).unwrap()) {
            for round in 0..60 {
                let byte = |_| [0, 0, 0, 1, 0xff, random.u8(..)][random.usize(..=round % 6)];
                let body: Vec<_> = (0..round * round / 6).map(byte).collect();
                let tag = if round % 4 == 0 { &CPI_EVENT_TAG[..] } else { &[] };
                let instruction = call(shipped.address, &[tag, &prefix, &body], 0..round as u8);
                let account = Account {
                    owner: shipped.address,
                    data: instruction.data.clone(),
                    ..Account::default()
                };
                for decoder in [shipped.root, shipped.history] {
                    decoded += decoder
                        .instruction(&instruction)
                        .iter()
                        .chain(&decoder.account(&account))
                        .count();
                }
            }
        }
        assert!(decoded > 0, "{}", shipped.name);
    }
}
