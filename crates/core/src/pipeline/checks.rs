//! Checking a pipeline before any I/O.

use std::collections::HashSet;

use tokio::sync::Semaphore;

use super::Pipeline;
use crate::{
    block::Chain,
    datasource::UpdateType,
    error::{CarbonResult, Error},
};

impl Pipeline {
    pub(super) fn validate(&self) -> CarbonResult<()> {
        if !(1..=Semaphore::MAX_PERMITS).contains(&self.channel_buffer_size) {
            return Err(Error::Custom(format!(
                "channel_buffer_size is {}, but must be from 1 to {}",
                self.channel_buffer_size,
                Semaphore::MAX_PERMITS
            )));
        }
        let blocks = self.datasources.iter().filter_map(|(_, source)| source.block_source());
        let linked = blocks.filter(|source| source.chain() != Chain::Unlinked).count();
        let has_store = self.additions.store.is_some();
        let has_block_handler = self.additions.block_handler.is_some();
        if has_store && has_block_handler {
            let cause = "a pipeline resumes from a store or from a block handler, not from both";
            return Err(Error::Custom(cause.into()));
        }
        if (has_store || has_block_handler) && linked > 1 {
            return Err(Error::Custom(format!(
                "a store's cursor follows one chain, but {linked} sources of linked blocks were \
                 added; give each its own pipeline and cursor"
            )));
        }
        Ok(())
    }

    pub(super) fn warn_of_likely_mistakes(&self) {
        let has_feeder = self.additions.feed.is_some();
        if self.datasources.is_empty() && !has_feeder {
            return log::warn!("the pipeline has no datasource, so it will end at once");
        }
        let mut ids = HashSet::new();
        for (id, _) in self.datasources.iter().filter(|(id, _)| !ids.insert(id)) {
            log::warn!("two datasources have the id {id}, so filters cannot tell them apart");
        }
        let fed: Vec<_> =
            self.datasources.iter().flat_map(|(_, source)| source.update_types()).collect();
        let transaction_pipes = self.instruction_pipes.len()
            + self.transaction_pipes.len()
            + self.additions.record_pipes.len();
        for (kind, pipes) in [
            (UpdateType::AccountUpdate, self.account_pipes.len()),
            (UpdateType::AccountDeletion, self.account_deletion_pipes.len()),
            (UpdateType::BlockDetails, self.block_details_pipes.len()),
            (UpdateType::Transaction, transaction_pipes),
        ] {
            if pipes > 0 && !has_feeder && !fed.contains(&kind) {
                log::warn!(
                    "no datasource sends {kind:?} updates, so {pipes} pipe(s) may never run"
                );
            }
        }
    }
}
