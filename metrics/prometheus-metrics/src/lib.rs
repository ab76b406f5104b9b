//! The process's metrics in Prometheus's text format, and a server for them.
//!
//! The server also answers `/health`, while the process lives, and `/ready`, with 503 and the
//! reasons while [`carbon_core::monitor::problems`] has any. `docs/metrics.md` lists the series.

#[cfg(feature = "http-server")]
mod server;
mod text;

#[cfg(feature = "http-server")]
use std::sync::{Arc, Mutex, PoisonError};

use carbon_core::{
    error::CarbonResult,
    metrics::{MetricsExporter, MetricsRegistry, MetricsSnapshot},
    monitor,
};

#[cfg(feature = "http-server")]
pub use self::server::{
    PrometheusServerConfig, run_default_metrics_server, run_metrics_server,
    run_metrics_server_with_config,
};

/// The exporter. Metrics are read when they are asked for, so it keeps none.
#[derive(Debug, Default)]
pub struct PrometheusMetrics {
    #[cfg(feature = "http-server")]
    config: Option<PrometheusServerConfig>,
    /// One for each pipeline that is running with this exporter.
    #[cfg(feature = "http-server")]
    servers: Mutex<Vec<Arc<server::Shared>>>,
}

impl PrometheusMetrics {
    /// An exporter that starts no server.
    pub fn new() -> Self {
        Self::default()
    }

    /// Every metric of the process, labelled series included.
    pub fn prometheus_text() -> String {
        text::format(&MetricsRegistry::global().snapshot(), &monitor::series())
    }

    /// The metrics of `snapshot` alone.
    pub fn format_snapshot(snapshot: &MetricsSnapshot) -> String {
        text::format(snapshot, &[])
    }
}

#[cfg(feature = "http-server")]
impl PrometheusMetrics {
    /// An exporter that serves while its pipelines run. Exporters of one address share a server. An
    /// address that cannot be bound fails the run.
    pub fn with_server(config: PrometheusServerConfig) -> Self {
        Self { config: Some(config), ..Self::default() }
    }

    /// Starts a server that outlives any pipeline.
    pub fn start_server(config: PrometheusServerConfig) -> tokio::task::JoinHandle<server::Served> {
        tokio::spawn(run_metrics_server_with_config(config))
    }
}

impl MetricsExporter for PrometheusMetrics {
    #[cfg(feature = "http-server")]
    fn initialize(self: Arc<Self>) -> CarbonResult<()> {
        let server = self.config.clone().map(server::Shared::at).transpose()?;
        self.servers.lock().unwrap_or_else(PoisonError::into_inner).extend(server);
        Ok(())
    }

    fn export(&self, _: &MetricsSnapshot) -> CarbonResult<()> {
        Ok(())
    }

    #[cfg(feature = "http-server")]
    fn shutdown(&self) -> CarbonResult<()> {
        self.servers.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Ok(())
    }
}
