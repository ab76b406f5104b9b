//! A random chain, which a node reveals bit by bit, with forks that lose.

use std::{ops::Range, sync::Mutex};

use carbon_core::datasource::TransactionUpdate;
use carbon_test_utils::{MockNode, sample, transaction};
use fastrand::Rng;

use crate::programs::{BUY, SELL, UNKNOWN, call};

pub(super) const PROGRAMS: [&str; 3] = ["amm", "lender", "oracle"];
/// Enough that the chain never ends within a test.
const BLOCKS: usize = 100;

pub(super) struct Chain {
    pub(super) node: MockNode,
    /// The blocks that win in the end.
    blocks: Vec<Block>,
    sizes: Range<usize>,
    state: Mutex<State>,
}

struct Block {
    slot: u64,
    transactions: Vec<TransactionUpdate>,
}

struct State {
    rng: Rng,
    /// How many of the winning blocks the node has.
    revealed: usize,
    finalized_slot: u64,
    tip: u64,
}

impl Chain {
    pub(super) fn new(rng: Rng) -> Self {
        Self::with_blocks_of(0..5, rng)
    }

    /// Each block has one of these numbers of transactions.
    pub(super) fn with_blocks_of(sizes: Range<usize>, mut rng: Rng) -> Self {
        let mut slot = 0;
        let mut blocks = Vec::new();
        for _ in 0..BLOCKS {
            // A mock slot takes a second, and pruning goes by hours.
            slot += if rng.bool() { rng.u64(1..4) } else { rng.u64(4..1_500) };
            blocks.push(Block { slot, transactions: transactions(&mut rng, slot, &sizes) });
        }
        let state = State { rng, revealed: 0, finalized_slot: 0, tip: 0 };
        let chain = Self { node: MockNode::start(), blocks, sizes, state: state.into() };
        (0..3).for_each(|_| chain.grow());
        chain
    }

    /// A node with all the winning blocks, and the slot of the last.
    pub(super) fn in_the_end(&self) -> (MockNode, u64) {
        let node = MockNode::start();
        self.blocks.iter().for_each(|block| node.produce(block.slot, block.transactions.clone()));
        (node, self.blocks[BLOCKS - 1].slot)
    }

    /// Abandons the losing blocks, adds some that win, and then some that will lose.
    pub(super) fn grow(&self) {
        let state = &mut *self.state.lock().unwrap();
        self.node.finalize(state.finalized_slot);
        self.node.fork_at(self.blocks[..state.revealed].last().map_or(0, |block| block.slot));
        for block in self.blocks.iter().skip(state.revealed).take(state.rng.usize(2..5)) {
            self.node.produce(block.slot, block.transactions.clone());
            state.revealed += 1;
            state.tip = block.slot;
        }
        state.finalized_slot = self.blocks[state.revealed - state.rng.usize(1..3)].slot;
        self.node.finalize(state.finalized_slot);
        for _ in 0..state.rng.usize(0..3) {
            state.tip += 1;
            self.node.produce(state.tip, transactions(&mut state.rng, state.tip, &self.sizes));
        }
    }

    pub(super) fn finalized_slot(&self) -> u64 {
        self.state.lock().unwrap().finalized_slot
    }

    pub(super) fn tip(&self) -> u64 {
        self.state.lock().unwrap().tip
    }

    /// The last slot that the next growth is sure to reach.
    pub(super) fn coming_slot(&self) -> u64 {
        self.blocks[self.state.lock().unwrap().revealed + 1].slot
    }
}

fn transactions(rng: &mut Rng, slot: u64, sizes: &Range<usize>) -> Vec<TransactionUpdate> {
    let mut all = Vec::new();
    for _ in 0..rng.usize(sizes.clone()) {
        let program = rng.choice(PROGRAMS).unwrap();
        let tag = rng.choice([BUY, BUY, SELL, UNKNOWN]).unwrap();
        let update = transaction(slot, rng.u64(..), [call(program, tag, rng.u32(..))]);
        all.push(if rng.u8(0..4) == 0 { sample::fail(update) } else { update });
    }
    all
}
