//! What a commit is for, and the draft that does it. It does no I/O.

use std::sync::Arc;

use carbon_table::{Batch, coverage::Proof};

use crate::{
    Draft, Failure, NewRows, OldRows,
    manifest::{Manifest, Range, Removal},
};

#[derive(Clone, Copy)]
pub(crate) enum Work<'a> {
    Batch(&'a Batch),
    /// Clearing the claimed slots that are not held.
    Clearing,
}

impl Work<'_> {
    /// Enters it in `manifest`, and says which stored rows must go.
    pub(crate) fn apply(
        self,
        manifest: &mut Manifest,
        writer: &str,
        now: u64,
    ) -> Result<Vec<Removal>, Failure> {
        let Self::Batch(Batch { extent, .. }) = self else {
            return Ok(manifest.unheld_in_claim(writer));
        };
        manifest.advance(writer, extent, now);
        manifest.add(extent)
    }

    /// Two such writers could add the same rows.
    pub(crate) fn has_no_claim(self) -> bool {
        matches!(self, Self::Batch(batch) if batch.extent.proof == Proof::Unlinked)
    }

    pub(crate) fn draft(self, id: String, base: &Manifest, removals: &[Removal]) -> Draft {
        let mut draft = Draft { id, number: base.version, ..Draft::default() };
        if let Self::Batch(batch) = self {
            for (position, rows) in batch.tables.iter().enumerate() {
                let table = base.tables.0.get(&rows.schema.identity).cloned();
                draft
                    .new
                    .extend(table.and_then(|it| NewRows::new(batch, position, it)).map(Arc::new));
            }
        }
        for Removal { range: Range { dataset, slots }, is_by_key } in removals {
            for (identity, table) in base.tables.of_dataset(dataset) {
                let is_a_rival = |new: &&Arc<NewRows>| {
                    let shares_keys = table.shares_keys && new.table.shares_keys;
                    new.dataset == *dataset && (shares_keys || new.identity == *identity)
                };
                let rivals = || Vec::from_iter(draft.new.iter().filter(is_a_rival).cloned());
                let with_keys_of = is_by_key.then(rivals);
                if with_keys_of.as_ref().is_none_or(|rivals| !rivals.is_empty()) {
                    draft.old.push(OldRows {
                        table: table.clone(),
                        dataset: dataset.clone(),
                        slots: *slots,
                        with_keys_of,
                    });
                }
            }
        }
        draft
    }
}
