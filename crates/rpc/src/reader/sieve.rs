//! Telling from a transaction's outline that nobody wants it.

use std::collections::BTreeSet;

use carbon_core::interest::Interest;
use solana_pubkey::Pubkey;

use super::{
    error::Fault,
    message::Outlined,
    meta::{LoadedJson, MetaOutline},
    text::FromText,
};

pub(super) struct Sieve<'a> {
    pub(super) interest: &'a Interest,
    /// In base58: comparing text is cheaper than decoding it.
    programs: BTreeSet<String>,
}

impl<'a> Sieve<'a> {
    pub(super) fn new(interest: &'a Interest) -> Self {
        let programs = interest.listed_programs().into_iter().flatten();
        Self { interest, programs: programs.map(ToString::to_string).collect() }
    }

    /// Whether the transaction may be wanted for a program or an address that it names.
    pub(super) fn passes<'json>(
        &self,
        transaction: &Outlined,
        loaded: &LoadedJson,
        meta: Option<&MetaOutline<'json>>,
    ) -> Result<bool, Fault<'json>> {
        let interest = self.interest;
        let names_a_program = interest.listed_programs().is_none()
            || transaction.static_keys().iter().any(|key| interest.lists_program(key))
            || loaded.keys().any(|key| self.programs.contains(key));
        // Keys that the node did not resolve may be anyone's, so they are no reason to skip.
        if names_a_program || loaded.keys().count() < transaction.looked_up() {
            return Ok(true);
        }
        if !interest.has_addresses() {
            return Ok(false);
        }
        let is_wanted =
            |text: &str| Pubkey::from_text(text).is_some_and(|key| interest.wants_address(&key));
        if transaction.static_keys().iter().any(|key| interest.wants_address(key))
            || loaded.keys().any(is_wanted)
        {
            return Ok(true);
        }
        meta.map_or(Ok(false), |meta| meta.any_owner_or_mint(is_wanted))
    }
}
