//! Transfers and swaps of real mainnet transactions, against what the chain itself says.

use std::collections::HashMap;

use carbon_core::{
    datasource::Update, interest::Interest, trace, transaction::TransactionMetadata,
};
use carbon_datasets::{BalanceChange, Swap, Transfer};
use carbon_idl::model::CPI_EVENT_TAG;
use carbon_rpc::reader::Reply;
use carbon_table::WRAPPED_SOL;
use carbon_test_utils::real_data;
use solana_pubkey::Pubkey;

const JUPITER: Pubkey = Pubkey::from_str_const("JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4");
const SWAP_EVENT: [u8; 8] = [64, 198, 205, 232, 38, 8, 113, 226];
const SWAPS_EVENT: [u8; 8] = [152, 47, 78, 235, 192, 96, 110, 106];
const BLOCKS: [&str; 3] =
    ["blocks/254170887.base64.json", "blocks/361774429.base64.json", "blocks/432104870.json.json"];

/// One hop, as Jupiter's events give it.
#[derive(Debug, PartialEq)]
struct Hop {
    input_mint: Pubkey,
    input_amount: u64,
    output_mint: Pubkey,
    output_amount: u64,
}

/// The transactions that succeeded, less votes.
fn transactions(places: &[&str]) -> Vec<TransactionMetadata> {
    let mut all = Vec::new();
    for file in places.iter().flat_map(|place| real_data::raw_files(place)) {
        let json = std::fs::read(file).unwrap();
        for update in Reply::parse(&json).unwrap().updates(1, &Interest::all()).unwrap() {
            if let Update::Transaction(update) = update
                && !update.is_vote
                && update.meta.status.is_ok()
            {
                all.push((*update).try_into().unwrap());
            }
        }
    }
    all
}

/// By account, what `transfers` add up to. It is `None` where an amount or a fee is not known.
fn sums<'a>(transfers: impl Iterator<Item = &'a Transfer>) -> HashMap<Pubkey, Option<i128>> {
    let mut sums = HashMap::new();
    for transfer in transfers {
        let sent = transfer.amount.map(|amount| -i128::from(amount));
        let received = transfer.amount.zip(transfer.fee).map(|(amount, fee)| (amount - fee).into());
        for (account, change) in [(transfer.source, sent), (transfer.destination, received)] {
            let Some(account) = account else { continue };
            let sum = sums.entry(account).or_insert(Some(0));
            *sum = sum.zip(change).map(|(sum, change)| sum + change);
        }
    }
    sums
}

/// By account, the change of those balances whose mint `is_meant`.
fn changes(
    transaction: &TransactionMetadata,
    is_meant: impl Fn(Option<Pubkey>) -> bool,
) -> HashMap<Pubkey, i128> {
    let mut changes = HashMap::new();
    for change in BalanceChange::all(transaction).iter().filter(|it| is_meant(it.mint)) {
        *changes.entry(change.account).or_default() +=
            i128::from(change.post) - i128::from(change.pre);
    }
    changes
}

#[test]
#[ignore = "needs the real data"]
fn every_token_transfer_has_its_mint_and_owners_and_each_account_adds_up() {
    let is_a_token = |mint: Option<Pubkey>| mint.is_some_and(|mint| mint != WRAPPED_SOL);
    let mut checked = 0;
    let mut left_out = 0;
    for transaction in transactions(&BLOCKS) {
        let transfers = Transfer::all(&transaction);
        for it in transfers.iter().filter(|it| !it.is_sol) {
            assert!(it.mint.is_some() && it.decimals.is_some(), "{it:?}");
            assert_eq!(it.source.is_some(), it.source_owner.is_some(), "{it:?}");
            assert_eq!(it.destination.is_some(), it.destination_owner.is_some(), "{it:?}");
        }
        let mut changes = changes(&transaction, is_a_token);
        for (account, sum) in sums(transfers.iter().filter(|it| is_a_token(it.mint))) {
            let change = changes.remove(&account).unwrap_or(0);
            assert!(sum.is_none_or(|sum| sum == change), "{account} in {}", transaction.signature);
            *if sum.is_some() { &mut checked } else { &mut left_out } += 1;
        }
        assert_eq!(changes, HashMap::new(), "{}", transaction.signature);
    }
    // In three accounts, fees that were collected mask the fee that was paid.
    assert_eq!((checked, left_out), (918, 3));
}

