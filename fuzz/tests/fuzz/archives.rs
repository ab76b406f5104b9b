//! Epoch files and snapshots. Hashes and compression come after the damage, so that it reaches the parsers.

use std::collections::HashMap;

use carbon_archive_datasource::{read_meta, read_sections};
use carbon_core::interest::Interest;
use carbon_test_utils::{
    archives::{CarWriter, Compression, TestSnapshot},
    key,
    sample::{self, DEX},
};
use carbon_validator_snapshot_datasource::{AccountFilter, read_accounts};
use fastrand::Rng;
use sha2::{Digest, Sha256};
use solana_account::Account;

use crate::{
    damage, routed_swaps,
    runner::{Verdict, fuzz},
};

const CID_PREFIX_BYTES: usize = 4;
const DIGEST_BYTES: usize = 32;

fn verdict<T, E>(outcome: Result<T, E>) -> Verdict {
    if outcome.is_ok() { Verdict::Read } else { Verdict::Refused }
}

/// Overwrites a few bytes, so that all lengths stay.
fn overwrite(bytes: &mut [u8], random: &mut Rng) {
    for _ in 0..random.usize(1..4) {
        bytes[random.usize(..bytes.len())] = damage::byte(random);
    }
}

/// Damages some nodes, and mends their CIDs and the links to them.
fn damaged_nodes(whole: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut sections = whole.to_vec();
    let mut new_digests = HashMap::<Vec<u8>, Vec<u8>>::new();
    let mut rest = sections.as_mut_slice();
    while !rest.is_empty() {
        let length = prost::decode_length_delimiter(&*rest).unwrap();
        let start = prost::length_delimiter_len(length);
        let section = rest.split_off_mut(..start + length).unwrap();
        let (digest, node) = section[start + CID_PREFIX_BYTES..].split_at_mut(DIGEST_BYTES);
        for end in DIGEST_BYTES..=node.len() {
            let link = &mut node[end - DIGEST_BYTES..end];
            if let Some(new) = new_digests.get(link) {
                link.copy_from_slice(new);
            }
        }
        if random.u8(..5) == 0 {
            overwrite(node, random);
        }
        let new = Sha256::digest(node).to_vec();
        new_digests.insert(digest.to_vec(), new.clone());
        digest.copy_from_slice(&new);
    }
    sections
}

#[test]
fn epochs() {
    let transactions = [routed_swaps(), sample::fail(routed_swaps())];
    let writers = [CarWriter::default(), CarWriter::default().frames_of(300)];
    let seeds = writers.map(|mut writer| writer.block(7, 6, &transactions));
    let make = |random: &mut Rng| {
        let sections = damaged_nodes(random.choice(&seeds).unwrap(), random);
        damage::sometimes_bytes(sections, random)
    };
    fuzz("epochs", make, |input, random| {
        let interest =
            if random.bool() { Interest::all() } else { Interest::program(key("other")) };
        verdict(read_sections(input.into(), interest))
    });
}

#[test]
fn metadata() {
    let number = |number: u64| number.to_le_bytes().to_vec();
    let text = |text: &str| [number(text.len() as u64), text.into()].concat();
    let one_item = |item: &[Vec<u8>]| [vec![1], number(1), item.concat()].concat();
    let token_balances = one_item(&[vec![0], text("mint"), number(0), vec![2], text("5")]);
    let bincode = [
        vec![0; 4],
        [5_000, 1, 9_000, 1, 4_000].map(number).concat(),
        one_item(&[vec![0], number(1), vec![0, 1, 0, 2, 7, 7]]),
        one_item(&[text("Program log: hello")]),
        token_balances.clone(),
        token_balances,
    ];
    // A fee, balances, an inner instruction and a line of logs.
    let protobuf =
        b"\x10\x05\x1a\x01\x09\x22\x01\x04\x2a\x07\x12\x05\x1a\x01\x07\x20\x02\x32\x02hi";
    let seeds = [bincode.concat(), protobuf.to_vec()];
    assert!(seeds.iter().all(|seed| read_meta(seed, 7).is_ok()));
    let make = |random: &mut Rng| {
        let mut meta = random.choice(&seeds).unwrap().clone();
        overwrite(&mut meta, random);
        damage::sometimes_bytes(meta, random)
    };
    fuzz("metadata", make, |input, _| verdict(read_meta(input, 7)));
}

#[test]
fn snapshots() {
    let account = |name, lamports| {
        (key(name), Account { lamports, data: vec![7; 13], owner: DEX, ..Account::default() })
    };
    let snapshot = TestSnapshot::new(9, 5)
        .storage(3, [account("a", 1), account("b", 2)])
        .storage(8, [account("a", 0), account("c", 3)]);
    let seeds = [snapshot.tar(), snapshot.unlisted().tar()];
    let make = |random: &mut Rng| {
        let mut tar = random.choice(&seeds).unwrap().clone();
        (0..random.u8(1..6)).for_each(|_| overwrite(&mut tar, random));
        let compression = [Compression::Zstd, Compression::ZstdFrames(999), Compression::Lz4];
        damage::sometimes_bytes(random.choice(compression).unwrap().pack(&tar), random)
    };
    let filter = AccountFilter::owners([DEX]);
    fuzz("snapshots", make, |input, _| verdict(read_accounts([input], &filter)));
}
