//! `carbon index`.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::Instant,
};

use anyhow::ensure;
use carbon_core::{datasource::DatasourceId, pipeline::Pipeline};
use carbon_store::{RecordWriter, SqliteStore};

use crate::{
    config::{Config, DEFAULT_DB},
    plain, progress,
    report::{self, count},
    selection::{Selection, or_list, refuse_url},
};

/// Store programs' instructions and events in a database
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon index --idl pumpfun.json --source blocks/ --db pump.db")]
pub(crate) struct Args {
    /// A TOML file of these settings, which flags override [default: carbon.toml, if there is one
    /// and no --idl]
    config: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// A file of getBlock or getTransaction results, or a folder of such files
    #[arg(long, value_name = "PATH")]
    source: Vec<PathBuf>,
    /// The SQLite file to write [default: carbon.db]
    #[arg(long, value_name = "PATH")]
    db: Option<PathBuf>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let config = Config::find(args.config.as_deref(), &args.selection.idls)?;
    let selection = args.selection.or(config.selection);
    let source = or_list(args.source, config.source);
    let db = args.db.or(config.db).unwrap_or_else(|| DEFAULT_DB.into());
    refuse_url(&db, "the database", "a SQLite file")?;

    let decoder = selection.decoder()?;
    ensure!(!source.is_empty(), "no source was given; name one with --source PATH");
    let files = selection.files(&source)?;
    let read = files.progress();
    let store = SqliteStore::new(&db);
    let writer = store.writer();
    let rows = RecordWriter::new(&decoder, store.writer());

    let started = Instant::now();
    let stopped = tokio_util::sync::CancellationToken::new();
    let mut pipeline = Pipeline::builder()
        .datasource_with_id(files, DatasourceId::new_named("source"))
        .records_with_filters(decoder, rows, selection.filters())
        .store(store)
        .datasource_cancellation_token(stopped.clone())
        .build()
        .map_err(plain)?;
    progress::show(&read, pipeline.run()).await.map_err(plain)?;

    let tally = writer.tally();
    let total = tally.tables.values().map(|counts| counts.rows).sum();
    let mut out = io::stdout().lock();
    report::row_counts(&mut out, &tally.tables)?;
    writeln!(
        out,
        "{} {} into {} in {:.1?}: {}, {} new or changed",
        if stopped.is_cancelled() { "Stopped by a signal while reading" } else { "Read" },
        count(read.files() as u64, "file"),
        db.display(),
        started.elapsed(),
        count(total, "row"),
        tally.written,
    )?;
    if read.results() == 0 && !stopped.is_cancelled() {
        log::warn!("no block or transaction of the source is within the slots asked for");
    }
    Ok(())
}
