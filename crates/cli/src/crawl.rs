//! The settings that say how `index` reads from a node, and the cursor that it goes on from.

use std::ops::RangeInclusive;

use anyhow::ensure;
use carbon_core::{datasource::DatasourceId, pipeline::PipelineBuilder};
use carbon_idl::Decoder;
use carbon_rpc::{AddressHistory, Position, Rpc, RpcBlocks};
use carbon_store::CursorStatus;
use solana_commitment_config::CommitmentConfig;

use crate::selection::Selection;

const DEFAULT_CONCURRENCY: u16 = 8;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "RPC")]
pub(crate) struct Crawl {
    /// Fetch only the programs' own transactions, which is far cheaper for a quiet program
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(crate) by_address: Option<bool>,
    /// Take the node's list of blocks on trust, for a local node whose blocks do not link
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(crate) trust_node: Option<bool>,
    /// How settled a block must be to be read [default: finalized]
    #[arg(long, value_name = "LEVEL")]
    pub(crate) commitment: Option<Commitment>,
    /// How many blocks or transactions are in flight [default: 8]
    #[arg(long, value_name = "N")]
    pub(crate) concurrency: Option<std::num::NonZeroU16>,
    /// The checkpoint to go on from [default: the one that holds --from-slot, or a new one]
    #[arg(long, value_name = "NAME")]
    pub(crate) cursor: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Commitment {
    Confirmed,
    Finalized,
}

impl Crawl {
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            by_address: self.by_address.or(other.by_address),
            trust_node: self.trust_node.or(other.trust_node),
            commitment: self.commitment.or(other.commitment),
            concurrency: self.concurrency.or(other.concurrency),
            cursor: self.cursor.or(other.cursor),
        }
    }

    /// Adds the source and names the cursor, given the `held` ones. Returns the cursor's name too.
    pub(crate) fn attach(
        &self,
        builder: PipelineBuilder,
        rpc: Rpc,
        (selection, decoder): (&Selection, &Decoder),
        held: &[CursorStatus],
    ) -> anyhow::Result<(PipelineBuilder, String, Position)> {
        let is_confirmed = self.commitment == Some(Commitment::Confirmed);
        let (by_address, trusts) = (self.by_address == Some(true), self.trust_node == Some(true));
        ensure!(
            !is_confirmed || !(by_address || trusts),
            "--by-address and --trust-node cannot see forks, so they read only finalized blocks"
        );
        // A range that rests on a node's word never passes for one that hashes prove.
        let kind = if by_address {
            "address"
        } else if trusts {
            "trusted"
        } else {
            "blocks"
        };
        let slots = selection.slots()?;
        let resumed = match &self.cursor {
            Some(name) => held.iter().find(|cursor| cursor.name == *name),
            None => furthest(held, kind, selection.from_slot, &slots),
        };
        let from_slot = selection.from_slot.or(resumed.map(|cursor| cursor.first_slot));
        let name = self.cursor.clone().or(resumed.map(|cursor| cursor.name.clone()));
        let name = name.unwrap_or_else(|| match from_slot {
            Some(slot) => format!("{kind}-{slot}"),
            None => kind.to_owned(),
        });

        let concurrency = self.concurrency.map_or(DEFAULT_CONCURRENCY, Into::into).into();
        let (builder, id) = (builder.cursor(&name), DatasourceId::new_named("source"));
        if by_address {
            let source = AddressHistory::new(rpc, decoder.programs().copied())
                .from_slot(from_slot.unwrap_or(0))
                .to_slot(*slots.end())
                .concurrency(concurrency);
            let position = source.position();
            return Ok((builder.datasource_with_id(source, id), name, position));
        }
        let source = RpcBlocks::new(rpc).to_slot(*slots.end()).concurrency(concurrency);
        let mut source = from_slot.into_iter().fold(source.without_rewards(), RpcBlocks::from_slot);
        if is_confirmed {
            source = source.commitment(CommitmentConfig::confirmed());
        }
        if trusts {
            source = source.trust_node();
        }
        let position = source.position();
        Ok((builder.datasource_with_id(source, id), name, position))
    }
}

/// The cursor of this `kind` that has come furthest, of those that leave no hole in `slots`.
fn furthest<'a>(
    held: &'a [CursorStatus],
    kind: &str,
    from_slot: Option<u64>,
    slots: &RangeInclusive<u64>,
) -> Option<&'a CursorStatus> {
    let fits = |cursor: &&CursorStatus| match from_slot {
        Some(slot) => (cursor.first_slot..=cursor.last_slot.saturating_add(1)).contains(&slot),
        None => cursor.first_slot <= *slots.end(),
    };
    let is_own = |cursor: &&CursorStatus| match cursor.name.split('-').next() {
        Some(named @ ("blocks" | "trusted" | "address")) => named == kind,
        _ => cursor.proven == (kind == "blocks"),
    };
    let own = held.iter().filter(is_own);
    own.filter(fits).max_by_key(|cursor| cursor.last_slot)
}
