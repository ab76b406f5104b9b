//! Telling from its transfers alone that a call of an unknown program is a swap.
//!
//! It must move exactly two mints, and whoever is paid the one must pay the other.

use solana_pubkey::Pubkey;

use super::call::{CallView, Trade, is_leg};
use crate::transfers::{Transfer, TransferKind};

/// The largest transfer of each of the two mints, from the trader's side.
#[derive(Clone, Copy)]
struct Legs<'a> {
    input: &'a Transfer,
    output: &'a Transfer,
}

pub(super) fn trade(call: &CallView) -> Option<Trade> {
    let in_order = largest_of_two_mints(call)?;
    if !in_order.share_a_party() || in_order.come_with_shares(call) {
        return None;
    }
    let legs = in_order.directed(call);
    let payment = call.flow(legs.input.source?)?;
    let receipt = call.flow(legs.output.destination?)?;
    Trade::between(legs.likely_pool(call), payment, receipt)
}

/// The one that ran first is taken for the input.
fn largest_of_two_mints<'a>(call: &CallView<'a>) -> Option<Legs<'a>> {
    let first_mint = call.legs().next()?.mint;
    let second_mint = call.legs().find(|leg| leg.mint != first_mint)?.mint;
    if call.legs().any(|leg| leg.mint != first_mint && leg.mint != second_mint) {
        return None;
    }
    // Of equals, the first.
    let largest = |mint| call.legs().rev().filter(|it| it.mint == mint).max_by_key(|it| it.amount);
    let legs = Legs { input: largest(first_mint)?, output: largest(second_mint)? };
    Some(if legs.input.call_index <= legs.output.call_index { legs } else { legs.reversed() })
}

impl Legs<'_> {
    fn reversed(self) -> Self {
        Self { input: self.output, output: self.input }
    }

    /// Adding or removing liquidity moves both mints the same way. Old blocks record no owners.
    fn share_a_party(self) -> bool {
        let passes_on = |Self { input, output }: Self| {
            input.destination_owner.zip(output.source_owner).is_none_or(|(paid, pays)| paid == pays)
        };
        passes_on(self) || passes_on(self.reversed())
    }

    /// Whether either sender also gets or gives up minted tokens, as in staking or a migration.
    fn come_with_shares(self, call: &CallView) -> bool {
        let is_a_sender = |owner: Option<Pubkey>| {
            owner.is_some() && [self.input.source_owner, self.output.source_owner].contains(&owner)
        };
        call.beneath.iter().any(|transfer| match transfer.kind {
            TransferKind::Mint => is_a_sender(transfer.destination_owner),
            TransferKind::Burn => is_a_sender(transfer.source_owner),
            _ => false,
        })
    }

    /// A pool may pay before it is paid, so the order decides last.
    fn directed(self, call: &CallView) -> Self {
        for speaks_for in
            [Self::input_was_signed_for, Self::lie_on_a_route, Self::output_left_a_vault]
        {
            match (speaks_for(self, call), speaks_for(self.reversed(), call)) {
                (true, false) => return self,
                (false, true) => return self.reversed(),
                _ => {}
            }
        }
        self
    }

    fn input_was_signed_for(self, call: &CallView) -> bool {
        let message = &call.transaction.message;
        let signer_count = message.header().num_required_signatures.into();
        let mut signers = message.static_account_keys().iter().take(signer_count);
        signers.any(|signer| Some(*signer) == self.input.authority)
    }

    /// Whether the input's account was paid before the call, or the output's pays after it.
    fn lie_on_a_route(self, call: &CallView) -> bool {
        let funds_the_input = |it: &Transfer| is_leg(it) && it.destination == self.input.source;
        let spends_the_output = |it: &Transfer| is_leg(it) && it.source == self.output.destination;
        call.earlier.iter().any(funds_the_input) || call.later.iter().any(spends_the_output)
    }

    /// No wallet's token account is its own authority, but many vaults are.
    fn output_left_a_vault(self, _: &CallView) -> bool {
        self.output.authority == self.output.source
    }

    /// The vaults' owner, if the call may write it. One that is read-only serves many pools.
    fn likely_pool(self, call: &CallView) -> Option<Pubkey> {
        let accounts = call.call.instruction.accounts.iter();
        let metas = accounts.filter_map(|&position| call.transaction.account_meta(position));
        let writable = metas.filter(|meta| meta.is_writable && !meta.is_signer).map(|it| it.pubkey);
        let vault_owner = self.input.destination_owner;
        if writable.clone().any(|account| Some(account) == vault_owner) {
            return vault_owner;
        }
        let could_be = |account: &Pubkey| {
            Some(*account) != self.input.source_owner && !is_a_token_account(call, account)
        };
        writable.into_iter().find(could_be).or(vault_owner)
    }
}

fn is_a_token_account(call: &CallView, account: &Pubkey) -> bool {
    let meta = &call.transaction.meta;
    let mut balances = meta.pre_token_balances.iter().chain(&meta.post_token_balances).flatten();
    balances.any(|balance| call.transaction.account_key(balance.account_index) == Some(account))
        || call.legs().any(|leg| [leg.source, leg.destination].contains(&Some(*account)))
}
