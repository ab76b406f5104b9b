//! What a Yellowstone request selects. Of account filters, only addresses and owners are known.

use carbon_core::datasource::TransactionUpdate;
use solana_account::Account;
use solana_pubkey::Pubkey;
use yellowstone_grpc_proto::prelude::{subscribe_update::UpdateOneof, *};

use super::encode;
use crate::{
    node::ledger::{Produced, mentions},
    rpc_json::block_time,
};

/// In a real server's order: the contents, the whole block, its header, and then the slot's status.
pub(super) fn block(
    request: &SubscribeRequest,
    block: &Produced,
    finalized: u64,
) -> Vec<UpdateOneof> {
    let slot = block.id.slot;
    let mut updates: Vec<_> = transactions(request, &block.transactions).collect();
    updates.extend(
        block.writes.iter().flat_map(|(address, written)| account(request, slot, address, written)),
    );

    let (blockhash, block_time) =
        (block.id.hash.to_string(), Some(UnixTimestamp { timestamp: block_time(slot) }));
    updates.extend(request.blocks.values().map(|filter| {
        let included = block.transactions.iter().filter(|it| {
            filter.account_include.is_empty() || names_any(it, &filter.account_include)
        });
        let (transactions, blockhash) =
            (included.map(encode::transaction).collect(), blockhash.clone());
        UpdateOneof::Block(SubscribeUpdateBlock {
            slot,
            blockhash,
            block_time,
            transactions,
            ..Default::default()
        })
    }));
    let header = SubscribeUpdateBlockMeta {
        slot,
        blockhash,
        block_time,
        block_height: Some(BlockHeight { block_height: slot }),
        parent_slot: block.parent.slot,
        parent_blockhash: block.parent.hash.to_string(),
        executed_transaction_count: block.transactions.len() as u64,
        ..Default::default()
    };
    updates.extend((!request.blocks_meta.is_empty()).then_some(UpdateOneof::BlockMeta(header)));
    let status = SubscribeUpdateSlot {
        slot: finalized,
        status: SlotStatus::SlotFinalized.into(),
        ..Default::default()
    };
    updates.extend((!request.slots.is_empty()).then_some(UpdateOneof::Slot(status)));
    updates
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
