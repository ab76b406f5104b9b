//! Making sure that a source and a sink are of one chain.

use carbon_core::block::BlockId;
use carbon_rpc::Rpc;
use carbon_table::{Coverage, coverage::Proof};
use solana_hash::Hash;

use crate::error::IndexError;

/// The genesis hash to record, if the node gives one and it is known to be that of `held`.
pub(crate) async fn genesis(rpc: &Rpc, held: &Coverage) -> Result<Option<Hash>, IndexError> {
    let served = rpc.genesis_hash().await?;
    if let Some(served) = served.filter(|_| held.genesis().is_some()) {
        held.clone().set_genesis(served)?;
        return Ok(Some(served));
    }
    // Rows from a stream or of format 1 came with no genesis hash, and a gateway may give none. Then
    // one of the stored blocks decides.
    let Some(block) = newest_proven_block(held) else { return Ok(served) };
    match rpc.finalized_hash(block.slot).await? {
        Some(hash) if hash == block.hash => Ok(served),
        Some(hash) => Err(IndexError::OtherChain(format!(
            "the database holds block {} with the hash {}, and the source has {hash} there; \
             it serves another chain, so use another database",
            block.slot, block.hash
        ))),
        None => Ok(None),
    }
}

fn newest_proven_block(held: &Coverage) -> Option<BlockId> {
    let spans = held.datasets().flat_map(|dataset| held.spans(dataset));
    let proven = spans.filter(|span| span.proof == Proof::Proven && span.is_final);
    proven.filter_map(|span| span.ends.last()).max_by_key(|block| block.slot)
}
