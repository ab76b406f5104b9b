//! A program's account writes, live over WebSocket.
//!
//! Nodes do not report an account that was closed or given to another program.

use std::sync::Arc;

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    monitor::SourceMonitor,
};
use carbon_rpc::{KeyedAccount, Notice, Outbox, ProgramAccounts, Subscription};
pub use carbon_rpc::{Rpc, Websocket};
use solana_pubkey::Pubkey;
use solana_rpc_client_types::config::RpcProgramAccountsConfig;
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

/// Which accounts to follow.
#[derive(Debug, Clone)]
pub struct Filters {
    /// The program that owns them.
    pub pubkey: Pubkey,
    /// Filters and commitment. The encoding is always base64.
    pub program_subscribe_config: Option<RpcProgramAccountsConfig>,
}

impl Filters {
    /// Filters of these fields.
    pub const fn new(
        pubkey: Pubkey,
        program_subscribe_config: Option<RpcProgramAccountsConfig>,
    ) -> Self {
        Self { pubkey, program_subscribe_config }
    }
}

/// Carbon's program subscription. It reconnects for as long as it runs, and warns of each gap.
#[derive(Clone)]
pub struct RpcProgramSubscribe {
    /// The node's WebSocket URL.
    pub rpc_ws_url: String,
    /// Which accounts.
    pub filters: Filters,
}

impl RpcProgramSubscribe {
    /// A subscription of these fields.
    pub const fn new(rpc_ws_url: String, filters: Filters) -> Self {
        Self { rpc_ws_url, filters }
    }
}

/// A program subscription that can also report disconnections and close its gaps.
#[derive(Clone)]
pub struct LiveAccounts {
    websocket: Websocket,
    filters: Filters,
    snapshots: Option<Rpc>,
    on_subscribed: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl LiveAccounts {
    /// The writes that `filters` select.
    pub fn new(websocket: Websocket, filters: Filters) -> Self {
        Self { websocket, filters, snapshots: None, on_subscribed: None }
    }

    /// Sends every account's state too, each time that it has subscribed, so that no last write is
    /// missed. A write may then follow a newer snapshot: keep the state of the highest slot.
    #[must_use]
    pub fn with_snapshots(self, rpc: Rpc) -> Self {
        Self { snapshots: Some(rpc), ..self }
    }

    /// Calls `hook` each time that it has subscribed, for a program that takes its own snapshots.
    #[must_use]
    pub fn on_subscribed(self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self { on_subscribed: Some(Arc::new(hook)), ..self }
    }

    async fn run(&self, outbox: Outbox) -> CarbonResult<()> {
        let outbox = outbox.measured(
            "program_subscribe_accounts_processed_total",
            "program_subscribe_account_process_time_nanoseconds",
        );
        let (program, config) = (
            &self.filters.pubkey,
            self.filters.program_subscribe_config.clone().unwrap_or_default(),
        );
        let params = ProgramAccounts::params(program, &config);
        let mut subscription =
            Subscription::new(self.websocket.clone(), "programSubscribe", params)?.with_heartbeat();
        loop {
            let notice = subscription.next().await?;
            if let (Notice::Subscribed(_), Some(hook)) = (&notice, &self.on_subscribed) {
                hook();
            }
            match (notice, &self.snapshots) {
                (Notice::Value { slot, json, .. }, _) => {
                    let account: KeyedAccount =
                        serde_json::from_str(json.get()).map_err(|error| {
                            Error::FailedToConsumeDatasource(format!(
                                "a malformed account at slot {slot}: {error}"
                            ))
                        })?;
                    outbox.send(account.into_update(slot)).await?;
                }
                (Notice::Subscribed(None), Some(rpc)) => {
                    ProgramAccounts::fetch(rpc, program, &config).await?.send(&outbox).await?;
                }
                (Notice::Resumed(outage), Some(rpc)) => {
                    let mut config = config.clone();
                    config.account_config.min_context_slot = Some(*outage.end());
                    ProgramAccounts::fetch(rpc, program, &config).await?.send(&outbox).await?;
                }
                (Notice::Resumed(outage), None) if self.on_subscribed.is_none() => {
                    SourceMonitor::current()
                        .missed(outage, "`LiveAccounts::with_snapshots` would make up for them");
                }
                _ => {}
            }
        }
    }
}

impl From<RpcProgramSubscribe> for LiveAccounts {
    fn from(subscribe: RpcProgramSubscribe) -> Self {
        Self::new(Websocket::new(subscribe.rpc_ws_url), subscribe.filters)
    }
}

#[async_trait]
impl Datasource for LiveAccounts {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        token.run_until_cancelled(self.run(Outbox::new(id, sender))).await.unwrap_or(Ok(()))
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::AccountUpdate, UpdateType::AccountDeletion]
    }
}

#[async_trait]
impl Datasource for RpcProgramSubscribe {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        LiveAccounts::from(self.clone()).consume(id, sender, token).await
    }

    fn update_types(&self) -> Vec<UpdateType> {
        LiveAccounts::from(self.clone()).update_types()
    }
}
