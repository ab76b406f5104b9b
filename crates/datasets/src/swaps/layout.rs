//! Reading the swaps of a program whose instructions are known.

use solana_pubkey::Pubkey;

use super::{
    call::{CallView, Trade, received, sent},
    curve::{Curve, NoEvent},
};

/// A program, with all its instructions that are swaps.
pub(super) struct KnownProgram {
    pub(super) name: &'static str,
    pub(super) address: Pubkey,
    /// The first that fits a call is used.
    pub(super) layouts: &'static [Layout],
}

pub(super) struct Layout {
    /// The first bytes of each instruction that has it.
    pub(super) tags: &'static [&'static [u8]],
    pub(super) shape: Shape,
}

/// Each number is a position among the instruction's accounts.
pub(super) enum Shape {
    /// One pool, and the trader's two token accounts, in either order.
    Pool { pool: usize, trader_accounts: [usize; 2], least_accounts: usize },
    /// Several pools in turn, each of which owns its vaults.
    Hops,
    /// Pump.fun's, which trades plain SOL.
    Curve(Curve),
}

impl Shape {
    pub(super) const fn pool(pool: usize, trader_accounts: [usize; 2]) -> Self {
        Self::Pool { pool, trader_accounts, least_accounts: 0 }
    }
}

impl KnownProgram {
    pub(super) fn trades(&self, call: &CallView) -> Result<Vec<Trade>, NoEvent> {
        let Some(layout) = self.layouts.iter().find(|layout| layout.fits(call)) else {
            return Ok(Vec::new());
        };
        Ok(match &layout.shape {
            &Shape::Pool { pool, trader_accounts, .. } => {
                Vec::from_iter(with_one_pool(call, pool, trader_accounts))
            }
            Shape::Hops => hops(call),
            Shape::Curve(curve) => Vec::from_iter(curve.trade(call)?),
        })
    }
}

impl Layout {
    fn fits(&self, call: &CallView) -> bool {
        let instruction = call.call.instruction;
        let has_its_accounts = match self.shape {
            Shape::Pool { least_accounts, .. } => instruction.accounts.len() >= least_accounts,
            _ => true,
        };
        has_its_accounts && self.tags.iter().any(|tag| instruction.data.starts_with(tag))
    }
}

fn with_one_pool(call: &CallView, pool: usize, trader_accounts: [usize; 2]) -> Option<Trade> {
    let [one, other] = trader_accounts.map(|position| call.flow(call.account(position)?));
    Trade::between(call.account(pool), one?, other?)
}

/// A pool is paid, and then pays another mint. That payment may go straight to the next pool.
fn hops(call: &CallView) -> Vec<Trade> {
    let trader = call.legs().next().and_then(|first| first.source_owner);
    let mut trades = Vec::new();
    for (paid_in, paid_out) in call.legs().zip(call.legs().skip(1)) {
        let pool = paid_in.destination_owner;
        if pool == paid_out.source_owner
            && paid_in.mint != paid_out.mint
            && let Some((input, output)) = sent(paid_in).zip(received(paid_out))
        {
            trades.push(Trade { pool, trader, input, output });
        }
    }
    trades
}
