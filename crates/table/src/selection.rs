//! Whose rows are meant: some programs', wallets' or mints'.

use std::collections::BTreeSet;

use carbon_core::{addresses::Addresses, interest::Interest};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use solana_pubkey::Pubkey;

/// The mint that swaps give for SOL, whether or not it was wrapped.
pub const WRAPPED_SOL: Pubkey =
    Pubkey::from_str_const("So11111111111111111111111111111111111111112");

/// Some of a dataset's rows. Each list that it has narrows it, and the default has none.
///
/// ```
/// use carbon_table::Selection;
/// # let [alice, bob, usdc] = [(); 3].map(|()| solana_pubkey::Pubkey::new_unique());
///
/// let both = Selection::default().with_wallets([alice, bob]);
/// let alices_usdc = Selection::default().with_wallets([alice]).with_mints([usdc]);
/// assert!(both.covers(&alices_usdc) && !alices_usdc.covers(&both));
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Selection {
    id: SelectionId,
    /// In the order of [`List`].
    lists: [Option<Addresses>; 3],
}

/// A hash of what a [`Selection`] lists, under which a sink stores it once.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SelectionId(String);

#[derive(Clone, Copy, PartialEq)]
enum List {
    Programs,
    Wallets,
    Mints,
}

const LISTS: [List; 3] = [List::Programs, List::Wallets, List::Mints];

/// The rows that any of some selections has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selections(Vec<Selection>);

#[derive(Serialize, Deserialize)]
struct Stored {
    programs: Option<Vec<String>>,
    wallets: Option<Vec<String>>,
    mints: Option<Vec<String>>,
}

impl Selection {
    /// Keeps only the rows of transactions that call one of these.
    #[must_use]
    pub fn with_programs(self, programs: impl IntoIterator<Item = Pubkey>) -> Self {
        self.with(List::Programs, programs.into_iter().collect())
    }

    /// Keeps only the rows that have one of these as an owner or as an account.
    #[must_use]
    pub fn with_wallets(self, wallets: impl IntoIterator<Item = Pubkey>) -> Self {
        self.with(List::Wallets, wallets.into_iter().collect())
    }

    /// Keeps only the rows of these mints.
    #[must_use]
    pub fn with_mints(self, mints: impl IntoIterator<Item = Pubkey>) -> Self {
        self.with(List::Mints, mints.into_iter().collect())
    }

    /// Its programs, or `None` for all.
    pub fn programs(&self) -> Option<&Addresses> {
        self.list(List::Programs)
    }

    /// Its wallets, or `None` for all.
    pub fn wallets(&self) -> Option<&Addresses> {
        self.list(List::Wallets)
    }

    /// Its mints, or `None` for all.
    pub fn mints(&self) -> Option<&Addresses> {
        self.list(List::Mints)
    }

    /// Its hash.
    pub fn id(&self) -> &SelectionId {
        &self.id
    }

    /// Whether it has every row.
    pub fn is_everything(&self) -> bool {
        self.lists.iter().all(Option::is_none)
    }

    /// Whether it has every row that `other` has.
    pub fn covers(&self, other: &Self) -> bool {
        LISTS.iter().all(|&list| self.covers_list(other, list))
    }

    fn of(lists: [Option<Addresses>; 3]) -> Self {
        let mut hash = Sha256::new();
        for list in &lists {
            let length = list.as_ref().map_or(u64::MAX, |list| list.as_slice().len() as u64);
            hash.update(length.to_le_bytes());
            list.iter().flat_map(Addresses::as_slice).for_each(|address| hash.update(address));
        }
        Self { id: SelectionId(hex::encode(&hash.finalize()[..16])), lists }
    }

    fn with(mut self, list: List, addresses: Addresses) -> Self {
        self.lists[list as usize] = Some(addresses);
        Self::of(self.lists)
    }

    fn list(&self, list: List) -> Option<&Addresses> {
        self.lists[list as usize].as_ref()
    }

    fn covers_list(&self, other: &Self, list: List) -> bool {
        self.list(list).is_none_or(|ours| other.list(list).is_some_and(|it| ours.includes(it)))
    }

    /// One selection with just the rows of both, if there is one.
    fn merged(&self, other: &Self) -> Option<Self> {
        if self.covers(other) {
            return Some(self.clone());
        }
        if other.covers(self) {
            return Some(other.clone());
        }
        let list = only(LISTS.into_iter().filter(|&list| self.list(list) != other.list(list)))?;
        Some(self.clone().with(list, self.list(list)?.union(other.list(list)?)))
    }

