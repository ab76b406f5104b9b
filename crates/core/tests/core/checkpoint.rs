//! `Checkpoint::link`, against cases and against a model.

use carbon_core::{
    block::{BlockId, Lineage},
    checkpoint::{Checkpoint, Link},
};
use carbon_test_utils::block_id;
use proptest::prelude::*;

use crate::seeded;

/// `11'<10!9` is the second version of block 11, on block 10, with slot 9 finalized.
pub(crate) fn lineage(text: &str) -> Lineage {
    let id = |text: &str| {
        block_id(text.trim_end_matches('\'').parse().unwrap(), text.ends_with('\'').into())
    };
    let (text, finalized) = text.split_once('!').unwrap_or((text, "0"));
    let (block, parent) = text.split_once('<').unwrap();
    Lineage::new(id(block), id(parent), finalized.parse().unwrap())
}

#[track_caller]
fn check(blocks: &str, expected: &str) {
    let mut checkpoint = Checkpoint::starting_at(10);
    let mut steps = Vec::new();
    for block in blocks.split(' ').map(lineage) {
        match checkpoint.link(&block) {
            Link::Seen => steps.push("seen".to_owned()),
            Link::Gap => steps.push(format!("reopen at {}", checkpoint.resume_slot().unwrap())),
            link => {
                if let Link::Fork(ancestor) = link {
                    checkpoint.rewind(ancestor);
                    steps.push(format!("undo to {}", ancestor.slot));
                }
                checkpoint.advance(&block);
                steps.push(format!("apply {}", block.id.slot));
            }
        }
    }
    assert_eq!(steps.join(", "), expected);
}

#[test]
fn only_a_parent_proves_a_skip() {
    check("12<7 15<12", "apply 12, apply 15");
    check("12<10", "reopen at 10");
    check("10<9!10 14<12", "apply 10, reopen at 11");
}

#[test]
fn repeats_are_dropped() {
    check("10<9!10 11<10 10<9 11<10", "apply 10, apply 11, seen, seen");
}

#[test]
fn a_slot_before_the_proven_range_is_never_taken_as_seen() {
    check("10<9!10 8<7", "apply 10, reopen at 11");
}

#[test]
fn another_block_of_the_same_slot_is_a_fork() {
    check("10<9 11<10 11'<10", "apply 10, apply 11, undo to 10, apply 11");
    check("10<9 11<10 12<11'", "apply 10, apply 11, reopen at 10");
}

#[test]
fn the_very_first_block_can_lose() {
    check("10<9 11<8", "apply 10, undo to 8, apply 11");
}

#[test]
fn nothing_finalized_is_undone() {
    check("10<9 11<10!11 12<10", "apply 10, apply 11, reopen at 12");
}

#[test]
fn finality_on_another_branch_does_not_finalize_ours() {
    check("10<9!10 11<10 13<11!12 12<10", "apply 10, apply 11, apply 13, undo to 10, apply 12");
}

/// One event on a stream that follows a chain.
#[derive(Debug, Clone)]
enum Event {
    /// The next true block arrives, with finality this many blocks behind.
    Next(usize),
    /// The next true block is lost.
    Lost,
    /// A true block from this far back arrives again.
    Repeat(usize),
    /// A dead branch of this length, from this far back.
    Fork(usize, u64),
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        5 => (0..4_usize).prop_map(Event::Next),
        1 => Just(Event::Lost),
        2 => (0..6_usize).prop_map(Event::Repeat),
        2 => (0..4_usize, 1..4_u64).prop_map(|(back, length)| Event::Fork(back, length)),
    ]
}

/// What a store would hold, and the checkpoint beside it.
struct Model {
    checkpoint: Checkpoint,
    held: Vec<BlockId>,
}

impl Model {
    /// Whether the block was no gap.
    fn offer(&mut self, block: &Lineage) -> bool {
        match self.checkpoint.link(block) {
            Link::Gap => return false,
            Link::Seen => return true,
            Link::Next => {}
            Link::Fork(ancestor) => {
                assert!(self.checkpoint.root().is_none_or(|root| root.slot <= ancestor.slot));
                self.checkpoint.rewind(ancestor);
                self.held.retain(|id| id.slot <= ancestor.slot);
            }
        }
        assert!(self.held.last().is_none_or(|tip| *tip == block.parent));
        self.checkpoint.advance(block);
        self.held.push(block.id);
        true
    }

    fn reopen(&mut self, chain: &[BlockId]) {
        let from = self.checkpoint.resume_slot().unwrap();
        for pair in chain.windows(2).filter(|pair| pair[1].slot >= from) {
            assert!(self.offer(&Lineage::new(pair[1], pair[0], 0)));
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn forks_skips_losses_and_repeats_leave_exactly_the_true_chain(
        events in prop::collection::vec((event(), 1..4_u64), 1..80),
    ) {
        let mut model = Model { checkpoint: Checkpoint::starting_at(10), held: Vec::new() };
        let mut chain = vec![block_id(9, 0)];
        for (fork, (event, step)) in (1..).zip(events.into_iter().chain([(Event::Next(0), 1)])) {
            let back = |chain: &[BlockId], count: usize| chain.len().saturating_sub(count + 1);
            if matches!(event, Event::Next(_) | Event::Lost) {
                chain.push(block_id(chain[chain.len() - 1].slot + step, 0));
            }
            let true_block = |at: usize, finalized| Lineage::new(chain[at], chain[at - 1], finalized);
            let blocks = match event {
                Event::Next(lag) => vec![true_block(chain.len() - 1, chain[back(&chain, lag)].slot)],
                Event::Repeat(count) if back(&chain, count) > 0 => vec![true_block(back(&chain, count), 0)],
                Event::Fork(count, length) => {
                    let base = chain[back(&chain, count)];
                    let dead = |n: u64| if n == 0 { base } else { block_id(base.slot + n * step, fork) };
                    (0..length).map(|n| Lineage::new(dead(n + 1), dead(n), base.slot)).collect()
                }
                _ => Vec::new(),
            };
            for block in blocks {
                if !model.offer(&block) {
                    model.reopen(&chain);
                }
                prop_assert_eq!(model.checkpoint.tip(), model.held.last().copied());
                prop_assert!(model.checkpoint.root().is_none_or(|root| chain.contains(&root)));
            }
        }
        prop_assert_eq!(&model.held, &chain[1..]);
    }
}
