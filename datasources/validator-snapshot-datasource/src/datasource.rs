//! The source, as Carbon 2.0.0 has it.

use std::path::PathBuf;

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    metrics::MetricsRegistry,
};
use carbon_source::timed;
use solana_pubkey::Pubkey;
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

use crate::{AccountFilter, Snapshot};

/// Where a snapshot is.
#[derive(Clone)]
pub enum SnapshotSource {
    /// A ledger's folder, whose newest full and incremental archives are read, or one full archive.
    LocalPath(PathBuf),
    /// A node, whose newest full archive is read.
    Remote {
        /// The node's URL.
        url: String,
    },
}

/// Sends the wanted accounts of a snapshot, all at its slot, and then ends.
#[derive(Debug, Clone)]
pub struct SnapshotDatasource {
    /// Where it is.
    pub source: SnapshotSource,
    /// The programs whose accounts are wanted.
    pub owners: Vec<Pubkey>,
    /// Further accounts that are wanted.
    pub accounts: Vec<Pubkey>,
}

impl SnapshotDatasource {
    /// With both lists empty, no account is wanted.
    pub fn new(source: SnapshotSource, owners: Vec<Pubkey>, accounts: Vec<Pubkey>) -> Self {
        Self { source, owners, accounts }
    }

    async fn send_all(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
    ) -> CarbonResult<()> {
        let snapshot = match &self.source {
            SnapshotSource::LocalPath(path) => Snapshot::new([path])?,
            SnapshotSource::Remote { url } => Snapshot::of_node(url)?,
        };
        let filter =
            AccountFilter::owners(self.owners.clone()).with_addresses(self.accounts.clone());
        let load = async { snapshot.open().await?.read(filter).await };
        let mut accounts = timed("validator_snapshot_load_duration_milliseconds", load).await?;
        let sent = MetricsRegistry::global()
            .counter("validator_snapshot_accounts_processed_total", "Accounts handed over");
        let scan = async {
            while let Some(account) = accounts.next().await? {
                let update = Update::Account(account);
                sender.send((update, id.clone())).await.map_err(Error::receiver_closed)?;
                sent.inc();
            }
            Ok(())
        };
        timed("validator_snapshot_scan_duration_milliseconds", scan).await
    }
}

#[async_trait]
impl Datasource for SnapshotDatasource {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        cancellation_token: CancellationToken,
    ) -> CarbonResult<()> {
        cancellation_token.run_until_cancelled(self.send_all(id, sender)).await.unwrap_or(Ok(()))
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::AccountUpdate]
    }
}

/// It leaves out the URL, which may hold a key.
impl std::fmt::Debug for SnapshotSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::LocalPath(path) => f.debug_tuple("LocalPath").field(path).finish(),
            Self::Remote { .. } => f.debug_struct("Remote").finish_non_exhaustive(),
        }
    }
}
