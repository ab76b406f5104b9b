//! A program's current accounts, in pages from Helius's `getProgramAccountsV2`.

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::CarbonResult,
    metrics::MetricsRegistry,
};
use carbon_rpc::{AccountPages, Outbox, timed};
pub use carbon_rpc::{Endpoints, Rpc};
use solana_pubkey::Pubkey;
use solana_rpc_client_types::config::RpcProgramAccountsConfig;
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

/// Which accounts to take.
#[derive(Debug, Clone, Default)]
pub struct HeliusGpaV2Config {
    /// Filters and commitment. The encoding is always base64.
    pub program_accounts_config: RpcProgramAccountsConfig,
    /// Only those written since this slot.
    pub changed_since_slot: Option<u64>,
    /// Accounts a page: 1,000 if none, and at most 10,000.
    pub limit: Option<u32>,
}

impl HeliusGpaV2Config {
    /// A config of these fields.
    pub fn new(
        program_accounts_config: Option<RpcProgramAccountsConfig>,
        changed_since_slot: Option<u64>,
        limit: Option<u32>,
    ) -> Self {
        Self {
            program_accounts_config: program_accounts_config.unwrap_or_default(),
            changed_since_slot,
            limit,
        }
    }
}

/// Sends each account as of its page's slot, and ends.
#[derive(Clone)]
pub struct HeliusGpaV2Datasource {
    /// The HTTP URL, with its key.
    pub helius_rpc_url: String,
    /// The program that owns the accounts.
    pub program_id: Pubkey,
    /// Which of them.
    pub config: HeliusGpaV2Config,
}

/// A [`HeliusGpaV2Datasource`] with a transport of your own.
#[derive(Debug, Clone)]
pub struct PagedSnapshot {
    rpc: Rpc,
    program_id: Pubkey,
    config: HeliusGpaV2Config,
}

impl HeliusGpaV2Datasource {
    /// All of the program's accounts.
    pub fn new(helius_rpc_url: String, program_id: Pubkey) -> Self {
        Self::new_with_config(helius_rpc_url, program_id, HeliusGpaV2Config::default())
    }

    /// Those that `config` selects.
    pub const fn new_with_config(
        helius_rpc_url: String,
        program_id: Pubkey,
        config: HeliusGpaV2Config,
    ) -> Self {
        Self { helius_rpc_url, program_id, config }
    }

    /// The same source through `rpc`, with its fallbacks and limits, in place of the URL.
    pub fn through(self, rpc: Rpc) -> PagedSnapshot {
        PagedSnapshot { rpc, program_id: self.program_id, config: self.config }
    }
}

impl PagedSnapshot {
    async fn run(&self, outbox: Outbox) -> CarbonResult<()> {
        let counter = |name| {
            MetricsRegistry::global()
                .counter(&format!("helius_gpa_v2_{name}_total"), "Read from Helius")
        };
        let selection = &self.config.program_accounts_config;
        let mut pages = AccountPages::new(self.rpc.clone(), &self.program_id, selection);
        if let Some(limit) = self.config.limit {
            pages = pages.page_size(limit);
        }
        if let Some(slot) = self.config.changed_since_slot {
            pages = pages.changed_since(slot);
        }
        while let Some(page) =
            timed("helius_gpa_v2_fetch_duration_milliseconds", pages.next()).await?
        {
            counter("pages_fetched").inc();
            counter("accounts_processed").inc_by(page.accounts.len() as u64);
            for account in page.accounts {
                outbox.send(account).await?;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Datasource for PagedSnapshot {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        token.run_until_cancelled(self.run(Outbox::new(id, sender))).await.unwrap_or(Ok(()))
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::AccountUpdate]
    }
}

#[async_trait]
impl Datasource for HeliusGpaV2Datasource {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        self.clone()
            .through(Rpc::new(self.helius_rpc_url.as_str())?)
            .consume(id, sender, token)
            .await
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::AccountUpdate]
    }
}
