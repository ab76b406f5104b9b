//! `carbon init`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use carbon_idl::{IdlSpec, model::Program};
use toml::Value;

use crate::settings::{
    config::{DEFAULT_CONFIG, DEFAULT_DB},
    connection::{Connection, fetch_idl},
};

/// Write a carbon.toml for some programs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  carbon init pumpfun.json
  carbon init whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc --url $RPC_URL")]
pub(crate) struct Args {
    /// An IDL, as [ADDRESS=]FILE[@FIRST_SLOT], or a program's address, whose IDL on chain is then
    /// saved in idls/
    #[arg(value_name = "SPEC", required_unless_present = "idl")]
    specs: Vec<String>,
    /// The same
    #[arg(long, value_name = "SPEC")]
    idl: Vec<String>,
    /// The source to name, in which ${NAME} stands for a variable [default: ${RPC_URL}]
    #[arg(long, value_name = "PATH|URL")]
    source: Option<String>,
    /// The database to name, likewise
    #[arg(long, value_name = "PATH|URL", default_value = DEFAULT_DB)]
    db: String,
    /// Write over carbon.toml, and over saved IDLs
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let source = args.source.as_deref().unwrap_or("${RPC_URL}");
    let node = || {
        let url = shellexpand::env(source).ok().filter(|url| url.starts_with("http"));
        let sources: Vec<_> = url.iter().map(|url| PathBuf::from(&**url)).collect();
        args.connection.node(args.connection.of_sources(&sources)?.as_ref())
    };
    let (mut specs, mut files) = (Vec::new(), Vec::new());
    for given in args.specs.iter().chain(&args.idl) {
        let spec = IdlSpec::from(given.as_str());
        let Some(address) = spec.on_chain() else {
            spec.load()?;
            specs.push(literal(given));
            continue;
        };
        // Saved, since the next upgrade replaces it on chain, and older slots still need it.
        let (file, idl) =
            (format!("idls/{address}.json"), fetch_idl(&address, node()?.as_ref()).await?);
        Program::from_json(&idl).map_err(|error| error.in_file(&spec.file))?;
        let since = spec.first_slot.map(|slot| format!("@{slot}")).unwrap_or_default();
        specs.push(literal(&format!("{}={file}{since}", spec.address.unwrap_or(address))));
        files.push((file, idl));
    }
    files.push((
        DEFAULT_CONFIG.into(),
        config(&specs.into(), &source.into(), &args.db.as_str().into()),
    ));
    if [source, &args.db]
        .iter()
        .any(|it| it.contains("://") && it.contains(['?', '@']) && !it.contains('$'))
    {
        log::warn!(
            "{DEFAULT_CONFIG} gets a URL that may hold a key; write ${{NAME}} to read it from the environment"
        );
    }

    for (file, _) in &files {
        ensure!(args.force || !Path::new(file).exists(), "{file} exists; --force writes over it");
    }
    for (file, text) in &files {
        let made = Path::new(file).parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| fs::write(file, text)).with_context(|| file.clone())?;
    }
    let next = if args.source.is_some() { "Run" } else { "Set RPC_URL, and run" };
    Ok(writeln!(io::stdout(), "Wrote {DEFAULT_CONFIG}. {next} `carbon index`.")?)
}

/// The value that a config reads as `text`.
fn literal(text: &str) -> Value {
    text.replace('$', "$$").into()
}

fn config(idls: &Value, source: &Value, db: &Value) -> String {
    format!(
        "# The settings of `carbon index`. Each flag has a key.
idl = {idls}
source = {source}
db = {db}

# With no first slot, a node is read from its tip.
# from_slot = 361_000_000

# A stream to follow the tip by, and the programs' account state.
# live = \"${{GRPC_URL}}\"
# accounts = true
"
    )
}
