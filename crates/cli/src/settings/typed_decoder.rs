//! The flags of a generated decoder, shared by `parse` and `scaffold`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use carbon_codegen::{CarbonSource, Docs, Generator, Idl, Package};
use carbon_idl::IdlSpec;
use clap::ArgAction::Set;
use solana_pubkey::Pubkey;

use crate::settings::{
    connection::{Connection, fetch_idl, is_url},
    idls::{NamedIdl, Origin, is_all},
};

const OVERRIDES_FILE: &str = "overrides.toml";
pub(crate) const ALWAYS_SO: &str = "Accepted for Carbon 2.0.0's command lines";

#[derive(clap::Args)]
pub(crate) struct TypedDecoder {
    /// The IDL, or the address of a program whose IDL is on chain. Repeat it, oldest first, for a
    /// `history` module that reads every version
    #[arg(short, long, value_name = "FILE|ADDRESS", required_unless_present = "program")]
    idl: Vec<IdlSpec>,
    /// A built-in program, with its versions and corrections. An --idl is then a newer version
    #[arg(long, value_name = "NAME|ADDRESS")]
    program: Option<String>,
    /// Ends the decoder's package name, as in carbon-dex-decoder-v1
    #[arg(long, value_name = "NAME")]
    version_name: Option<String>,
    /// The program's address, for an IDL that names none
    #[arg(long, value_name = "ADDRESS")]
    program_id: Option<Pubkey>,
    /// Corrections to the IDL [default: overrides.toml in the decoder's folder, if there is one]
    #[arg(long, value_name = "FILE")]
    overrides: Option<PathBuf>,
    /// Types that are events, for an IDL that lists none
    #[arg(long, value_name = "CSV", value_delimiter = ',')]
    event_hints: Vec<String>,
    /// Leave out the IDL's doc text
    #[arg(long)]
    no_docs: bool,
    /// Add the `postgres` feature, which stores into the tables of `carbon index`, in either store
    #[arg(long, value_name = "BOOL", action = Set, default_value_t = true)]
    with_postgres: bool,
    /// Add the `graphql` feature, with the router of `carbon serve`. It needs --with-postgres
    #[arg(long, value_name = "BOOL", action = Set, default_value_t = true)]
    with_graphql: bool,
    /// The checkout or git URL to take Carbon from [default: the checkout that this program was
    /// built in]
    #[arg(long, value_name = "PATH|URL")]
    carbon: Option<PathBuf>,
    /// The decoder's version
    #[arg(long, value_name = "VERSION", default_value = "0.1.0")]
    package_version: String,
    /// The decoder always has a `serde` feature
    #[arg(long, value_name = "BOOL", help_heading = ALWAYS_SO)]
    with_serde: Option<bool>,
    /// The decoder always has a `base58` feature
    #[arg(long, value_name = "BOOL", help_heading = ALWAYS_SO)]
    with_base58: Option<bool>,
    /// The tables are always typed
    #[arg(long, value_name = "MODE", value_parser = ["typed", "generic"], help_heading = ALWAYS_SO)]
    postgres_mode: Option<String>,
    #[command(flatten)]
    pub(crate) connection: Connection,
}

impl TypedDecoder {
    /// Loads the IDLs for a crate in `folder`.
    pub(crate) async fn generator(
        &self,
        folder: &Path,
        name: Option<&str>,
    ) -> anyhow::Result<Generator> {
        ensure!(
            self.idl.iter().all(|spec| spec.first_slot.is_none()),
            "a typed decoder sees no slots; generate one per version, and give each a SlotRangeFilter"
        );
        ensure!(
            !self.program.as_deref().is_some_and(is_all),
            "a typed decoder reads one program; name it"
        );
        let of_program = self.program.as_deref().map(NamedIdl::of_program);
        let named = of_program.into_iter().chain(self.idl.iter().map(NamedIdl::of_spec));
        let named = named.collect::<anyhow::Result<Vec<_>>>()?;
        let node = self.connection.node(None)?;
        let mut idls = Vec::new();
        let mut built_in = None;
        for NamedIdl { spec, origin } in &named {
            match *origin {
                Origin::File => idls.push(Idl::from_file(&spec.file)?),
                Origin::OnChain(program) => {
                    let text = fetch_idl(&program, node.as_ref()).await?;
                    let idl = Idl::from_json(program.to_string(), text);
                    idls.push(idl.map_err(|error| error.in_file(&spec.file))?);
                }
                Origin::BuiltIn(program) => {
                    built_in = Some(program);
                    for (number, version) in (1..).zip(program.versions) {
                        let label = format!("built-in {} {number}", program.name);
                        idls.push(Idl::from_json(label, version.json.into())?);
                    }
                }
            }
        }
        let mut idls = idls.into_iter();
        let oldest = Generator::new(idls.next().context("no IDL was given")?);
        let mut generator = idls.fold(oldest, Generator::then);
        let given = named.iter().find_map(|idl| idl.spec.address.or(idl.spec.on_chain()));
        if let Some(address) = self.program_id.or(given) {
            generator = generator.program_id(address);
        }
        if let Some(name) = name.or(built_in.map(|program| program.name)) {
            generator = generator.name(name);
        }
        if let Some(corrections) = built_in.and_then(|program| program.overrides) {
            generator = generator.corrections(corrections)?;
        }
        let beside = Some(folder.join(OVERRIDES_FILE)).filter(|file| file.exists());
        if let Some(file) = self.overrides.as_ref().or(beside.as_ref()) {
            generator = generator.overrides(file)?;
        }
        let docs = if self.no_docs { Docs::Omit } else { Docs::Keep };
        Ok(generator.event_hints(self.event_hints.clone()).docs(docs))
    }

    /// A package that takes Carbon from the workspace around it.
    pub(crate) fn package(&self) -> Package {
        let mut package = Package::default();
        package.version_name.clone_from(&self.version_name);
        package.version.clone_from(&self.package_version);
        (package.store_glue, package.graphql) = (self.with_postgres, self.with_graphql);
        package
    }

    pub(crate) fn carbon(&self) -> anyhow::Result<CarbonSource> {
        let built_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let place = self.carbon.as_ref().unwrap_or(&built_in);
        if is_url(place) {
            let url = place.display().to_string();
            let login = url.split('/').nth(2).and_then(|host| host.split_once('@')).unzip().0;
            ensure!(
                !login.is_some_and(|it| it.contains(':') || url.starts_with("http")),
                "--carbon holds a login, which would go into Cargo.toml; give git a credential helper instead"
            );
            return Ok(CarbonSource::Git(url));
        }
        // Upstream's checkout has a core too, but no store.
        let found =
            place.canonicalize().ok().filter(|it| it.join("crates/store/Cargo.toml").exists());
        found.map(CarbonSource::Path).with_context(|| {
            format!(
                "{} is not a checkout of Carbon; name one, or its git URL, with --carbon",
                place.display()
            )
        })
    }
}
