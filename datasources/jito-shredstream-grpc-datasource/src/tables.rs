//! The addresses behind lookup tables, which shreds do not carry.

use std::collections::HashMap;

use carbon_rpc::{Rpc, RpcError};
use solana_commitment_config::CommitmentConfig;
use solana_message::{VersionedMessage, v0::LoadedAddresses};
use solana_pubkey::Pubkey;

const HEADER_BYTES: usize = 56;
/// At most 8 KiB each.
const MAX_TABLES: usize = 20_000;

/// Tables only grow, so one is fetched again only for an index past its end.
pub(crate) struct Tables<'a> {
    rpc: &'a Rpc,
    known: HashMap<Pubkey, Vec<Pubkey>>,
}

impl<'a> Tables<'a> {
    pub(crate) fn new(rpc: &'a Rpc) -> Self {
        Self { rpc, known: HashMap::new() }
    }

    /// All that `message` looks up, or nothing if any is missing, so that no role shifts.
    pub(crate) async fn resolve(
        &mut self,
        message: &VersionedMessage,
    ) -> Result<LoadedAddresses, RpcError> {
        let mut loaded = LoadedAddresses::default();
        for lookup in message.address_table_lookups().unwrap_or_default() {
            let highest = lookup.writable_indexes.iter().chain(&lookup.readonly_indexes).max();
            let table = self
                .table(lookup.account_key, highest.map_or(0, |&it| usize::from(it) + 1))
                .await?;
            let Some(table) = table else { return Ok(LoadedAddresses::default()) };
            loaded
                .writable
                .extend(lookup.writable_indexes.iter().map(|&at| table[usize::from(at)]));
            loaded
                .readonly
                .extend(lookup.readonly_indexes.iter().map(|&at| table[usize::from(at)]));
        }
        Ok(loaded)
    }

    /// The table, if it has at least `length` addresses.
    async fn table(
        &mut self,
        address: Pubkey,
        length: usize,
    ) -> Result<Option<&[Pubkey]>, RpcError> {
        if self.known.get(&address).is_none_or(|table| table.len() < length) {
            let data = self
                .rpc
                .account(&address, CommitmentConfig::processed())
                .await?
                .unwrap_or_default()
                .data;
            let addresses = data.get(HEADER_BYTES..).unwrap_or_default().as_chunks::<32>().0;
            if self.known.len() >= MAX_TABLES {
                self.known.clear();
            }
            self.known.insert(address, addresses.iter().take(256).map(|&it| it.into()).collect());
        }
        Ok(self.known.get(&address).map(Vec::as_slice).filter(|table| table.len() >= length))
    }
}