    /// At least its rows that `held` lacks. `None` if there are none.
    fn beyond(self, held: &Self) -> Option<Self> {
        if held.covers(&self) {
            return None;
        }
        let rest = || {
            let list = only(LISTS.into_iter().filter(|&list| !held.covers_list(&self, list)))?;
            Some(self.clone().with(list, self.list(list)?.without(held.list(list)?)))
        };
        rest().or(Some(self))
    }

    fn interest(&self) -> Interest {
        if let Some(programs) = self.programs() {
            return Interest::all().with_programs(programs.as_slice().iter().copied());
        }
        // A trade in plain SOL goes by a mint that its transaction does not name.
        let mints = self.mints().filter(|mints| !mints.contains(&WRAPPED_SOL));
        match self.wallets().or(mints) {
            Some(addresses) => Interest::all().with_addresses(addresses.clone()),
            None => Interest::all(),
        }
    }
}

impl Selections {
    /// Each of them. None covers another.
    pub fn as_slice(&self) -> &[Selection] {
        &self.0
    }

    /// Whether it has every row.
    pub fn is_everything(&self) -> bool {
        self.0.iter().any(Selection::is_everything)
    }

    /// The ids that a span of these rows has. Every row needs none.
    pub fn ids(&self) -> BTreeSet<SelectionId> {
        let narrow = self.0.iter().filter(|selection| !selection.is_everything());
        narrow.map(|selection| selection.id.clone()).collect()
    }

    /// The rows of either.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).cloned().collect()
    }

    /// At least its rows that `held` lacks. `None` if there are none.
    pub fn beyond(&self, held: &Self) -> Option<Self> {
        let rest = |ours: &Selection| held.0.iter().try_fold(ours.clone(), Selection::beyond);
        Some(Self::from_iter(self.0.iter().filter_map(rest))).filter(|rest| !rest.0.is_empty())
    }

    /// Whether it has every row that `other` has.
    pub fn covers(&self, other: &Self) -> bool {
        other.beyond(self).is_none()
    }

    /// The transactions that may have such rows.
    pub fn interest(&self) -> Interest {
        let each = self.0.iter().map(Selection::interest);
        each.reduce(|all, next| all.unite(&next)).unwrap_or(Interest::all().with_programs([]))
    }
}

impl FromIterator<Selection> for Selections {
    fn from_iter<I: IntoIterator<Item = Selection>>(selections: I) -> Self {
        let mut all = Vec::<Selection>::new();
        for mut next in selections {
            while let Some((position, merged)) = first_merger(&all, &next) {
                all.remove(position);
                next = merged;
            }
            all.push(next);
        }
        all.sort_by(|a, b| a.id.cmp(&b.id));
        Self(all)
    }
}

/// The position of the first of `all` that merges with `next`, and the two as one.
fn first_merger(all: &[Selection], next: &Selection) -> Option<(usize, Selection)> {
    all.iter().enumerate().find_map(|(position, it)| Some((position, it.merged(next)?)))
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

impl Default for Selection {
    fn default() -> Self {
        Self::of(Default::default())
    }
}

/// Every row.
impl Default for Selections {
    fn default() -> Self {
        Selection::default().into()
    }
}

impl From<Selection> for Selections {
    fn from(selection: Selection) -> Self {
        Self(vec![selection])
    }
}

impl SelectionId {
    /// Its hex digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<Selection> for Stored {
    fn from(selection: Selection) -> Self {
        let texts = |list: Addresses| list.as_slice().iter().map(ToString::to_string).collect();
        let [programs, wallets, mints] = selection.lists.map(|list| list.map(texts));
        Self { programs, wallets, mints }
    }
}

impl TryFrom<Stored> for Selection {
    type Error = solana_pubkey::ParsePubkeyError;

    fn try_from(Stored { programs, wallets, mints }: Stored) -> Result<Self, Self::Error> {
        let parse = |list: Option<Vec<String>>| {
            list.map(|texts| texts.iter().map(|text| text.parse()).collect()).transpose()
        };
        Ok(Self::of([parse(programs)?, parse(wallets)?, parse(mints)?]))
    }
}
