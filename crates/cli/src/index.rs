//! `carbon index`.

use std::{
    io::{self, Write},
    net::SocketAddr,
    path::PathBuf,
    sync::Arc,
    time::Instant,
};

use anyhow::ensure;
use carbon_core::{
    datasource::DatasourceId,
    interest::Interest,
    pipeline::{Pipeline, PipelineBuilder},
    store::Store,
};
use carbon_idl::Decoder;
use carbon_prometheus_metrics::{PrometheusMetrics, PrometheusServerConfig};
use carbon_store::{AccountWriter, Index, RecordWriter, SqlStore};
use tokio_util::sync::CancellationToken;

use crate::{
    backfill,
    config::{Config, DEFAULT_DB},
    connection::Connection,
    crawl::Crawl,
    node_run::NodeRun,
    plain,
    progress::{self, Reading},
    report::{self, count},
    selection::{Selection, or_list},
};

/// Store programs' instructions and events in a database
#[derive(clap::Args)]
#[command(after_help = "Examples:
  carbon index --idl pumpfun.json --source blocks/ --db pump.db
  carbon index --idl pumpfun.json --source $RPC_URL --from-slot 361000000")]
pub(crate) struct Args {
    /// A TOML file of these settings, which flags override [default: carbon.toml, if there is one
    /// and no --idl]
    config: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// A file of getBlock or getTransaction results, a folder of such files, or a node's URL. May
    /// be repeated; further URLs are fallbacks
    #[arg(long, value_name = "PATH|URL")]
    source: Vec<PathBuf>,
    /// The SQLite file or postgres:// URL to write [default: carbon.db]
    #[arg(long, value_name = "PATH|URL")]
    db: Option<PathBuf>,
    /// A secondary index, built after the backfill. May be repeated
    #[arg(long, value_name = "TABLE(COLUMN, ...)")]
    index: Vec<Index>,
    /// Serve /metrics, /health and /ready at this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDR")]
    metrics: Option<SocketAddr>,
    #[command(flatten)]
    crawl: Crawl,
    #[command(flatten)]
    connection: Connection,
}

/// What every pipeline of one run shares.
pub(crate) struct Job {
    pub(crate) selection: Selection,
    pub(crate) decoder: Decoder,
    pub(crate) db: PathBuf,
    pub(crate) stopped: CancellationToken,
    indexes: Vec<Index>,
    metrics: Option<SocketAddr>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let config = Config::find(args.config.as_deref(), &args.selection.idls)?;
    let (selection, source) =
        (args.selection.or(config.selection), or_list(args.source, config.source));
    let (crawl, connection) = (args.crawl.or(config.crawl), args.connection.or(config.connection));
    let rpc = connection.of_sources(&source)?;
    let job = Job {
        decoder: selection.decoder(connection.node(rpc.as_ref())?.as_ref()).await?,
        selection,
        db: args.db.or(config.db).unwrap_or_else(|| DEFAULT_DB.into()),
        stopped: CancellationToken::new(),
        indexes: or_list(args.index, config.index),
        metrics: args.metrics.or(config.metrics),
    };
    ensure!(!source.is_empty(), "no source was given; name one with --source PATH|URL");
    let needs_a_node =
        crawl.by_address == Some(true) || crawl.accounts == Some(true) || crawl.live.is_some();
    ensure!(
        rpc.is_some() || !needs_a_node,
        "--by-address, --accounts and --live need a node's URL as the source"
    );
    job.check_indexes(&crawl).await?;

    let (store, started) = (SqlStore::new(&job.db), Instant::now());
    let read = if let Some(rpc) = rpc {
        let (cursor, from_slot) = crawl.choose_cursor(&job.selection, &store.cursors()?)?;
        let node = NodeRun { job: &job, crawl: &crawl, rpc };
        backfill::run(&node, &cursor).await?;
        if !job.stopped.is_cancelled() {
            node.run(&store, &cursor, from_slot).await?;
        }
        let own = store.cursors()?.into_iter().find(|it| it.name == cursor);
        own.map_or("no block".into(), |it| format!("up to slot {}", it.last_slot))
    } else {
        job.read_files(&store, &source).await?
    };
    if !job.stopped.is_cancelled() {
        job.build_indexes(&store).await?;
    }

    let tally = store.writer().tally();
    let total = tally.tables.values().map(|counts| counts.rows).sum();
    let mut out = io::stdout().lock();
    report::row_counts(&mut out, &tally.tables)?;
    Ok(writeln!(
        out,
        "{} {read} into {store} in {:.1?}: {}, {} new or changed",
        if job.stopped.is_cancelled() { "Stopped by a signal while reading" } else { "Read" },
        started.elapsed(),
        count(total, "row"),
        tally.written,
    )?)
}

impl Job {
    /// A pipeline with no source yet, which stores the records that `interest` wants.
    pub(crate) fn builder(&self, store: &SqlStore, interest: Interest) -> PipelineBuilder {
        let mut filters = self.selection.filters();
        filters.push(Box::new(interest));
        let rows = RecordWriter::new(&self.decoder, store.writer());
        let builder = Pipeline::builder().datasource_cancellation_token(self.stopped.clone());
        let server = self
            .metrics
            .map(|address| PrometheusServerConfig::new().listen_addr(address).enable_cors(false));
        let builder = server.into_iter().fold(builder, |builder, it| {
            builder.metrics(Arc::new(PrometheusMetrics::with_server(it)))
        });
        builder.records_with_filters(self.decoder.clone(), rows, filters).store(store.clone())
    }

    pub(crate) async fn build_indexes(&self, store: &SqlStore) -> anyhow::Result<()> {
        for index in &self.indexes {
            store.build_index(index).await.map_err(plain)?;
        }
        Ok(())
    }

    /// A misspelt index should not wait for the end of a backfill to be noticed.
    async fn check_indexes(&self, crawl: &Crawl) -> anyhow::Result<()> {
        if self.indexes.is_empty() {
            return Ok(());
        }
        let mut store = SqlStore::new(&self.db);
        RecordWriter::new(&self.decoder, store.writer());
        if crawl.accounts == Some(true) {
            AccountWriter::new(self.decoder.clone(), store.writer());
        }
        store.open(None).await.map_err(plain)?;
        for index in &self.indexes {
            store.check_index(index).await.map_err(plain)?;
        }
        Ok(())
    }

    async fn read_files(&self, store: &SqlStore, paths: &[PathBuf]) -> anyhow::Result<String> {
        let files = self.selection.files(paths)?;
        let (read, builder) = (files.progress(), self.builder(store, Interest::all()));
        let mut pipeline = builder
            .datasource_with_id(files, DatasourceId::new_named("source"))
            .build()
            .map_err(plain)?;
        progress::show(Reading::Files(read.clone()), pipeline.run()).await.map_err(plain)?;
        if read.results() == 0 && !self.stopped.is_cancelled() {
            log::warn!("no block or transaction of the source is within the slots asked for");
        }
        Ok(count(read.files() as u64, "file"))
    }
}
