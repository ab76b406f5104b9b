//! Reading the swaps of a program whose instructions are known.

use super::{
    call::{CallView, Trade, received, sent},
    curve::{Curve, NoEvent},
};

/// A program, with all its instructions that are swaps.
pub(super) struct KnownProgram {
    /// The first that fits a call is used.
    pub(super) layouts: Vec<Layout>,
    /// The first bytes of each of its instructions, swap or not.
    pub(super) tags: Vec<Vec<u8>>,
}

pub(super) struct Layout {
    /// The first bytes of a call that has it.
    pub(super) tags: Vec<Vec<u8>>,
    pub(super) least_accounts: usize,
    pub(super) shape: Shape,
}

/// Each number is a position among the instruction's accounts.
pub(super) enum Shape {
    /// One pool, and the trader's two token accounts, in either order.
    Pool { pool: usize, trader_accounts: [usize; 2] },
    /// Several pools in turn, each of which owns its vaults.
    Hops,
    /// Pump.fun's, which trades plain SOL.
    Curve(Curve),
}

impl KnownProgram {
    /// Whether it can tell if `call` is a swap. An exchange may have gained an instruction since.
    pub(super) fn understands(&self, call: &CallView) -> bool {
        self.layouts.is_empty() || starts_with_one(call, &self.tags)
    }

    pub(super) fn trades(&self, call: &CallView) -> Result<Vec<Trade>, NoEvent> {
        let Some(layout) = self.layouts.iter().find(|layout| layout.fits(call)) else {
            return Ok(Vec::new());
        };
        Ok(match &layout.shape {
            &Shape::Pool { pool, trader_accounts } => {
                Vec::from_iter(with_one_pool(call, pool, trader_accounts))
            }
            Shape::Hops => hops(call),
            Shape::Curve(curve) => Vec::from_iter(curve.trade(call)?),
        })
    }
}

impl Layout {
    fn fits(&self, call: &CallView) -> bool {
        call.call.instruction.accounts.len() >= self.least_accounts
            && starts_with_one(call, &self.tags)
    }
}

fn starts_with_one(call: &CallView, tags: &[Vec<u8>]) -> bool {
    tags.iter().any(|tag| call.call.instruction.data.starts_with(tag))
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
