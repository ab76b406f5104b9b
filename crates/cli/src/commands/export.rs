//! `carbon export`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{anyhow, bail};

use crate::{
    settings::{database::Database, shared::Settings},
    terminal::report::{self, count},
};

/// Copy an index, with its coverage, into Parquet or ClickHouse
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon export --db carbon.db --to parquet://lake")]
pub(crate) struct Args {
    /// The TOML file of `carbon index`, for its database [default: carbon.toml, if there is one and
    /// no --db]
    config: Option<PathBuf>,
    /// The SQLite file or postgres:// URL to read [default: carbon.db]
    #[arg(long, value_name = "PATH|URL")]
    db: Option<PathBuf>,
    /// Where to write: a URL of parquet://, s3:// or clickhouse://
    #[arg(long, value_name = "URL")]
    to: PathBuf,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let Database::Sql(from) = Database::at(&Settings::database(args.db, args.config.as_deref())?)?
    else {
        bail!("`export` reads SQLite or PostgreSQL");
    };
    let Database::Bulk(mut to) = Database::at(&args.to)? else {
        bail!("--to must start with parquet://, s3:// or clickhouse://");
    };
    let exported = from.export(&mut to).await.map_err(|error| anyhow!("{error}"))?;
    for table in &exported.left_out {
        log::warn!("{table} is left out, since it belongs to no dataset");
    }
    let mut out = io::stdout().lock();
    report::row_counts(&mut out, &exported.tally.tables)?;
    Ok(writeln!(out, "Copied {} from {from} into {to}", count(exported.tally.written, "row"))?)
}
