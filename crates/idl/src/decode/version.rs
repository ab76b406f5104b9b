//! Choosing a layout within one version of a program, and fitting data and accounts to it.

use std::{collections::BTreeSet, sync::Arc};

use solana_pubkey::Pubkey;

use super::{
    Decoded, Fit, KnownLayout, Reason, Undecoded,
    accounts::{self, Landmark},
    reader::Reader,
};
use crate::{
    Value,
    model::{Kind, Layout, Program, TypeDef},
};

#[derive(Debug, Clone)]
pub(super) struct Version {
    pub(super) first_slot: u64,
    pub(super) layouts: Vec<Arc<KnownLayout>>,
    pub(super) types: Arc<[TypeDef]>,
    /// Those of its events, once each.
    pub(super) envelopes: BTreeSet<Vec<u8>>,
    /// Every discriminator with its layout's position, sorted.
    prefixes: Vec<(Kind, Vec<u8>, usize)>,
    /// The lengths of those, longest first.
    prefix_lengths: Vec<usize>,
}

impl Version {
    pub(super) fn new(address: Pubkey, program: Program, first_slot: u64, first_id: usize) -> Self {
        let mut prefixes = Vec::new();
        for (position, layout) in program.layouts.iter().enumerate() {
            prefixes
                .extend(layout.discriminators.iter().map(|d| (layout.kind, d.clone(), position)));
        }
        prefixes.sort();
        let mut prefix_lengths: Vec<_> = prefixes.iter().map(|prefix| prefix.1.len()).collect();
        prefix_lengths.sort_by(|a, b| b.cmp(a));
        prefix_lengths.dedup();
        let envelopes = program.layouts.iter().filter_map(|it| it.envelope.clone()).collect();
        let known = |(id, layout)| {
            Arc::new(KnownLayout {
                id,
                program: address,
                program_name: program.name.clone(),
                version: first_id,
                landmarks: Landmark::all(&layout, address),
                layout,
            })
        };
        let layouts = (first_id..).zip(program.layouts).map(known).collect();
        Self {
            first_slot,
            layouts,
            types: program.types.into(),
            envelopes,
            prefixes,
            prefix_lengths,
        }
    }

    /// Reads `data` with the layout that has its longest prefix.
    pub(super) fn decode(
        &self,
        kind: Kind,
        data: &[u8],
        accounts: &[Pubkey],
    ) -> Result<Decoded, Undecoded> {
        if data.is_empty()
            && let Some(implied) = self.layouts.iter().find(|l| l.kind == kind && l.accepts_empty)
        {
            return self.read(implied, data, accounts);
        }
        for &length in &self.prefix_lengths {
            let Some((prefix, body)) = data.split_at_checked(length) else { continue };
            let start =
                self.prefixes.partition_point(|(k, p, _)| (*k, p.as_slice()) < (kind, prefix));
            let candidates = (self.prefixes[start..].iter())
                .take_while(|(k, p, _)| *k == kind && p == prefix)
                .map(|&(_, _, position)| &self.layouts[position])
                .filter(|layout| has_markers(layout, data));
            let read = |layout| self.read(layout, body, accounts);

            if let Some(sized) = only(candidates.clone().filter(|l| l.size == Some(data.len()))) {
                return read(sized);
            }
            // Instructions may share a discriminator and differ in their accounts.
            let named = candidates.clone().filter(|l| length > 0 || !l.markers.is_empty());
            let misfit = |reading: &Result<Decoded, _>| match reading {
                Ok(decoded) => (0, Some(decoded.fit()), decoded.remaining_accounts.len()),
                Err(_) => (1, None, 0),
            };
            if let Some(best) = named.map(read).min_by_key(misfit) {
                return best;
            }
            // Nothing in the bytes names a layout, so only a sole exact fit counts.
            let exact =
                candidates.clone().filter_map(|l| read(l).ok()).filter(|d| d.fit() == Fit::Exact);
            if let Some(decoded) = only(exact) {
                return Ok(decoded);
            }
            match only(candidates) {
                Some(sole) if kind == Kind::Instruction => return read(sole),
                _ => {}
            }
        }
        Err(Undecoded::UNKNOWN)
    }

    fn read(
        &self,
        layout: &Arc<KnownLayout>,
        body: &[u8],
        keys: &[Pubkey],
    ) -> Result<Decoded, Undecoded> {
        let mut reader = Reader::new(&self.types, body);
        let mut fields = Vec::with_capacity(layout.fields.len());
        for field in &layout.fields {
            let at_end = reader.remaining() == 0;
            match reader.value(&field.ty) {
                Ok(value) => fields.push(value),
                Err(Reason::ShortData) if at_end => break,
                Err(reason) => return Err(Undecoded::of(layout, reason)),
            }
        }
        let missing_fields = layout.fields.len() - fields.len();
        fields.resize(layout.fields.len(), Value::Null);

        let placed = accounts::place(layout, keys);
        Ok(Decoded {
            layout: Arc::clone(layout),
            fields,
            accounts: placed.accounts,
            remaining_accounts: placed.remaining,
            trailing: reader.remaining(),
            missing_fields,
            missing_accounts: placed.missing,
        })
    }
}

fn has_markers(layout: &Layout, data: &[u8]) -> bool {
    let stands = |(offset, bytes): &(usize, Vec<u8>)| {
        data.get(*offset..).is_some_and(|at| at.starts_with(bytes))
    };
    layout.markers.iter().all(stands)
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
