//! A program's current accounts, in pages from Helius's `getProgramAccountsV2`.

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    metrics::MetricsRegistry,
};
pub use carbon_rpc::{Endpoints, Rpc};
use carbon_rpc::{KeyedAccount, Outbox, ProgramAccounts, timed};
use serde::Deserialize;
use solana_pubkey::Pubkey;
use solana_rpc_client_types::{config::RpcProgramAccountsConfig, response::Response};
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

const DEFAULT_PAGE: u32 = 1_000;
const MAX_PAGE: u32 = 10_000;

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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    accounts: Vec<KeyedAccount>,
    pagination_key: Option<String>,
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
        let mut params =
            ProgramAccounts::params(&self.program_id, &self.config.program_accounts_config);
        params[1]["limit"] = self.config.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE).into();
        params[1]["changedSinceSlot"] = self.config.changed_since_slot.into();
        if let Some(options) = params[1].as_object_mut() {
            options.retain(|_, value| !value.is_null());
        }
        loop {
            let fetch = self.rpc.call::<Response<Page>>("getProgramAccountsV2", params.clone());
            let Response { context, value: page } =
                timed("helius_gpa_v2_fetch_duration_milliseconds", fetch).await?;
            counter("pages_fetched").inc();
            counter("accounts_processed").inc_by(page.accounts.len() as u64);
            for account in page.accounts {
                outbox.send(account.into_update(context.slot)).await?;
            }
            // A short or empty page is not the end.
            match page.pagination_key {
                None => return Ok(()),
                Some(key) if params[1]["paginationKey"] == key => {
                    return Err(Error::FailedToConsumeDatasource(
                        "getProgramAccountsV2 gave the same page twice".into(),
                    ));
                }
                Some(key) => params[1]["paginationKey"] = key.into(),
            }
        }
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
