//! A program's current accounts, from one `getProgramAccounts` reply of any size.

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::CarbonResult,
    metrics::MetricsRegistry,
};
pub use carbon_rpc::{Endpoints, Rpc};
use carbon_rpc::{Outbox, ProgramAccounts, timed};
use solana_pubkey::Pubkey;
use solana_rpc_client_types::config::RpcProgramAccountsConfig;
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

/// Sends each account, as of the reply's slot, and ends.
#[derive(Clone)]
pub struct GpaDatasource {
    /// The node's HTTP URL.
    pub rpc_url: String,
    /// The program that owns the accounts.
    pub program_id: Pubkey,
    /// Filters and commitment. The encoding is always base64.
    pub config: RpcProgramAccountsConfig,
}

impl GpaDatasource {
    /// All of the program's accounts.
    pub fn new(rpc_url: String, program_id: Pubkey) -> Self {
        Self::new_with_config(rpc_url, program_id, RpcProgramAccountsConfig::default())
    }

    /// Those that `config` selects.
    pub const fn new_with_config(
        rpc_url: String,
        program_id: Pubkey,
        config: RpcProgramAccountsConfig,
    ) -> Self {
        Self { rpc_url, program_id, config }
    }

    /// The same source through `rpc`, with its fallbacks and headers, in place of the URL.
    pub fn through(self, rpc: Rpc) -> Snapshot {
        Snapshot { rpc, program_id: self.program_id, config: self.config }
    }
}

/// A [`GpaDatasource`] with a transport of your own.
#[derive(Debug, Clone)]
pub struct Snapshot {
    rpc: Rpc,
    program_id: Pubkey,
    config: RpcProgramAccountsConfig,
}

#[async_trait]
impl Datasource for Snapshot {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        let load = async {
            let fetch = ProgramAccounts::fetch(&self.rpc, &self.program_id, &self.config);
            let accounts = timed("rpc_gpa_fetch_duration_milliseconds", fetch).await?;
            let count = accounts.send(&Outbox::new(id, sender)).await?;
            MetricsRegistry::global()
                .counter("rpc_gpa_accounts_processed_total", "Accounts handed over")
                .inc_by(count);
            Ok(())
        };
        token.run_until_cancelled(load).await.unwrap_or(Ok(()))
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::AccountUpdate]
    }
}

#[async_trait]
impl Datasource for GpaDatasource {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        self.clone().through(Rpc::new(self.rpc_url.as_str())?).consume(id, sender, token).await
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::AccountUpdate]
    }
}
