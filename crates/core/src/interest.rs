//! What a decoder, filter or pipeline wants to see, so that the rest can be skipped early.

use std::{collections::BTreeSet, ops::RangeInclusive};

use solana_pubkey::Pubkey;

use crate::addresses::Addresses;

/// An upper bound on what its owner acts on. It may ask for too much, never too little.
///
/// An interest is also a [`Filter`](crate::filter::Filter), which is how a pipe asks for failed
/// transactions.
///
/// ```
/// use carbon_core::interest::{Interest, Wanted};
/// # let program = solana_pubkey::Pubkey::new_unique();
///
/// let interest = Interest::program(program).with_slots(10..=20).with_failed(Wanted::Yes);
/// assert!(interest.wants_program(&program) && !interest.wants_slot(21));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interest {
    programs: Keys,
    /// Empty if every program is wanted.
    addresses: Vec<Addresses>,
    owners: Keys,
    slots: RangeInclusive<u64>,
    failed: Wanted,
    votes: Wanted,
}

/// Whether a kind of transaction should pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Wanted {
    /// Leave it out.
    No,
    /// Whatever the source does when nobody says.
    #[default]
    SourceDefault,
    /// Pass it, even if the source would leave it out.
    Yes,
}

impl Interest {
    /// Everything that a source sends by default.
    pub fn all() -> Self {
        Self {
            programs: Keys::new(None),
            addresses: Vec::new(),
            owners: Keys::new(None),
            slots: 0..=u64::MAX,
            failed: Wanted::SourceDefault,
            votes: Wanted::SourceDefault,
        }
    }

    /// One program's instructions, and the accounts that it owns.
    pub fn program(program: Pubkey) -> Self {
        Self::all().with_programs([program]).with_owners([program])
    }

    /// Wants only these programs' instructions.
    #[must_use]
    pub fn with_programs(self, programs: impl IntoIterator<Item = Pubkey>) -> Self {
        Self { programs: Keys::new(Some(programs.into_iter().collect())), ..self }
    }

    /// Wants the transactions that name any of these, among their keys or as the owner or mint of a
    /// token balance. The calls of any programs that it lists are wanted too, and nothing else is.
    ///
    /// A token transfer may name neither its wallets nor its mint among its keys, so a stream's server
    /// cannot filter for this. It is asked for every transaction.
    #[must_use]
    pub fn with_addresses(mut self, addresses: Addresses) -> Self {
        self.programs = Keys::new(Some(self.programs.set.unwrap_or_default()));
        self.addresses = vec![addresses];
        self
    }

    /// Wants only the accounts that these programs own.
    #[must_use]
    pub fn with_owners(self, owners: impl IntoIterator<Item = Pubkey>) -> Self {
        Self { owners: Keys::new(Some(owners.into_iter().collect())), ..self }
    }

    /// Wants only these slots.
    #[must_use]
    pub fn with_slots(self, slots: RangeInclusive<u64>) -> Self {
        Self { slots, ..self }
    }

    /// Says whether failed transactions pass.
    #[must_use]
    pub fn with_failed(self, failed: Wanted) -> Self {
        Self { failed, ..self }
    }

    /// Says whether vote transactions pass.
    #[must_use]
    pub fn with_votes(self, votes: Wanted) -> Self {
        Self { votes, ..self }
    }

    /// The programs of which a wanted transaction calls one, or `None` if it may call any. That is so
    /// whenever addresses are wanted.
    pub fn programs(&self) -> Option<&BTreeSet<Pubkey>> {
        self.listed_programs().filter(|_| !self.has_addresses())
    }

    /// The programs whose calls are wanted whatever addresses they name, or `None` for all.
    pub fn listed_programs(&self) -> Option<&BTreeSet<Pubkey>> {
        self.programs.set.as_ref()
    }

    /// Whether transactions are wanted for the [addresses](Self::with_addresses) that they name.
    pub fn has_addresses(&self) -> bool {
        !self.addresses.is_empty()
    }

    /// Whether a transaction is wanted for naming `address`.
    pub fn wants_address(&self, address: &Pubkey) -> bool {
        self.addresses.iter().any(|set| set.contains(address))
    }

    /// Whether `program` is one of the [listed](Self::listed_programs) ones.
    pub fn lists_program(&self, program: &Pubkey) -> bool {
        self.programs.contains(program)
    }

    /// The wanted account owners, or `None` for all.
    pub fn owners(&self) -> Option<&BTreeSet<Pubkey>> {
        self.owners.set.as_ref()
    }

    /// The wanted slots.
    pub fn slots(&self) -> RangeInclusive<u64> {
        self.slots.clone()
    }

    /// What was said of failed transactions.
    pub fn failed(&self) -> Wanted {
        self.failed
    }

    /// What was said of vote transactions.
    pub fn votes(&self) -> Wanted {
        self.votes
    }

    /// Whether `program`'s instructions may be wanted.
    pub fn wants_program(&self, program: &Pubkey) -> bool {
        self.has_addresses() || self.lists_program(program)
    }

