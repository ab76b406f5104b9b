//! What a Yellowstone request selects. Of account filters, only addresses and owners are known.

use carbon_core::datasource::TransactionUpdate;
use solana_account::Account;
use solana_pubkey::Pubkey;
use yellowstone_grpc_proto::prelude::{subscribe_update::UpdateOneof, *};

use super::encode;
use crate::{
    node::{
        Quirk, Quirks,
        ledger::{Produced, mentions},
    },
    rpc_json::block_time,
};

/// In a real server's order: the contents, the whole block, its header, and then the slot's status.
pub(super) fn block(
    request: &SubscribeRequest,
    block: &Produced,
    finalized: u64,
    quirks: &Quirks,
) -> Vec<UpdateOneof> {
    let mut updates: Vec<_> = transactions(request, &block.transactions).collect();
    for update in &mut updates {
        if let UpdateOneof::Transaction(SubscribeUpdateTransaction {
            transaction: Some(info), ..
        }) = update
            && quirks.has(Quirk::EqualIndexes)
        {
            info.index = 0;
        }
    }
    let last_transaction = updates.len().saturating_sub(1);
    let mut writes = writes(request, block);
    if quirks.has(Quirk::ReversedWrites) {
        writes.reverse();
    }
    updates.extend(writes);
    if quirks.has(Quirk::NoHeaders) {
        return updates;
    }
    let end_of_contents = updates.len();
    updates.extend(request.blocks.values().map(|filter| whole_block(filter, block)));
    if !request.blocks_meta.is_empty() {
        let place = if quirks.affects(Quirk::EarlyHeaders, block.id.slot) {
            last_transaction
        } else if quirks.has(Quirk::HeadersBeforeBlocks) {
            end_of_contents
        } else {
            updates.len()
        };
        updates.insert(place, header(block));
    }
    let status = SubscribeUpdateSlot {
        slot: finalized,
        status: SlotStatus::SlotFinalized.into(),
        ..Default::default()
    };
    updates.extend((!request.slots.is_empty()).then_some(UpdateOneof::Slot(status)));
    updates
}

/// An account's first write is put down to the first transaction that names it, and so on.
fn writes(request: &SubscribeRequest, block: &Produced) -> Vec<UpdateOneof> {
    let mut updates = Vec::new();
    for (position, (address, written)) in block.writes.iter().enumerate() {
        let Some(mut update) = account(request, block.id.slot, address, written) else { continue };
        let earlier = block.writes[..position].iter().filter(|(other, _)| other == address).count();
        let writer = block.transactions.iter().filter(|it| mentions(it, address)).nth(earlier);
        if let UpdateOneof::Account(SubscribeUpdateAccount { account: Some(info), .. }) =
            &mut update
        {
            info.write_version = (block.id.slot << 16) + position as u64;
            info.txn_signature = writer.map(|it| it.signature.as_ref().into());
        }
        updates.push(update);
    }
    updates
}

fn whole_block(filter: &SubscribeRequestFilterBlocks, block: &Produced) -> UpdateOneof {
    let is_included = |update: &&TransactionUpdate| {
        filter.include_transactions != Some(false)
            && (filter.account_include.is_empty() || names_any(update, &filter.account_include))
    };
    UpdateOneof::Block(SubscribeUpdateBlock {
        slot: block.id.slot,
        blockhash: block.id.hash.to_string(),
        block_time: Some(UnixTimestamp { timestamp: block_time(block.id.slot) }),
        transactions: block
            .transactions
            .iter()
            .filter(is_included)
            .map(encode::transaction)
            .collect(),
        ..Default::default()
    })
}

fn header(block: &Produced) -> UpdateOneof {
    let slot = block.id.slot;
    UpdateOneof::BlockMeta(SubscribeUpdateBlockMeta {
        slot,
        blockhash: block.id.hash.to_string(),
        block_time: Some(UnixTimestamp { timestamp: block_time(slot) }),
        block_height: Some(BlockHeight { block_height: slot }),
        parent_slot: block.parent.slot,
        parent_blockhash: block.parent.hash.to_string(),
        executed_transaction_count: block.transactions.len() as u64,
        ..Default::default()
    })
}

/// The messages for those of `all` that `request` selects.
#[doc(hidden)]
pub fn transactions(
    request: &SubscribeRequest,
    all: &[TransactionUpdate],
) -> impl Iterator<Item = UpdateOneof> {
    let selected =
        all.iter().filter(|it| request.transactions.values().any(|filter| selects(filter, it)));
    selected.map(|it| {
        let transaction = Some(encode::transaction(it));
        UpdateOneof::Transaction(SubscribeUpdateTransaction { slot: it.slot, transaction })
    })
}

pub(super) fn account(
    request: &SubscribeRequest,
    slot: u64,
    address: &Pubkey,
    account: &Account,
) -> Option<UpdateOneof> {
    let allows = |list: &[String], key: &Pubkey| list.is_empty() || list.contains(&key.to_string());
    request
        .accounts
        .values()
        .find(|it| allows(&it.account, address) && allows(&it.owner, &account.owner))?;
    let account = Some(encode::account(address, account));
    Some(UpdateOneof::Account(SubscribeUpdateAccount { account, slot, is_startup: false }))
}

fn selects(filter: &SubscribeRequestFilterTransactions, update: &TransactionUpdate) -> bool {
    filter.vote.is_none_or(|vote| vote == update.is_vote)
        && filter.failed.is_none_or(|failed| failed == update.meta.status.is_err())
        && (filter.account_include.is_empty() || names_any(update, &filter.account_include))
        && !names_any(update, &filter.account_exclude)
        && filter.account_required.chunks(1).all(|required| names_any(update, required))
}

fn names_any(update: &TransactionUpdate, addresses: &[String]) -> bool {
    addresses.iter().flat_map(|it| it.parse()).any(|address| mentions(update, &address))
}
