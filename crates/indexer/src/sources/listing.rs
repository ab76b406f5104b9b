//! Which addresses a node must list, for some datasets to be read by address.

use std::collections::BTreeSet;

use carbon_core::addresses::Addresses;
use solana_pubkey::Pubkey;

use crate::{
    error::{IndexError, refuse},
    wanted::WantedDataset,
};

#[derive(Default)]
pub(super) struct Listing {
    pub(super) programs: BTreeSet<Pubkey>,
    pub(super) wallets: Addresses,
}

impl Listing {
    pub(super) fn of(datasets: &[WantedDataset]) -> Result<Self, IndexError> {
        let mut listing = Self::default();
        datasets.iter().try_for_each(|dataset| listing.add(dataset))?;
        Ok(listing)
    }

    fn add(&mut self, wanted: &WantedDataset) -> Result<(), IndexError> {
        for selection in wanted.selections.as_slice() {
            if selection.mints().is_some() {
                return refuse(
                    "--by-address cannot find a mint's rows, since most transfers do not name their \
                     mint; with --mint, read whole blocks",
                );
            } else if let Some(wallets) = selection.wallets() {
                self.wallets = self.wallets.union(wallets);
            } else if let Some(programs) = selection.programs() {
                self.programs.extend(programs.as_slice());
            } else if let Some(programs) = wanted.dataset.interest().programs() {
                self.programs.extend(programs);
            } else {
                return refuse(format!(
                    "--by-address has no address to list for {}, which is of every transaction; \
                     read whole blocks, or name wallets or programs if it takes them",
                    wanted.id.shown()
                ));
            }
        }
        Ok(())
    }
}
