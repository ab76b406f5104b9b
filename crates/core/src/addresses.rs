//! A set of addresses that may be large, such as the wallets of an exchange.

use std::{fmt, sync::Arc};

use rustc_hash::FxHashSet;
use solana_pubkey::Pubkey;

/// A set of addresses. A look-up takes the same time at any size, and clones share the set.
///
/// ```
/// use carbon_core::addresses::Addresses;
/// # let wallet = solana_pubkey::Pubkey::new_unique();
///
/// let wallets = Addresses::from_iter([wallet, wallet]);
/// assert!(wallets.contains(&wallet) && wallets.as_slice().len() == 1);
/// ```
#[derive(Clone, Default)]
pub struct Addresses(Arc<Contents>);

#[derive(Default)]
struct Contents {
    sorted: Vec<Pubkey>,
    set: FxHashSet<Pubkey>,
}

impl Addresses {
    /// Whether `address` is one of them.
    pub fn contains(&self, address: &Pubkey) -> bool {
        self.0.set.contains(address)
    }

    /// Each of them once, in the order of their bytes.
    pub fn as_slice(&self) -> &[Pubkey] {
        &self.0.sorted
    }

    /// Whether each of `others` is one of them.
    pub fn includes(&self, others: &Self) -> bool {
        self == others || others.0.set.is_subset(&self.0.set)
    }

    /// Those that are in either.
    #[must_use]
    pub fn union(&self, others: &Self) -> Self {
        self.as_slice().iter().chain(others.as_slice()).copied().collect()
    }

    /// Those that are not among `others`.
    #[must_use]
    pub fn without(&self, others: &Self) -> Self {
        self.as_slice().iter().filter(|address| !others.contains(address)).copied().collect()
    }
}

impl FromIterator<Pubkey> for Addresses {
    fn from_iter<I: IntoIterator<Item = Pubkey>>(addresses: I) -> Self {
        let mut sorted = Vec::from_iter(addresses);
        sorted.sort_unstable();
        sorted.dedup();
        let set = sorted.iter().copied().collect();
        Self(Arc::new(Contents { sorted, set }))
    }
}

impl PartialEq for Addresses {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.as_slice() == other.as_slice()
    }
}

impl Eq for Addresses {}

impl fmt::Debug for Addresses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Addresses({})", self.as_slice().len())
    }
}
