//! What every pipeline of one run shares.

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use carbon_core::{
    error::CarbonResult,
    interest::Interest,
    pipeline::{Pipeline, PipelineBuilder},
    store::Store,
};
use carbon_idl::Decoder;
use carbon_prometheus_metrics::{PrometheusMetrics, PrometheusServerConfig};
use carbon_rpc::Rpc;
use carbon_store::{AccountWriter, Index, RecordWriter, SqlStore};
use tokio_util::sync::CancellationToken;

use crate::{config::DEFAULT_DB, crawl::Crawl, plain, selection::Selection, settings::Settings};

pub(crate) struct Job {
    pub(crate) selection: Selection,
    pub(crate) decoder: Decoder,
    pub(crate) db: PathBuf,
    pub(crate) stopped: CancellationToken,
    indexes: Vec<Index>,
    metrics: Option<SocketAddr>,
}

impl Job {
    /// Loads the IDLs.
    pub(crate) async fn new(settings: &Settings, rpc: Option<&Rpc>) -> anyhow::Result<Self> {
        let Settings { selection, connection, db, index, metrics, .. } = settings;
        Ok(Self {
            decoder: selection.decoder(connection.node(rpc)?.as_ref()).await?,
            selection: selection.clone(),
            db: db.clone().unwrap_or_else(|| DEFAULT_DB.into()),
            stopped: CancellationToken::new(),
            indexes: index.clone(),
            metrics: *metrics,
        })
    }

    /// What decides the rows. A backfill and its workers must agree on it.
    pub(crate) fn fingerprint(&self) -> String {
        let failed =
            if self.selection.include_failed == Some(true) { " and --include-failed" } else { "" };
        format!("IDLs {}{failed}", self.decoder.digest())
    }

    /// A pipeline with no source yet, which stores the records that `interest` wants.
    pub(crate) fn builder(&self, store: &SqlStore, interest: Interest) -> PipelineBuilder {
        let mut filters = self.selection.filters();
        filters.push(Box::new(interest));
        let rows = RecordWriter::new(&self.decoder, store.writer());
        let builder = Pipeline::builder().datasource_cancellation_token(self.stopped.clone());
        let builder = self.exporter().into_iter().fold(builder, |builder, it| builder.metrics(it));
        builder.records_with_filters(self.decoder.clone(), rows, filters).store(store.clone())
    }

    pub(crate) fn exporter(&self) -> Option<Arc<PrometheusMetrics>> {
        let server = PrometheusServerConfig::new().listen_addr(self.metrics?).enable_cors(false);
        Some(Arc::new(PrometheusMetrics::with_server(server)))
    }

    pub(crate) async fn build_indexes(&self, store: &SqlStore) -> anyhow::Result<()> {
        for index in &self.indexes {
            self.unless_stopped(store.build_index(index)).await?;
        }
        Ok(())
    }

    /// A misspelt index should not wait for the end of a backfill to be noticed.
    pub(crate) async fn check_indexes(&self, crawl: &Crawl) -> anyhow::Result<()> {
        if self.indexes.is_empty() {
            return Ok(());
        }
        let mut store = SqlStore::new(&self.db);
        RecordWriter::new(&self.decoder, store.writer());
        if crawl.accounts == Some(true) {
            AccountWriter::new(self.decoder.clone(), store.writer());
        }
        self.unless_stopped(store.open(None)).await?;
        for index in &self.indexes {
            self.unless_stopped(store.check_index(index)).await?;
        }
        Ok(())
    }

    /// Does `work`, but drops it or leaves it out once a signal has come.
    pub(crate) async fn unless_stopped(
        &self,
        work: impl Future<Output = CarbonResult<impl Sized>>,
    ) -> anyhow::Result<()> {
        self.stopped.run_until_cancelled(work).await.transpose().map(drop).map_err(plain)
    }
}
