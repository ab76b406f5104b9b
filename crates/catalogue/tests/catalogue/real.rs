//! The built-in programs on real mainnet transactions and accounts.

use std::collections::{BTreeMap, BTreeSet};

use carbon_catalogue::{at, programs};
use carbon_core::{
    datasource::Update, interest::Interest, record::RecordDecoder, trace,
    transaction::TransactionMetadata,
};
use carbon_datasets::{Transfer, TransferKind};
use carbon_idl::{Content, Decoded, Decoder, Fit, Origin, Record, Value};
use carbon_rpc::reader::Reply;
use carbon_test_utils::real_data;
use solana_pubkey::Pubkey;

const BLOCKS: [&str; 3] =
    ["blocks/254170887.base64.json", "blocks/361774429.base64.json", "blocks/432104870.json.json"];

fn decoder() -> Decoder {
    let mut decoder = Decoder::new();
    for program in programs() {
        decoder = program.add_to(decoder);
    }
    decoder
}

/// The transactions that succeeded: the votes, or else all others.
fn transactions(place: &str, are_votes: bool) -> Vec<TransactionMetadata> {
    let mut all = Vec::new();
    for file in real_data::raw_files(place) {
        let json = std::fs::read(file).unwrap();
        for update in Reply::parse(&json).unwrap().updates(1, &Interest::all()).unwrap() {
            if let Update::Transaction(update) = update
                && update.is_vote == are_votes
                && update.meta.status.is_ok()
            {
                all.push((*update).try_into().unwrap());
            }
        }
    }
    all
}

/// Its calls, with the events that are sent by one.
fn calls(decoder: &Decoder, transaction: &TransactionMetadata) -> Vec<Record> {
    let mut records = Vec::new();
    decoder.decode_records(transaction, &mut records).unwrap();
    records.retain(|it| it.origin != Origin::Log && it.content != Content::LogsCutShort);
    records
}

/// `--nocapture` shows each block's share, and what is left.
#[test]
#[ignore = "needs the real data"]
fn most_calls_of_each_block_are_decoded() {
    let decoder = decoder();
    for block in BLOCKS {
        let mut total = 0;
        let mut decoded = 0;
        let mut misread = BTreeMap::<_, usize>::new();
        for transaction in transactions(block, false) {
            total += trace::calls(&transaction).len();
            for record in calls(&decoder, &transaction) {
                match record.content {
                    Content::Decoded(_) => decoded += 1,
                    _ => *misread.entry(at(&record.program).unwrap().name).or_default() += 1,
                }
            }
        }
        let share = 100.0 * f64::from(decoded) / total as f64;
        println!(
            "{block}: {decoded} of {total}, {share:.1}%; undecoded of built-in programs: {misread:?}"
        );
        assert!(share >= 83.0);
    }
}

#[test]
#[ignore = "needs the real data"]
fn every_vote_fits_exactly() {
    let decoder = carbon_catalogue::program("vote-program").unwrap().decoder();
    let votes = BLOCKS.iter().flat_map(|block| transactions(block, true));
    let records = Vec::from_iter(votes.flat_map(|vote| calls(&decoder, &vote)));
    assert!(records.len() > 1_800);
    for record in records {
        assert!(
            matches!(&record.content, Content::Decoded(it) if it.fit() == Fit::Exact),
            "{record:?}"
        );
    }
}

#[test]
#[ignore = "needs the real data"]
fn the_real_accounts_of_built_in_programs_are_decoded() {
    let decoder = decoder();
    let mut decoded = 0;
    let mut undecoded = Vec::new();
    for (_, account) in real_data::accounts() {
        match decoder.account(&account.owner, u64::MAX, &account.data) {
            Some(Ok(_)) => decoded += 1,
            Some(Err(_)) => undecoded.push(at(&account.owner).unwrap().name),
            None => {}
        }
    }
    undecoded.sort_unstable();
    // Phoenix's have no layouts, and Pyth's is in its legacy format. The two mints have token groups
    // from before their release.
    assert_eq!(
        undecoded,
        ["phoenix-v1", "phoenix-v1", "pyth-receiver", "token-2022", "token-2022"]
    );
    assert_eq!(decoded, 74);
}

/// A transfer in the words of the call that made it: `program instruction: from -> to = field`.
fn describe(decoded: &Decoded, transfer: &Transfer) -> String {
    let role_of = |key: Option<Pubkey>| {
        let Some(key) = key else { return "(supply)" };
        let position = decoded.accounts.iter().position(|account| *account == Some(key));
        position.map_or("(unnamed)", |position| &decoded.layout.accounts[position].name)
    };
    let amount = transfer.amount.map(|amount| Value::Unsigned(amount.into()));
    let field = decoded.fields.iter().position(|value| match value {
        Value::Struct(inner) => inner.iter().any(|(_, value)| Some(value) == amount.as_ref()),
        _ => Some(value) == amount.as_ref(),
    });
    let field = field.map(|position| format!(" = {}", decoded.layout.fields[position].name));
    format!(
        "{} {}: {} -> {}{}",
        decoded.layout.program_name,
        decoded.layout.name,
        role_of(transfer.source),
        role_of(transfer.destination),
        field.unwrap_or_default(),
    )
}

/// `flows.txt` lists every way in which these calls move value. A model read each line against its
/// program's names. Shifted accounts, or a misread amount, would give a line that is not there.
#[test]
#[ignore = "needs the real data"]
fn decoded_accounts_and_amounts_agree_with_the_transfers_beneath_them() {
    let decoder = decoder();
    let mut flows = BTreeSet::new();
    for transaction in BLOCKS.iter().flat_map(|block| transactions(block, false)) {
        let transfers = Transfer::all(&transaction);
        for record in calls(&decoder, &transaction) {
            let Content::Decoded(decoded) = &record.content else { continue };
            let is_its_own = |transfer: &&Transfer| {
                let caller = &transfer.path[..transfer.path.len() - 1];
                transfer.path == record.path || *caller == *record.path
            };
            let moves_value = |transfer: &&Transfer| {
                let kinds = [TransferKind::Transfer, TransferKind::Mint, TransferKind::Burn];
                kinds.contains(&transfer.kind)
                    && transfer.amount > Some(0)
                    && transfer.source != transfer.destination
            };
            let own = transfers.iter().filter(is_its_own).filter(moves_value);
            flows.extend(own.map(|transfer| describe(decoded, transfer)));
        }
    }
    let expected = BTreeSet::from_iter(include_str!("flows.txt").lines().map(String::from));
    let differences = Vec::from_iter(flows.symmetric_difference(&expected).map(String::as_str));
    assert!(differences.is_empty(), "\n{}", differences.join("\n"));
}