#[test]
#[ignore = "needs the real data"]
fn lamports_add_up_but_for_what_programs_move_directly() {
    let is_lamports = |it: &&Transfer| it.is_sol || it.mint == Some(WRAPPED_SOL);
    let mut exact = 0;
    let mut with_direct_moves = 0;
    let mut wrapped_accounts_that_differ = 0;
    for transaction in transactions(&BLOCKS) {
        let mut unexplained = changes(&transaction, |mint| mint.is_none());
        *unexplained.entry(transaction.fee_payer).or_default() += i128::from(transaction.meta.fee);
        let transfers = Transfer::all(&transaction);
        for (account, sum) in sums(transfers.iter().filter(is_lamports)) {
            *unexplained.entry(account).or_default() -= sum.unwrap();
        }
        unexplained.retain(|_, lamports| *lamports != 0);
        assert_eq!(unexplained.values().sum::<i128>(), 0, "{}", transaction.signature);
        *if unexplained.is_empty() { &mut exact } else { &mut with_direct_moves } += 1;

        let wrapped = sums(transfers.iter().filter(|it| it.mint == Some(WRAPPED_SOL)));
        wrapped_accounts_that_differ +=
            wrapped.keys().filter(|it| unexplained.contains_key(it)).count();
    }
    assert_eq!((exact, with_direct_moves, wrapped_accounts_that_differ), (837, 35, 0));
}

fn hops_of_jupiter(transaction: &TransactionMetadata) -> Vec<Hop> {
    let mut hops = Vec::new();
    for call in trace::calls(transaction).iter().map(|call| call.instruction) {
        let is_jupiters = transaction.account_key(call.program_id_index) == Some(&JUPITER);
        let Some(event) = call.data.strip_prefix(&CPI_EVENT_TAG).filter(|_| is_jupiters) else {
            continue;
        };
        if let Some(body) = event.strip_prefix(&SWAP_EVENT) {
            hops.push(hop(&body[32..]));
        } else if let Some((count, list)) =
            event.strip_prefix(&SWAPS_EVENT).and_then(<[u8]>::split_first_chunk)
        {
            // Later versions end each entry with the pool's program.
            let length = list.len().checked_div(u32::from_le_bytes(*count) as usize);
            hops.extend(list.chunks(length.unwrap_or(1)).map(hop));
        }
    }
    hops
}

fn hop(bytes: &[u8]) -> Hop {
    let mint = |at: usize| Pubkey::try_from(&bytes[at..at + 32]).unwrap();
    let amount = |at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap());
    Hop {
        input_mint: mint(0),
        input_amount: amount(32),
        output_mint: mint(40),
        output_amount: amount(72),
    }
}

#[test]
#[ignore = "needs the real data"]
fn every_hop_that_jupiter_reports_is_a_swap() {
    let mut equal = 0;
    let mut overstated = 0;
    for transaction in transactions(&[&BLOCKS[..], &["transactions"]].concat()) {
        let swaps = Swap::all(&transaction);
        for hop in hops_of_jupiter(&transaction) {
            let swap = swaps.iter().find(|swap| {
                (swap.input.mint, swap.output.mint) == (hop.input_mint, hop.output_mint)
                    && swap.output.amount == hop.output_amount
            });
            let swap = swap.unwrap_or_else(|| panic!("{}: {hop:?}", transaction.signature));
            // The event gives what was offered, of which a pool may take less.
            assert!(swap.input.amount <= hop.input_amount, "{}: {hop:?}", transaction.signature);
            *if swap.input.amount == hop.input_amount { &mut equal } else { &mut overstated } += 1;
        }
    }
    assert_eq!((equal, overstated), (180, 7));
}
