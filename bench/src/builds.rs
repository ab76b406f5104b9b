//! The programs that are measured, all in Cargo's default release profile.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};

const CORE: &[&str] = &["crates/core"];
const EVERYTHING: &[&str] = &[
    "crates/core",
    "datasources/rpc-block-crawler-datasource",
    "datasources/yellowstone-grpc-datasource",
    "decoders/jupiter-swap-decoder",
    "decoders/meteora-dlmm-decoder",
    "decoders/orca-whirlpool-decoder",
    "decoders/pumpfun-decoder",
    "decoders/token-program-decoder",
];

#[derive(Debug, Clone, Copy)]
pub(crate) enum Build {
    /// The indexer on Carbon 2.0.0.
    Peer,
    /// The indexer on our crates.
    Ours,
    /// The indexer on our core, with the published decoders and sources.
    OurCore,
    /// A counter of Token instructions on Shipstern 0.12.
    Shipstern,
    /// Our `carbon`.
    Cli,
}

impl Build {
    /// Brings it up to date, and returns the executable.
    pub(crate) fn make(self) -> anyhow::Result<PathBuf> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize()?;
        let runner = env::current_exe()?;
        let target = runner.ancestors().nth(2).context("run this through cargo")?;
        let patched = match self {
            Self::Peer => &[],
            Self::Ours => EVERYTHING,
            Self::OurCore => CORE,
            Self::Shipstern => {
                let project = root.join("bench/shipstern");
                cargo(&project, target, "build --release --locked --ignore-rust-version")?;
                return Ok(target.join("release/on-shipstern"));
            }
            Self::Cli => {
                // Not with `carbon-bench`, whose file would be replaced while it runs.
                cargo(&root, target, "build --release --locked -p carbon-cli")?;
                return Ok(target.join("release/carbon"));
            }
        };
        let (source, project) =
            (root.join("bench/indexer"), target.join(format!("bench/{self:?}")));
        let mut manifest = fs::read_to_string(source.join("Cargo.toml"))?;
        manifest += &format!("[[bin]]\nname = \"{self:?}\"\n");
        manifest += &format!("path = {:?}\n[patch.crates-io]\n", source.join("src/main.rs"));
        let mut update = "update".to_owned();
        for path in patched {
            let name = format!("carbon-{}", path.rsplit('/').next().unwrap_or(path));
            manifest += &format!("{name} = {{ path = {:?} }}\n", root.join(path));
            update += &format!(" -p {name}");
        }
        fs::create_dir_all(&project)?;
        fs::write(project.join("Cargo.toml"), manifest)?;
        fs::copy(source.join("Cargo.lock"), project.join("Cargo.lock"))?;
        if !patched.is_empty() {
            cargo(&project, target, &update)?;
        }
        let published = fs::read_to_string(project.join("Cargo.lock"))?
            .contains("name = \"carbon-core\"\nversion = \"2.0.0\"");
        ensure!(published == patched.is_empty(), "{self:?} is built on the wrong core");
        cargo(&project, target, "build --release --ignore-rust-version")?;
        Ok(target.join(format!("release/{self:?}")))
    }
}

fn cargo(folder: &Path, target: &Path, args: &str) -> anyhow::Result<()> {
    let mut cargo = Command::new("cargo");
    cargo.args(args.split(' ')).arg("--quiet").current_dir(folder).env("CARGO_TARGET_DIR", target);
    ensure!(cargo.status()?.success(), "cargo {args} failed in {}", folder.display());
    Ok(())
}
