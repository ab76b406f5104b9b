//! An address's transactions, a hundred to a request, from Helius's `getTransactionsForAddress`.
//!
//! [`HeliusGtfaDatasource`] is Carbon's. [`HeliusHistory`] resumes from a store, and follows the tip.

mod config;
mod history;
mod pages;

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::CarbonResult,
    interest::{Interest, Wanted},
};
use carbon_rpc::Outbox;
pub use carbon_rpc::{Endpoints, Rpc};
use solana_pubkey::Pubkey;
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

use self::pages::Pages;
pub use self::{
    config::{
        BlockTimeFilter, HeliusGtfaConfig, HeliusGtfaFilters, RangeFilter, SignatureFilter,
        SlotFilter, SortOrder, TransactionStatusFilter,
    },
    history::HeliusHistory,
};

/// Sends the transactions of one query, and ends.
#[derive(Clone)]
pub struct HeliusGtfaDatasource {
    /// The HTTP URL, with its key.
    pub helius_rpc_url: String,
    /// The address.
    pub address: Pubkey,
    /// Which of its transactions.
    pub config: HeliusGtfaConfig,
}

impl HeliusGtfaDatasource {
    /// The whole history, oldest first.
    pub fn new(helius_rpc_url: String, address: Pubkey) -> Self {
        Self::new_with_config(helius_rpc_url, address, HeliusGtfaConfig::default())
    }

    /// What `config` selects.
    pub const fn new_with_config(
        helius_rpc_url: String,
        address: Pubkey,
        config: HeliusGtfaConfig,
    ) -> Self {
        Self { helius_rpc_url, address, config }
    }
}

#[async_trait]
impl Datasource for HeliusGtfaDatasource {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        self.consume_wanted(id, sender, token, self.default_interest()).await
    }

    async fn consume_wanted(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
        wanted: Interest,
    ) -> CarbonResult<()> {
        let (rpc, outbox) = (Rpc::new(self.helius_rpc_url.as_str())?, Outbox::new(id, sender));
        let send_all = async {
            let mut pages = Pages::new(&rpc, &self.address, self.config.clone(), &wanted);
            while let Some(page) = pages.next().await? {
                for update in page {
                    outbox.send(update).await?;
                }
            }
            Ok(())
        };
        token.run_until_cancelled(send_all).await.unwrap_or(Ok(()))
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::Transaction]
    }

    fn default_interest(&self) -> Interest {
        let has_status =
            self.config.filters.as_ref().is_some_and(|filters| filters.status.is_some());
        Interest::all().with_failed(if has_status { Wanted::Yes } else { Wanted::No })
    }
}
