//! The names of data files: `FIRST_SLOT-LAST_SLOT-DATASET-ID.parquet`.

use std::fmt;

use carbon_table::Slots;
use sha2::{Digest, Sha256};

const ENDING: &str = ".parquet";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileName {
    /// The least range with all its rows.
    pub(crate) slots: Slots,
    /// A hash of the name of the one dataset whose rows it has.
    dataset: String,
    /// No name is ever used twice.
    id: String,
}

impl FileName {
    pub(crate) fn new(slots: Slots, dataset: &str, id: String) -> Self {
        Self { slots, dataset: hash(dataset), id }
    }

    /// `None` for a file that is not ours.
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let mut parts = name.strip_suffix(ENDING)?.splitn(4, '-');
        let slots = Slots::new(parts.next()?.parse().ok()?, parts.next()?.parse().ok()?)?;
        Some(Self { slots, dataset: parts.next()?.into(), id: parts.next()?.into() })
    }

    pub(crate) fn is_of(&self, dataset: &str) -> bool {
        self.dataset == hash(dataset)
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { slots, dataset, id } = self;
        write!(f, "{:012}-{:012}-{dataset}-{id}{ENDING}", slots.first, slots.last)
    }
}

fn hash(dataset: &str) -> String {
    hex::encode(&Sha256::digest(dataset)[..8])
}
