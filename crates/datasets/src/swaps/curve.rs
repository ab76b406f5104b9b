//! Trades with Pump.fun's bonding curves, which hold plain SOL.
//!
//! A buyer pays by System transfers. A seller is paid directly, so only the event says how much.

use carbon_core::logs::LogCursor;
use carbon_idl::model::CPI_EVENT_TAG;
use carbon_table::WRAPPED_SOL;

use super::{
    call::{CallView, Flow, Trade},
    swap::Side,
};
use crate::{balances::SOL_DECIMALS, transfers::TransferKind};

const TRADE_EVENT: [u8; 8] = [189, 219, 127, 211, 78, 230, 97, 238];
/// Offsets in that event's body. Older events end sooner.
const SOL_AMOUNT: usize = 32;
const FEE: usize = 161;
const CREATOR_FEE: usize = 209;
const INSTRUCTION_NAME: usize = 250;
/// From the end of the instruction's name.
const CASHBACK_AFTER_NAME: usize = 9;

/// Positions among an instruction's accounts.
pub(super) struct Curve {
    pub(super) curve: usize,
    pub(super) user: usize,
    pub(super) user_tokens: usize,
    /// For the instructions that can trade against a token too.
    pub(super) user_quote_tokens: Option<usize>,
}

/// A sale whose event the node did not record.
pub(super) struct NoEvent;

impl Curve {
    pub(super) fn trade(&self, call: &CallView) -> Result<Option<Trade>, NoEvent> {
        let flow_at = |position| call.flow(call.account(position)?);
        let Some(tokens) = flow_at(self.user_tokens) else { return Ok(None) };
        let quote = match self.user_quote_tokens.and_then(flow_at) {
            Some(quote) => quote,
            None => {
                let amount =
                    if tokens.is_payment { proceeds(call)? } else { self.price_paid(call) };
                let side = Side { mint: WRAPPED_SOL, amount, decimals: Some(SOL_DECIMALS) };
                Flow { owner: call.account(self.user), is_payment: !tokens.is_payment, side }
            }
        };
        Ok(Trade::between(call.account(self.curve), tokens, quote))
    }

    /// The event has it without the rent that a buy may also pay. The oldest leave out the fee.
    fn price_paid(&self, call: &CallView) -> u64 {
        let stated = read_event(call, |event| {
            number_at(event, FEE)?;
            number_at(event, SOL_AMOUNT)?.checked_add(fees(event))
        });
        stated.unwrap_or_else(|| {
            let user = call.account(self.user);
            let payments = call.beneath.iter().filter(|transfer| {
                transfer.is_sol
                    && transfer.kind == TransferKind::Transfer
                    && transfer.source == user
            });
            payments.filter_map(|transfer| transfer.amount).fold(0, u64::saturating_add)
        })
    }
}

fn proceeds(call: &CallView) -> Result<u64, NoEvent> {
    let read = |event: &[u8]| number_at(event, SOL_AMOUNT)?.checked_sub(fees(event));
    read_event(call, read).ok_or(NoEvent)
}

fn fees(event: &[u8]) -> u64 {
    let cashback = || {
        let name_length = u32::from_le_bytes(*event.get(INSTRUCTION_NAME..)?.first_chunk()?);
        let name_end = (INSTRUCTION_NAME + 4).checked_add(name_length.try_into().ok()?)?;
        number_at(event, name_end.checked_add(CASHBACK_AFTER_NAME)?)
    };
    let fees = [number_at(event, FEE), number_at(event, CREATOR_FEE), cashback()];
    fees.into_iter().flatten().fold(0, u64::saturating_add)
}

/// Reads the body of the call's trade event, which it sends to itself, or else logs.
fn read_event(call: &CallView, read: impl Fn(&[u8]) -> Option<u64>) -> Option<u64> {
    let program = call.call.instruction.program_id_index;
    for inner in call.calls_beneath.iter().map(|inner| inner.instruction) {
        if inner.program_id_index == program
            && let Some(event) = inner.data.strip_prefix(&CPI_EVENT_TAG)
            && let Some(body) = event.strip_prefix(&TRADE_EVENT)
        {
            return read(body);
        }
    }
    let mut logs = LogCursor::new(call.transaction);
    let mut value = None;
    while let Some(entry) = logs.next().filter(|_| value.is_none()) {
        if *logs.path() == call.call.path {
            entry.for_each_payload(&mut Vec::new(), |payload| {
                value = value.or_else(|| read(payload.strip_prefix(&TRADE_EVENT)?));
            });
        }
    }
    value
}

fn number_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}