    /// Whether a transaction that names `keys`, lookup-table keys included, may be wanted.
    pub fn wants_any_program<'a>(&self, keys: impl IntoIterator<Item = &'a Pubkey>) -> bool {
        self.programs().is_none() || keys.into_iter().any(|key| self.wants_program(key))
    }

    /// Whether the accounts of `owner` are wanted.
    pub fn wants_owner(&self, owner: &Pubkey) -> bool {
        self.owners.contains(owner)
    }

    /// Whether `slot` is wanted.
    pub fn wants_slot(&self, slot: u64) -> bool {
        self.slots.contains(&slot)
    }

    /// Whether failed transactions are not ruled out.
    pub fn wants_failed(&self) -> bool {
        self.failed != Wanted::No
    }

    /// Whether vote transactions are not ruled out.
    pub fn wants_votes(&self) -> bool {
        self.votes != Wanted::No
    }

    /// What both want, as between the parts of one pipe.
    #[must_use]
    pub fn intersect(&self, other: &Self) -> Self {
        // Programs and addresses have no intersection that can be listed, so one side bounds it.
        let transactions = match (self.programs(), other.programs()) {
            (Some(_), None) => self,
            (None, None) if self.has_addresses() => self,
            _ => other,
        };
        let programs = match self.programs().zip(other.programs()) {
            Some((ours, theirs)) => Keys::new(Some(ours & theirs)),
            None => transactions.programs.clone(),
        };
        Self {
            programs,
            addresses: transactions.addresses.clone(),
            owners: self.owners.intersect(&other.owners),
            slots: *self.slots.start().max(other.slots.start())
                ..=*self.slots.end().min(other.slots.end()),
            failed: self.failed.intersect(other.failed),
            votes: self.votes.intersect(other.votes),
        }
    }

    /// At least what either wants, as between pipes.
    #[must_use]
    pub fn unite(&self, other: &Self) -> Self {
        let programs = self.programs.unite(&other.programs);
        let mut addresses = Vec::new();
        for set in self.addresses.iter().chain(&other.addresses) {
            if programs.set.is_some() && !addresses.contains(set) {
                addresses.push(set.clone());
            }
        }
        Self {
            programs,
            addresses,
            owners: self.owners.unite(&other.owners),
            slots: *self.slots.start().min(other.slots.start())
                ..=*self.slots.end().max(other.slots.end()),
            failed: self.failed.unite(other.failed),
            votes: self.votes.unite(other.votes),
        }
    }

    /// The interest of a pipe made of `parts`.
    ///
    /// One part that declares nothing must see everything, so nothing is skipped. What the others
    /// say of failed and vote transactions still holds.
    pub(crate) fn of_parts(parts: impl IntoIterator<Item = Option<Self>>) -> Self {
        let mut declared = Self::all();
        let mut may_skip = true;
        for part in parts {
            match part {
                Some(part) => declared = declared.intersect(&part),
                None => may_skip = false,
            }
        }
        if may_skip {
            declared
        } else {
            Self::all().with_failed(declared.failed).with_votes(declared.votes)
        }
    }

    pub(crate) fn without_transactions(self) -> Self {
        Self { addresses: Vec::new(), ..self }
            .with_programs([])
            .with_failed(Wanted::No)
            .with_votes(Wanted::No)
    }

    /// Fills in what was left to the source.
    pub(crate) fn or_defaults(&self, source: &Self) -> Self {
        self.clone()
            .with_failed(self.failed.or(source.failed))
            .with_votes(self.votes.or(source.votes))
    }
}

impl Wanted {
    fn or(self, other: Self) -> Self {
        if self == Self::SourceDefault { other } else { self }
    }

    fn intersect(self, other: Self) -> Self {
        if other == Self::No { other } else { self.or(other) }
    }

    fn unite(self, other: Self) -> Self {
        if self == Self::No || other == Self::Yes { other } else { self }
    }
}

const FEW_KEYS: usize = 8;

/// A set of addresses, where `None` is every address.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Keys {
    set: Option<BTreeSet<Pubkey>>,
    /// The same, if they are few. Comparing each is then faster than walking the tree.
    few: Option<Vec<Pubkey>>,
}

impl Keys {
    fn new(set: Option<BTreeSet<Pubkey>>) -> Self {
        let few = set.as_ref().filter(|set| set.len() <= FEW_KEYS);
        Self { few: few.map(|set| set.iter().copied().collect()), set }
    }

    fn contains(&self, key: &Pubkey) -> bool {
        match &self.few {
            Some(few) => few.contains(key),
            None => self.set.as_ref().is_none_or(|set| set.contains(key)),
        }
    }

    fn intersect(&self, other: &Self) -> Self {
        match (&self.set, &other.set) {
            (Some(ours), Some(theirs)) => Self::new(Some(ours & theirs)),
            (Some(_), None) => self.clone(),
            (None, _) => other.clone(),
        }
    }

    fn unite(&self, other: &Self) -> Self {
        Self::new(self.set.as_ref().zip(other.set.as_ref()).map(|(ours, theirs)| ours | theirs))
    }
}
