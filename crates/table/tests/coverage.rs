//! Coverage agrees with a plain set of slots, whatever the order of its batches.

use std::collections::BTreeSet;

use carbon_core::block::BlockId;
use carbon_table::{
    Coverage, DatasetId, Selection, Selections, Slots,
    coverage::{Branch, CoverageError, Extent, Part, Proof, Scope, TableSet},
};
use fastrand::Rng;
use solana_hash::Hash;
use solana_pubkey::Pubkey;

const ROUNDS: u64 = 300;
const LAST_SLOT: u64 = 60;

fn random_slots(rng: &mut Rng) -> Slots {
    let first = rng.u64(1..=LAST_SLOT);
    Slots::new(first, rng.u64(first..=LAST_SLOT.min(first + 15))).unwrap()
}

fn random_scope(rng: &mut Rng) -> Scope {
    let tables = ["a", "b", "c"].into_iter().filter(|_| rng.bool()).map(Into::into).collect();
    let mut scope = Scope::default();
    scope.tables = if rng.bool() { TableSet::Only(tables) } else { TableSet::AllBut(tables) };
    scope.includes_failed = rng.bool();
    scope
}

fn each_slot(ranges: &[Slots]) -> BTreeSet<u64> {
    ranges.iter().flat_map(|slots| slots.first..=slots.last).collect()
}

/// Final slots of a chain that has a block in every third.
fn extent(slots: Slots, chain: u8) -> Extent {
    let block = |slot| BlockId { slot, hash: Hash::new_from_array([chain; 32]) };
    let part = Part::new(DatasetId::new("d", "1"));
    let mut extent = Extent::new(slots, Proof::Proven, vec![part]);
    extent.blocks = (slots.first..=slots.last).filter(|slot| slot % 3 == 0).map(block).collect();
    extent.parent = extent.blocks.first().map(|first| block(first.slot - 3));
    extent.finalized = Some(Branch { slots, blocks: extent.blocks.clone() });
    extent
}

#[test]
fn the_difference_of_ranges_is_that_of_their_slots() {
    for mut rng in (0..ROUNDS).map(Rng::with_seed) {
        let whole = random_slots(&mut rng);
        let mut taken = Vec::from_iter((0..rng.u8(0..5)).map(|_| random_slots(&mut rng)));
        taken.sort();
        let left = whole.without(taken.clone());
        assert_eq!(each_slot(&left), &each_slot(&[whole]) - &each_slot(&taken));
        assert!(left.windows(2).all(|pair| pair[0].last + 1 < pair[1].first), "{left:?}");
    }
}

#[test]
fn the_union_of_scopes_has_just_the_tables_of_either() {
    for mut rng in (0..ROUNDS).map(Rng::with_seed) {
        let ours = random_scope(&mut rng);
        let theirs = random_scope(&mut rng);
        let union = ours.union(&theirs);
        assert!(union.covers(&ours) && union.covers(&theirs));
        for table in ["a", "b", "c", "added later"] {
            let is_in_either = ours.tables.contains(table) || theirs.tables.contains(table);
            assert_eq!(union.tables.contains(table), is_in_either);
        }
    }
}

fn random_selections(rng: &mut Rng) -> Selections {
    let mut all = Vec::new();
    for _ in 0..rng.u8(1..4) {
        let mut selection = Selection::default();
        for narrow in [Selection::with_programs, Selection::with_wallets, Selection::with_mints] {
            if rng.u8(0..3) > 0 {
                selection =
                    narrow(selection, Vec::from_iter((0..2).filter(|_| rng.bool()).map(address)));
            }
        }
        all.push(selection);
    }
    all.into_iter().collect()
}

fn address(number: u8) -> Pubkey {
    Pubkey::new_from_array([number; 32])
}

/// Of the 27 rows that three programs, three wallets and three mints make, those that it has.
fn each_row(selections: &Selections) -> BTreeSet<u8> {
    let has = |selection: &Selection, row: u8| {
        let lists = [selection.programs(), selection.wallets(), selection.mints()];
        let mut own = lists.into_iter().zip([row / 9, row / 3 % 3, row % 3]);
        own.all(|(list, number)| list.is_none_or(|list| list.contains(&address(number))))
    };
    (0..27).filter(|&row| selections.as_slice().iter().any(|it| has(it, row))).collect()
}

#[test]
fn selections_unite_exactly_and_no_row_is_lost_from_their_difference() {
    for mut rng in (0..ROUNDS * 10).map(Rng::with_seed) {
        let held = random_selections(&mut rng);
        let wanted = random_selections(&mut rng);
        let union = wanted.union(&held);
        assert_eq!(each_row(&union), &each_row(&wanted) | &each_row(&held));
        assert!(union.covers(&held) && union.covers(&wanted));

        let read = wanted.beyond(&held).map(|rest| each_row(&rest)).unwrap_or_default();
        assert_eq!(&read | &each_row(&held), each_row(&union));
    }
}

#[test]
fn ranges_of_one_chain_join_in_any_order_and_replace_only_what_they_overlap() {
    let all = Slots::new(1, LAST_SLOT).unwrap();
    for mut rng in (0..ROUNDS).map(Rng::with_seed) {
        let mut coverage = Coverage::default();
        let mut held = BTreeSet::new();
        for _ in 0..10 {
            let slots = random_slots(&mut rng);
            let changes = coverage.add(&extent(slots, 1)).unwrap();
            let removed = Vec::from_iter(changes.removals.iter().map(|removal| removal.slots));
            assert_eq!(each_slot(&removed), &held & &each_slot(&[slots]));
            held.extend(each_slot(&[slots]));

            let missing = coverage.missing(&Part::new(DatasetId::new("d", "1")), all);
            assert_eq!(each_slot(&missing), &each_slot(&[all]) - &held);
            assert!(coverage.spans("d").windows(2).all(|pair| !pair[0].slots.meets(pair[1].slots)));
        }
        let saved = serde_json::to_string(&coverage).unwrap();
        assert_eq!(serde_json::from_str::<Coverage>(&saved).unwrap(), coverage);
    }
}

#[test]
fn ranges_of_two_chains_never_join() {
    for mut rng in (0..ROUNDS).map(Rng::with_seed) {
        let seam = rng.u64(10..50);
        let mut extents = [
            extent(Slots::new(rng.u64(1..seam - 3), seam).unwrap(), 1),
            extent(Slots::new(seam + 1, rng.u64(seam + 4..=LAST_SLOT)).unwrap(), 2),
        ];
        rng.shuffle(&mut extents);
        let [first, second] = extents;
        let mut coverage = Coverage::default();
        assert!(coverage.add(&first).is_ok());
        assert!(matches!(coverage.add(&second), Err(CoverageError::BrokenSeam { .. })));
    }
}
