//! `carbon serve`.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::Context;
use carbon_graphql::{Limits, axum, router};
use carbon_store::reader::Reader;
use tokio::net::TcpListener;

use crate::{
    settings::{database::Database, shared::Settings},
    terminal::errors::tell,
};

/// Serve a read-only GraphQL API and a front page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon serve --db pump.db")]
pub(crate) struct Args {
    /// The TOML file of `carbon index`, for its database [default: carbon.toml, if there is one and
    /// no --db]
    config: Option<PathBuf>,
    /// The SQLite file or postgres:// URL to read [default: carbon.db]
    #[arg(long, value_name = "PATH|URL")]
    db: Option<PathBuf>,
    /// Where to listen. There is no authentication
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:4000")]
    listen: SocketAddr,
    /// The most rows of a page
    #[arg(long, value_name = "N", default_value_t = 1_000, value_parser = clap::value_parser!(u32).range(1..))]
    max_page_size: u32,
    /// How long a request may run
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// The memory that a request may take
    #[arg(long, value_name = "MIB", default_value_t = 128, value_parser = clap::value_parser!(u32).range(1..))]
    max_memory: u32,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let db = Settings::database(args.db, args.config.as_deref())?;
    Database::at(&db)?.sql_for("`serve`")?;
    let mut limits = Limits::default();
    limits.page_size = args.max_page_size as usize;
    limits.time = Duration::from_secs(args.timeout.into());
    limits.memory = (args.max_memory as usize).saturating_mul(1 << 20);
    Reader::new(&db, limits.time).tables()?;
    let listener = TcpListener::bind(args.listen)
        .await
        .with_context(|| format!("cannot listen at {}", args.listen))?;
    tell(&format!("Serving at http://{}/", listener.local_addr()?));
    Ok(axum::serve(listener, router(db, limits)).await?)
}
