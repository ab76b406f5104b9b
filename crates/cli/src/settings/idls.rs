//! The settings that say which programs to read, and with what.

use std::{collections::HashMap, path::PathBuf};

use anyhow::{Context, bail, ensure};
use carbon_catalogue::BuiltIn;
use carbon_idl::{Decoder, IdlSpec, Overrides, model::Program};
use carbon_rpc::Rpc;
use solana_pubkey::Pubkey;

use crate::settings::{connection::fetch_idl, values};

const ALL: &str = "all";

#[derive(clap::Args, Clone, Default, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Idls {
    /// A built-in program, which `carbon programs` lists; or the address of one whose IDL is on
    /// chain; or all. May be repeated
    #[arg(long, value_name = "NAME|ADDRESS|all", value_delimiter = ',')]
    #[serde(deserialize_with = "values::list")]
    pub(crate) program: Vec<String>,
    /// A program's IDL, as [ADDRESS=]FILE[@FIRST_SLOT], or as its address if the IDL is on chain.
    /// Repeat it for more programs, and for more versions of one, oldest first
    #[arg(long, value_name = "SPEC")]
    #[serde(deserialize_with = "values::list")]
    pub(crate) idl: Vec<IdlSpec>,
    /// A TOML file of corrections to one program's IDLs. May be repeated
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "values::list")]
    pub(crate) overrides: Vec<PathBuf>,
}

/// An IDL that was asked for: where it comes from, and for which address and slots.
#[derive(Clone)]
pub(crate) struct NamedIdl {
    pub(crate) spec: IdlSpec,
    pub(crate) origin: Origin,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin {
    BuiltIn(&'static BuiltIn),
    OnChain(Pubkey),
    File,
}

/// One version of one program.
struct Loaded {
    address: Pubkey,
    first_slot: u64,
    program: Program,
}

impl Idls {
    pub(crate) fn are_given(&self) -> bool {
        !(self.program.is_empty() && self.idl.is_empty())
    }

    /// Whether every built-in program is wanted.
    pub(crate) fn are_all(&self) -> bool {
        self.program.iter().any(|name| is_all(name))
    }

    pub(crate) fn need_a_node(&self) -> anyhow::Result<bool> {
        Ok(self.named()?.iter().any(|idl| matches!(idl.origin, Origin::OnChain(_))))
    }

    pub(crate) async fn decoder(&self, node: Option<&Rpc>) -> anyhow::Result<Decoder> {
        ensure!(self.are_given(), "no IDL was given; name one with --idl FILE or --program NAME");
        let mut versions = self.load(node).await?;
        for file in &self.overrides {
            let overrides = Overrides::from_file(file)?;
            let file = file.display();
            let target = overrides.program().unwrap_or(versions[0].address);
            let meant = versions.iter().filter(|it| it.address == target).count();
            ensure!(meant > 0, "{file}: no IDL of {target} was given");
            ensure!(
                overrides.program().is_some() || meant == versions.len(),
                "{file}: several programs were given; say which is meant with program = \"ADDRESS\""
            );
            let meant = versions.iter_mut().filter(|it| it.address == target);
            overrides.apply(meant.map(|it| &mut it.program))?;
        }
        let mut decoder = Decoder::new();
        for Loaded { address, first_slot, program } in versions {
            program.left_out.iter().for_each(|warning| log::warn!("{address}: {warning}"));
            decoder = decoder.with_program_from(address, program, first_slot);
        }
        Ok(decoder)
    }

    /// Those of `--program` once each, and then those of `--idl`, which thereby win.
    fn named(&self) -> anyhow::Result<Vec<NamedIdl>> {
        let mut named = Vec::new();
        for given in self.program.iter().filter(|name| !is_all(name)) {
            named.push(NamedIdl::of_program(given)?);
        }
        if self.are_all() {
            let all = carbon_catalogue::programs().iter().filter(|it| !it.is_votes());
            named.extend(all.map(NamedIdl::built_in));
        }
        named.sort_by(|a, b| a.spec.file.cmp(&b.spec.file));
        named.dedup_by(|a, b| a.spec == b.spec);
        for spec in &self.idl {
            named.push(NamedIdl::of_spec(spec)?);
        }
        Ok(named)
    }

    async fn load(&self, node: Option<&Rpc>) -> anyhow::Result<Vec<Loaded>> {
        let mut loaded = Vec::new();
        let mut built_in_names = HashMap::new();
        for idl in self.named()? {
            let first_slot = idl.spec.first_slot.unwrap_or(0);
            for mut program in idl.versions(node).await? {
                let address = idl.spec.address_of(&program)?;
                if let Origin::BuiltIn(built_in) = idl.origin {
                    built_in_names.insert(address, built_in.name);
                }
                // A further version of a built-in program leaves its tables' names as they are.
                if let Some(&name) = built_in_names.get(&address) {
                    program.name = name.into();
                }
                loaded.push(Loaded { address, first_slot, program });
            }
        }
        Ok(loaded)
    }
}

impl NamedIdl {
    /// A value of `--program`.
    pub(crate) fn of_program(given: &str) -> anyhow::Result<Self> {
        match carbon_catalogue::program(given) {
            Ok(program) => Ok(Self::built_in(program)),
            Err(_) if given.trim().parse::<Pubkey>().is_ok() => Self::of_spec(&given.trim().into()),
            Err(unknown) => Err(unknown.into()),
        }
    }

    /// A value of `--idl`. A file comes before a built-in program of its name.
    pub(crate) fn of_spec(spec: &IdlSpec) -> anyhow::Result<Self> {
        let word = spec.file.to_string_lossy();
        let is_a_path = spec.file.is_file() || word.contains(std::path::is_separator);
        let origin = match (spec.on_chain(), carbon_catalogue::program(&word)) {
            (Some(address), _) => Origin::OnChain(address),
            (None, Ok(program)) if !is_a_path => Origin::BuiltIn(program),
            (None, Err(unknown)) if !is_a_path && !word.contains('.') => {
                bail!("no file has that name, and {unknown}")
            }
            (None, _) => Origin::File,
        };
        Ok(Self { spec: spec.clone(), origin })
    }

    fn built_in(program: &'static BuiltIn) -> Self {
        Self { spec: program.name.into(), origin: Origin::BuiltIn(program) }
    }

    /// Oldest first.
    async fn versions(&self, node: Option<&Rpc>) -> anyhow::Result<Vec<Program>> {
        let file = &self.spec.file;
        let address = match self.origin {
            Origin::BuiltIn(program) => return Ok(program.load()),
            Origin::File => return Ok(vec![Program::from_file(file)?]),
            Origin::OnChain(address) => address,
        };
        let text = fetch_idl(&address, node).await?;
        let mut program = Program::from_json(&text).map_err(|error| error.in_file(file))?;
        // The IDL's own address is often that of a test deployment.
        program.address = Some(address);
        Ok(vec![program])
    }

    /// Its newest version.
    pub(crate) async fn newest(&self, node: Option<&Rpc>) -> anyhow::Result<Program> {
        self.versions(node).await?.pop().context("it has no version")
    }
}

pub(crate) fn is_all(name: &str) -> bool {
    name.trim().eq_ignore_ascii_case(ALL)
}
