//! `carbon parse`.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use carbon_codegen::{CarbonSource, Docs, Generator, Idl, Package};
use carbon_idl::IdlSpec;
use clap::ArgAction::Set;
use solana_pubkey::Pubkey;

use crate::{
    connection::{Connection, fetch_idl, is_url},
    report::count,
};

const OVERRIDES_FILE: &str = "overrides.toml";
/// Their values are places on one machine, and may hold a key.
const UNRECORDED_FLAGS: [&str; 7] =
    ["-o", "--out-dir", "-u", "--url", "--header", "--carbon", "--description"];

/// Generate a typed decoder crate from a program's IDL
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon parse --idl dex.json --out-dir decoders/dex")]
pub(crate) struct Args {
    /// The IDL, or the address of a program whose IDL is on chain. Repeat it, oldest first, for a
    /// `history` module that reads every version
    #[arg(short, long, value_name = "FILE|ADDRESS", required = true)]
    idl: Vec<IdlSpec>,
    /// The crate's folder. Only files that an earlier run generated are replaced
    #[arg(short, long, value_name = "DIR")]
    out_dir: PathBuf,
    /// Keep the files that an earlier run generated and this one does not
    #[arg(long)]
    no_clean: bool,
    /// The name of the package and its types [default: the IDL's]
    #[arg(short, long)]
    name: Option<String>,
    /// Ends the package's name, as in carbon-dex-decoder-v1
    #[arg(long, value_name = "NAME")]
    version_name: Option<String>,
    /// The program's address, for an IDL that names none
    #[arg(long, value_name = "ADDRESS")]
    program_id: Option<Pubkey>,
    /// Corrections to the IDL [default: overrides.toml in the crate's folder, if there is one]
    #[arg(long, value_name = "FILE")]
    overrides: Option<PathBuf>,
    /// Types that are events, for an IDL that lists none
    #[arg(long, value_name = "CSV", value_delimiter = ',')]
    event_hints: Vec<String>,
    /// Leave out the IDL's doc text
    #[arg(long)]
    no_docs: bool,
    /// Add the `postgres` feature, which stores into the tables of `carbon index`
    #[arg(long, value_name = "BOOL", action = Set, default_value_t = true)]
    with_postgres: bool,
    /// Add the `graphql` feature, with the router of `carbon serve`. It implies `postgres`
    #[arg(long, value_name = "BOOL", action = Set, default_value_t = true)]
    with_graphql: bool,
    /// Whether the crate is a workspace of its own, or takes its dependencies from yours
    #[arg(long, value_name = "BOOL", action = Set, default_value_t = true)]
    standalone: bool,
    /// The checkout or git URL that a standalone crate takes Carbon from [default: the checkout
    /// that this program was built in]
    #[arg(long, value_name = "PATH|URL")]
    carbon: Option<PathBuf>,
    /// The package's version
    #[arg(long, value_name = "VERSION", default_value = "0.1.0")]
    package_version: String,
    /// The package's description
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The package's keywords
    #[arg(long, value_name = "CSV", value_delimiter = ',')]
    keywords: Vec<String>,
    /// The package's categories
    #[arg(long, value_name = "CSV", value_delimiter = ',')]
    categories: Vec<String>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    _always: AlwaysSo,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Accepted for Carbon 2.0.0's command lines")]
struct AlwaysSo {
    /// The dialect is told from the content
    #[arg(short, long, value_parser = ["anchor", "codama"])]
    standard: Option<String>,
    /// The output is always a crate
    #[arg(short = 'c', long)]
    as_crate: bool,
    /// The crate always has a `serde` feature
    #[arg(long, value_name = "BOOL")]
    with_serde: Option<bool>,
    /// The crate always has a `base58` feature
    #[arg(long, value_name = "BOOL")]
    with_base58: Option<bool>,
    /// The tables are always typed
    #[arg(long, value_name = "MODE", value_parser = ["typed", "generic"])]
    postgres_mode: Option<String>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let dated = args.idl.iter().any(|spec| spec.first_slot.is_some());
    ensure!(
        !dated,
        "a typed decoder sees no slots; generate one per version, and give each a SlotRangeFilter"
    );
    let (node, mut idls) = (args.connection.node(None)?, Vec::new());
    for spec in &args.idl {
        idls.push(match spec.on_chain() {
            Some(program) => {
                Idl::from_json(program.to_string(), fetch_idl(&program, node.as_ref()).await?)
                    .map_err(|error| error.in_file(&spec.file))?
            }
            None => Idl::from_file(&spec.file)?,
        });
    }
    let mut idls = idls.into_iter();
    let oldest = Generator::new(idls.next().context("no IDL was given")?);
    let mut generator = idls.fold(oldest, Generator::then);
    let named = || args.idl.iter().find_map(|spec| spec.address.or(spec.on_chain()));
    if let Some(address) = args.program_id.or_else(named) {
        generator = generator.program_id(address);
    }
    if let Some(name) = &args.name {
        generator = generator.name(name);
    }
    let beside = Some(args.out_dir.join(OVERRIDES_FILE)).filter(|file| file.exists());
    if let Some(file) = args.overrides.as_ref().or(beside.as_ref()) {
        generator = generator.overrides(file)?;
    }
    let generated = generator
        .package(package(&args)?)
        .event_hints(args.event_hints)
        .docs(if args.no_docs { Docs::Omit } else { Docs::Keep })
        .command(command_line())
        .generate()?;

    generated.write(&args.out_dir)?;
    if !args.no_clean {
        generated.remove_stale(&args.out_dir)?;
    }
    generated.warnings().iter().for_each(|warning| log::warn!("{warning}"));
    let files = count(generated.files().len() as u64, "file");
    Ok(writeln!(io::stdout(), "Generated {files} in {}", args.out_dir.display())?)
}

fn package(args: &Args) -> anyhow::Result<Package> {
    let mut package = Package::default();
    package.version_name.clone_from(&args.version_name);
    package.version.clone_from(&args.package_version);
    package.description.clone_from(&args.description);
    package.keywords.clone_from(&args.keywords);
    package.categories.clone_from(&args.categories);
    (package.store_glue, package.graphql) = (args.with_postgres, args.with_graphql);
    let built_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    package.carbon = match args.carbon.as_ref().unwrap_or(&built_in) {
        _ if !args.standalone => CarbonSource::Workspace,
        url if is_url(url) => CarbonSource::Git(url.display().to_string()),
        checkout => {
            let found = checkout
                .canonicalize()
                .ok()
                .filter(|it| it.join("crates/core/Cargo.toml").exists());
            CarbonSource::Path(found.with_context(|| {
                format!(
                    "{} is not a checkout of Carbon; name one, or its git URL, with --carbon",
                    checkout.display()
                )
            })?)
        }
    };
    Ok(package)
}

/// This run's command line, with files cut to their names, so that it is the same on any machine.
fn command_line() -> String {
    let mut words = vec!["carbon".to_owned()];
    let mut arguments = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = arguments.next() {
        if UNRECORDED_FLAGS.contains(&word.as_str()) {
            arguments.next();
        } else if !UNRECORDED_FLAGS.iter().any(|flag| word.starts_with(flag)) {
            let (flag, value) = word.split_at(word.rfind('=').map_or(0, |at| at + 1));
            words.push(format!("{flag}{}", value.rsplit(['/', '\\']).next().unwrap_or(value)));
        }
    }
    words.join(" ")
}
