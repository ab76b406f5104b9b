//! `carbon serve`.

use std::{
    io::{self, Write},
    net::SocketAddr,
    path::PathBuf,
    time::Duration,
};

use carbon_graphql::{Api, Limits, Origin};
use carbon_store::reader::Reader;

use crate::settings::{
    database::Database,
    idls::Idls,
    serving::{DEFAULT_LISTEN, Server},
    shared::Settings,
};

/// Serve a read-only GraphQL API and an explorer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  carbon serve --db pump.db --cors http://localhost:5173
  carbon serve --print-schema > schema.graphql")]
pub(crate) struct Args {
    /// The TOML file of `carbon index`, for its db, listen and cors [default: carbon.toml, if there is one and
    /// no --db]
    config: Option<PathBuf>,
    /// The SQLite file or postgres:// URL to read [default: carbon.db]
    #[arg(long, value_name = "PATH|URL")]
    db: Option<PathBuf>,
    /// Where to listen. There is no authentication [default: 127.0.0.1:4000]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Let this origin's pages use the API, such as http://localhost:5173, or * for any. May be repeated
    #[arg(long, value_name = "ORIGIN")]
    cors: Vec<Origin>,
    /// Print the GraphQL schema, for a code generator, and do not serve
    #[arg(long)]
    print_schema: bool,
    /// The most rows of a page
    #[arg(long, value_name = "N", default_value_t = 1_000, value_parser = clap::value_parser!(u32).range(1..))]
    max_page_size: u32,
    /// How long a request may run
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// The memory that a request may take
    #[arg(long, value_name = "MIB", default_value_t = 128, value_parser = clap::value_parser!(u32).range(1..))]
    max_memory: u32,
    /// The most subscriptions at once
    #[arg(long, value_name = "N", default_value_t = 256)]
    max_subscriptions: u32,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let is_needed = |key: &str| match key {
        "db" => args.db.is_none(),
        "listen" => args.listen.is_none(),
        "cors" => args.cors.is_empty(),
        _ => false,
    };
    let config = match (&args.config, &args.db) {
        (None, Some(_)) => Settings::default(),
        (named, _) => Settings::of_config(named.as_deref(), &Idls::default(), &is_needed)?,
    };
    let db = args.db.as_deref().unwrap_or(config.db());
    Database::at(db)?.sql_for("`serve`")?;
    if args.print_schema {
        let schema = Api::new(db).schema().await?;
        return Ok(io::stdout().write_all(schema.as_bytes())?);
    }

    let mut limits = Limits::default();
    limits.page_size = args.max_page_size as usize;
    limits.time = Duration::from_secs(args.timeout.into());
    limits.memory = (args.max_memory as usize).saturating_mul(1 << 20);
    limits.subscriptions = args.max_subscriptions as usize;
    Reader::new(db, limits.time).tables()?;
    let address = args.listen.or(config.serving.listen).unwrap_or(DEFAULT_LISTEN);
    let origins = [&args.cors[..], &config.serving.cors].concat();
    Server::bind(address, db, &origins, limits).await?.run().await
}
