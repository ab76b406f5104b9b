//! One call, with the transfers beneath it.

use carbon_core::{trace::Call, transaction::TransactionMetadata};
use solana_pubkey::Pubkey;

use super::swap::Side;
use crate::transfers::{Transfer, TransferKind};

pub(super) struct CallView<'a> {
    pub(super) transaction: &'a TransactionMetadata,
    pub(super) call: &'a Call<'a>,
    pub(super) index: u32,
    pub(super) program: Pubkey,
    /// The calls that it made, at any depth.
    pub(super) calls_beneath: &'a [Call<'a>],
    pub(super) earlier: &'a [Transfer],
    pub(super) beneath: &'a [Transfer],
    pub(super) later: &'a [Transfer],
}

/// A swap, less what its call says.
pub(super) struct Trade {
    pub(super) pool: Option<Pubkey>,
    pub(super) trader: Option<Pubkey>,
    pub(super) input: Side,
    pub(super) output: Side,
}

/// What one token account paid or received in a call, all told.
pub(super) struct Flow {
    pub(super) owner: Option<Pubkey>,
    pub(super) is_payment: bool,
    pub(super) side: Side,
}

impl<'a> CallView<'a> {
    /// `None` if the transaction lacks the call's program.
    pub(super) fn new(
        transaction: &'a TransactionMetadata,
        calls: &'a [Call<'a>],
        position: usize,
        transfers: &'a [Transfer],
    ) -> Option<Self> {
        let (call, after) = calls.get(position..)?.split_first()?;
        let calls_beneath = &after[..after.partition_point(|it| it.path.starts_with(&call.path))];
        let (earlier, rest) =
            transfers.split_at(transfers.partition_point(|it| it.path < call.path));
        let (beneath, later) =
            rest.split_at(rest.partition_point(|it| it.path.starts_with(&call.path)));
        Some(Self {
            transaction,
            call,
            index: position.try_into().ok()?,
            program: *transaction.account_key(call.instruction.program_id_index)?,
            calls_beneath,
            earlier,
            beneath,
            later,
        })
    }

    pub(super) fn account(&self, position: usize) -> Option<Pubkey> {
        self.transaction.account_key(*self.call.instruction.accounts.get(position)?).copied()
    }

    pub(super) fn outermost_caller(&self) -> Option<Pubkey> {
        let [top_level, _, ..] = *self.call.path else { return None };
        let instruction = self.transaction.message.instructions().get(top_level as usize)?;
        self.transaction.account_key(instruction.program_id_index).copied()
    }

    /// The transfers beneath it that could be one half of a trade.
    pub(super) fn legs(&self) -> impl DoubleEndedIterator<Item = &'a Transfer> + Clone + use<'a> {
        self.beneath.iter().filter(|transfer| is_leg(transfer))
    }

    /// `None` if `account` ends with what it had.
    pub(super) fn flow(&self, account: Pubkey) -> Option<Flow> {
        let mut net = 0;
        let mut seen = None;
        for leg in self.legs() {
            if leg.source == Some(account) {
                net -= i128::from(sent(leg)?.amount);
                seen = Some((leg, leg.source_owner));
            } else if leg.destination == Some(account) {
                net += i128::from(received(leg)?.amount);
                seen = Some((leg, leg.destination_owner));
            }
        }
        let (leg, owner) = seen.filter(|_| net != 0)?;
        let side = Side { amount: net.unsigned_abs().try_into().ok()?, ..sent(leg)? };
        Some(Flow { owner, is_payment: net < 0, side })
    }
}

impl Trade {
    /// `None` unless one of the trader's accounts paid, and the other received another mint.
    pub(super) fn between(pool: Option<Pubkey>, one: Flow, other: Flow) -> Option<Self> {
        let [payment, receipt] = if one.is_payment { [one, other] } else { [other, one] };
        let is_a_trade =
            payment.is_payment && !receipt.is_payment && payment.side.mint != receipt.side.mint;
        is_a_trade.then_some(Self {
            pool,
            trader: payment.owner,
            input: payment.side,
            output: receipt.side,
        })
    }
}

pub(super) fn is_leg(transfer: &Transfer) -> bool {
    transfer.kind == TransferKind::Transfer
        && transfer.mint.is_some()
        && transfer.amount > Some(0)
        && transfer.source != transfer.destination
}

pub(super) fn sent(leg: &Transfer) -> Option<Side> {
    Some(Side { mint: leg.mint?, amount: leg.amount?, decimals: leg.decimals })
}

/// A fee that cannot be known is taken for none.
pub(super) fn received(leg: &Transfer) -> Option<Side> {
    let sent = sent(leg)?;
    Some(Side { amount: sent.amount.saturating_sub(leg.fee.unwrap_or(0)), ..sent })
}
