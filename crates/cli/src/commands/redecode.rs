//! `carbon redecode`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{bail, ensure};
use carbon_store::SqlStore;

use crate::{
    settings::{
        config::DEFAULT_DB,
        connection::Connection,
        database::Database,
        flags::Flags,
        idls::Idls,
        shared::{Remote, Settings},
    },
    terminal::report::{self, count},
};

/// Repair undecoded, short and long rows with better IDLs, from the bytes stored with them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon redecode --idl dex-old.json --idl dex.json --db dex.db")]
pub(crate) struct Args {
    /// The TOML file of `carbon index`, for its IDLs, overrides and database
    config: Option<PathBuf>,
    #[command(flatten)]
    idls: Flags<Idls>,
    /// The SQLite file or postgres:// URL to repair [default: carbon.db]
    #[arg(long, value_name = "PATH|URL")]
    db: Option<PathBuf>,
    #[command(flatten)]
    connection: Flags<Connection>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let load = |keys: &[&str]| {
        Settings::of_config(args.config.as_deref(), &args.idls.given, &|key| keys.contains(&key))
    };
    let mut keys = vec!["program", "idl", "overrides"];
    keys.extend(args.db.is_none().then_some("db"));
    let mut config = load(&keys)?;
    if args.idls.given.need_a_node()? || config.selection.idls.need_a_node()? {
        keys.extend(["source", "url", "header", "requests_per_second", "retries"]);
        config = load(&keys)?;
    }
    config.connection = args.connection.over(config.connection)?;
    let node = config.connection.node(config.remote()?.as_ref().and_then(Remote::node))?;
    let db = args.db.or(config.db).unwrap_or_else(|| DEFAULT_DB.into());
    if let Database::Bulk(_) = Database::at(&db)? {
        bail!("`redecode` needs SQLite or PostgreSQL; here, use `carbon index --reindex`");
    }
    let idls = args.idls.over(config.selection.idls)?;
    ensure!(
        !idls.are_all(),
        "`redecode` makes every table of its programs, so it does not take all; name some with --program"
    );
    let decoder = idls.decoder(node.as_ref()).await?;
    let (examined, tally) = SqlStore::redecode(&db, &decoder)?;

    let repaired: u64 = tally.tables.values().map(|counts| counts.rows).sum();
    let mut out = io::stdout().lock();
    report::row_counts(&mut out, &tally.tables)?;
    Ok(writeln!(
        out,
        "Repaired {repaired} of the {} that did not fit exactly",
        count(examined, "row")
    )?)
}
