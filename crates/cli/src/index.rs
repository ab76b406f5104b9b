//! `carbon index`.

use std::{
    io::{self, Write},
    net::SocketAddr,
    path::PathBuf,
    sync::Arc,
    time::Instant,
};

use anyhow::ensure;
use carbon_core::{datasource::DatasourceId, pipeline::Pipeline};
use carbon_prometheus_metrics::{PrometheusMetrics, PrometheusServerConfig};
use carbon_store::{RecordWriter, SqliteStore};
use tokio_util::sync::CancellationToken;

use crate::{
    config::{Config, DEFAULT_DB},
    connection::{Connection, refuse_url},
    crawl::Crawl,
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
    /// The SQLite file to write [default: carbon.db]
    #[arg(long, value_name = "PATH")]
    db: Option<PathBuf>,
    /// Serve /metrics, /health and /ready at this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDR")]
    metrics: Option<SocketAddr>,
    #[command(flatten)]
    crawl: Crawl,
    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let config = Config::find(args.config.as_deref(), &args.selection.idls)?;
    let selection = args.selection.or(config.selection);
    let source = or_list(args.source, config.source);
    let db = args.db.or(config.db).unwrap_or_else(|| DEFAULT_DB.into());
    refuse_url(&db, "the database", "a SQLite file")?;
    let (crawl, connection) = (args.crawl.or(config.crawl), args.connection.or(config.connection));

    let rpc = connection.of_sources(&source)?;
    let decoder = selection.decoder(connection.node(rpc.as_ref())?.as_ref()).await?;
    ensure!(!source.is_empty(), "no source was given; name one with --source PATH|URL");
    let (store, stopped) = (SqliteStore::new(&db), CancellationToken::new());
    let mut builder = Pipeline::builder().datasource_cancellation_token(stopped.clone());
    if let Some(address) = args.metrics.or(config.metrics) {
        let server = PrometheusServerConfig::new().listen_addr(address).enable_cors(false);
        builder = builder.metrics(Arc::new(PrometheusMetrics::with_server(server)));
    }
    let (builder, reading, cursor) = if let Some(rpc) = rpc {
        let (builder, cursor, position) =
            crawl.attach(builder, rpc, (&selection, &decoder), &store.cursors()?)?;
        (builder, Reading::Node(position, *selection.slots()?.end()), Some(cursor))
    } else {
        ensure!(crawl.by_address != Some(true), "--by-address needs a node's URL as the source");
        let files = selection.files(&source)?;
        let reading = Reading::Files(files.progress());
        (builder.datasource_with_id(files, DatasourceId::new_named("source")), reading, None)
    };
    let (writer, started) = (store.writer(), Instant::now());
    let rows = RecordWriter::new(&decoder, store.writer());
    let builder = builder.records_with_filters(decoder, rows, selection.filters()).store(store);
    progress::show(reading.clone(), builder.build().map_err(plain)?.run()).await.map_err(plain)?;

    let read = match &reading {
        Reading::Files(read) => {
            if read.results() == 0 && !stopped.is_cancelled() {
                log::warn!("no block or transaction of the source is within the slots asked for");
            }
            count(read.files() as u64, "file")
        }
        Reading::Node(..) => {
            let held = SqliteStore::new(&db).cursors()?;
            let own = held.iter().find(|it| Some(&it.name) == cursor.as_ref());
            own.map_or("no block".into(), |it| format!("up to slot {}", it.last_slot))
        }
    };
    let tally = writer.tally();
    let total = tally.tables.values().map(|counts| counts.rows).sum();
    let mut out = io::stdout().lock();
    report::row_counts(&mut out, &tally.tables)?;
    Ok(writeln!(
        out,
        "{} {read} into {} in {:.1?}: {}, {} new or changed",
        if stopped.is_cancelled() { "Stopped by a signal while reading" } else { "Read" },
        db.display(),
        started.elapsed(),
        count(total, "row"),
        tally.written,
    )?)
}
