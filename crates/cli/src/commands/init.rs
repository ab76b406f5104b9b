//! `carbon init`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use carbon_idl::{IdlSpec, model::Program};
use carbon_rpc::Rpc;
use solana_pubkey::Pubkey;
use toml::Value;

use crate::settings::{
    config::{DEFAULT_CONFIG, DEFAULT_DB},
    connection::{Connection, fetch_idl},
    idls::{NamedIdl, Origin, is_all},
};

/// Write a carbon.toml for some programs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  carbon init pumpfun
  carbon init dex.json
  carbon init whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc --url $RPC_URL")]
pub(crate) struct Args {
    /// A built-in program, or all; an IDL, as [ADDRESS=]FILE[@FIRST_SLOT]; or a program's address,
    /// whose IDL on chain is then saved in idls/
    #[arg(value_name = "SPEC", required_unless_present_any = ["idl", "program"])]
    specs: Vec<String>,
    /// The same
    #[arg(long, value_name = "SPEC")]
    idl: Vec<String>,
    /// The same, but an address means the built-in program if there is one
    #[arg(long, value_name = "NAME|ADDRESS|all", value_delimiter = ',')]
    program: Vec<String>,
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

/// The keys that name the programs, and the IDLs to save beside the config.
#[derive(Default)]
struct Config {
    programs: Vec<Value>,
    idls: Vec<Value>,
    saved_idls: Vec<NewFile>,
}

struct NewFile {
    path: String,
    text: String,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let source = args.source.as_deref().unwrap_or("${RPC_URL}");
    let node = || {
        let url = shellexpand::env(source).ok().filter(|url| url.starts_with("http"));
        let sources: Vec<_> = url.iter().map(|url| PathBuf::from(&**url)).collect();
        args.connection.node(args.connection.of_sources(&sources)?.as_ref())
    };
    let mut config = Config::default();
    for given in &args.program {
        match given {
            all if is_all(all) => config.programs.push("all".into()),
            one => config.add(one, NamedIdl::of_program(one)?, node).await?,
        }
    }
    for given in args.specs.iter().chain(&args.idl) {
        match given {
            all if is_all(all) && !Path::new(all).is_file() => config.programs.push("all".into()),
            one => config.add(one, NamedIdl::of_spec(&one.as_str().into())?, node).await?,
        }
    }
    let text = config.text(&source.into(), &args.db.as_str().into());
    let mut files = config.saved_idls;
    files.push(NewFile { path: DEFAULT_CONFIG.into(), text });
    if [source, &args.db]
        .iter()
        .any(|it| it.contains("://") && it.contains(['?', '@']) && !it.contains('$'))
    {
        log::warn!(
            "{DEFAULT_CONFIG} gets a URL that may hold a key; write ${{NAME}} to read it from the environment"
        );
    }

    for NewFile { path: file, .. } in &files {
        ensure!(args.force || !Path::new(file).exists(), "{file} exists; --force writes over it");
    }
    for NewFile { path: file, text } in &files {
        let made = Path::new(file).parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| fs::write(file, text)).with_context(|| file.clone())?;
    }
    let next = if args.source.is_some() { "Run" } else { "Set RPC_URL, and run" };
    Ok(writeln!(io::stdout(), "Wrote {DEFAULT_CONFIG}. {next} `carbon index`.")?)
}

impl Config {
    /// Adds `idl`, which the user spelt as `given`.
    async fn add(
        &mut self,
        given: &str,
        idl: NamedIdl,
        node: impl Fn() -> anyhow::Result<Option<Rpc>>,
    ) -> anyhow::Result<()> {
        let spec = &idl.spec;
        let is_plain = spec.address.is_none() && spec.first_slot.is_none();
        match idl.origin {
            Origin::BuiltIn(program) if is_plain => self.programs.push(program.name.into()),
            Origin::BuiltIn(_) => self.idls.push(literal(given)),
            Origin::File => {
                spec.load()?;
                self.idls.push(literal(given));
            }
            Origin::OnChain(address) => match (node()?, carbon_catalogue::at(&address)) {
                (None, Some(program)) if is_plain => self.programs.push(program.name.into()),
                (node, _) => self.save(spec, fetch_idl(&address, node.as_ref()).await?, address)?,
            },
        }
        Ok(())
    }

    /// The next upgrade replaces an IDL on chain, and older slots still need it.
    fn save(&mut self, spec: &IdlSpec, text: String, address: Pubkey) -> anyhow::Result<()> {
        Program::from_json(&text).map_err(|error| error.in_file(&spec.file))?;
        let path = format!("idls/{address}.json");
        let since = spec.first_slot.map(|slot| format!("@{slot}")).unwrap_or_default();
        self.idls.push(literal(&format!("{}={path}{since}", spec.address.unwrap_or(address))));
        self.saved_idls.push(NewFile { path, text });
        Ok(())
    }

    fn text(&self, source: &Value, db: &Value) -> String {
        let mut programs = String::new();
        for (key, values) in [("program", &self.programs), ("idl", &self.idls)] {
            if !values.is_empty() {
                programs += &format!("{key} = {}\n", Value::from(values.clone()));
            }
        }
        format!(
            "# The settings of `carbon index`. Each flag has a key.
{programs}source = {source}
db = {db}

# With no first slot, a node is read from its tip.
# from_slot = 361_000_000

# A stream to follow the tip by, and the programs' account state.
# live = \"${{GRPC_URL}}\"
# accounts = true
"
        )
    }
}

/// The value that a config reads as `text`.
fn literal(text: &str) -> Value {
    text.replace('$', "$$").into()
}
