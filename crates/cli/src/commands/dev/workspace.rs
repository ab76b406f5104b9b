//! An Anchor workspace: its programs' IDLs, and its node.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, anyhow, ensure};
use carbon_idl::IdlSpec;
use carbon_table::snake_case;
use serde::Deserialize;

use crate::settings::config::{self, DEFAULT_CONFIG};

const MANIFEST: &str = "Anchor.toml";
const IDL_FOLDER: &str = "target/idl";
const DEFAULT_RPC_PORT: u16 = 8899;

/// The folder that has `Anchor.toml`.
pub(super) struct Workspace {
    pub(super) root: PathBuf,
}

/// When each file that decides the tables was last changed.
#[derive(PartialEq)]
pub(super) struct FileTimes(BTreeMap<PathBuf, SystemTime>);

/// What we read of `Anchor.toml`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    programs: Clusters,
    test: Test,
    surfpool: Node,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Clusters {
    localnet: BTreeMap<String, Deployment>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Deployment {
    Address(String),
    Table { address: String, idl: Option<PathBuf> },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Test {
    validator: Node,
}

#[derive(Default, Deserialize)]
struct Node {
    rpc_port: Option<u16>,
}

/// Where `anchor build` puts a program's IDL, and the address that the manifest gives it.
struct IdlFile {
    path: PathBuf,
    address: Option<String>,
}

impl Workspace {
    /// The one that the current folder is in.
    pub(super) fn find() -> anyhow::Result<Self> {
        let here = std::env::current_dir()?;
        let root = here.ancestors().find(|folder| folder.join(MANIFEST).is_file());
        let root = root.context(
            "there is no Anchor.toml here or above; outside an Anchor workspace, use `carbon index --listen`",
        )?;
        Ok(Self { root: root.into() })
    }

    pub(super) fn config(&self) -> Option<PathBuf> {
        Some(self.root.join(DEFAULT_CONFIG)).filter(|file| file.exists())
    }

    pub(super) fn node_url(&self) -> anyhow::Result<String> {
        let Manifest { test, surfpool, .. } = self.manifest()?;
        let port = surfpool.rpc_port.or(test.validator.rpc_port).unwrap_or(DEFAULT_RPC_PORT);
        Ok(format!("http://127.0.0.1:{port}"))
    }

    /// A program runs only at the address that it was built with, so its IDL's own comes first.
    pub(super) fn idls(&self) -> anyhow::Result<Vec<IdlSpec>> {
        let mut specs = Vec::new();
        let (built, unbuilt): (Vec<_>, Vec<_>) =
            self.idl_files()?.into_iter().partition(|idl| idl.path.exists());
        ensure!(!built.is_empty(), "there is no IDL in {IDL_FOLDER}; run `anchor build`");
        for IdlFile { path, .. } in unbuilt {
            log::warn!("there is no {} yet; `anchor build` makes it", path.display());
        }
        for IdlFile { path, address } in built {
            let listed = address.map(|it| it.parse()).transpose();
            let listed =
                listed.map_err(|_| anyhow!("{MANIFEST}: a program's address is not one"))?;
            let mut spec = IdlSpec::of_file(&path);
            let own = spec.load().ok().map(|(address, _)| address);
            if let Some((own, listed)) = own.zip(listed).filter(|(own, listed)| own != listed) {
                log::warn!(
                    "{} is indexed at its own address, {own}, but {MANIFEST} has {listed}; `anchor keys sync` mends that",
                    path.display()
                );
            }
            spec.address = own.or(listed);
            specs.push(spec);
        }
        Ok(specs)
    }

    pub(super) fn file_times(&self) -> FileTimes {
        let idls = self.idl_files().unwrap_or_default().into_iter().map(|idl| idl.path);
        let files = idls.chain([MANIFEST, DEFAULT_CONFIG].map(|name| self.root.join(name)));
        let with_its_time =
            |path: PathBuf| Some((path.clone(), path.metadata().ok()?.modified().ok()?));
        FileTimes(files.filter_map(with_its_time).collect())
    }

    /// Those of the local programs, or else all that were built.
    fn idl_files(&self) -> anyhow::Result<Vec<IdlFile>> {
        let folder = self.root.join(IDL_FOLDER);
        let programs = self.manifest()?.programs.localnet;
        if programs.is_empty() {
            return Ok(built_idls(&folder));
        }
        let files = programs.into_iter().map(|(name, deployment)| {
            let built = folder.join(format!("{}.json", snake_case(&name)));
            let (address, path) = match deployment {
                Deployment::Table { address, idl: Some(idl) } => (address, self.root.join(idl)),
                Deployment::Table { address, .. } | Deployment::Address(address) => {
                    (address, built)
                }
            };
            IdlFile { path, address: Some(address) }
        });
        Ok(files.collect())
    }

    fn manifest(&self) -> anyhow::Result<Manifest> {
        let text = config::read(&self.root.join(MANIFEST)).context(MANIFEST)?;
        toml::from_str(&text).map_err(|error| anyhow!("{MANIFEST}: {}", error.message()))
    }
}

fn built_idls(folder: &Path) -> Vec<IdlFile> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
    paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
    paths.sort();
    paths.into_iter().map(|path| IdlFile { path, address: None }).collect()
}
