//! The settings that say what to read, shared by `index` and `decode`.

use std::{ops::RangeInclusive, path::PathBuf};

use anyhow::ensure;
use carbon_core::{
    filter::Filter,
    interest::{Interest, Wanted},
};
use carbon_file_datasource::FileDatasource;
use carbon_idl::{Decoder, IdlSpec, Overrides, Strictness};
use carbon_rpc::Rpc;

use crate::settings::{
    connection::{is_url, load_idl},
    values,
};

/// Which programs to read, and with what.
#[derive(clap::Args, Clone, Default, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Idls {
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

impl Idls {
    pub(crate) async fn decoder(&self, node: Option<&Rpc>) -> anyhow::Result<Decoder> {
        ensure!(!self.idl.is_empty(), "no IDL was given; name one with --idl FILE");
        let mut programs = Vec::new();
        for spec in &self.idl {
            let program = load_idl(spec, node).await?;
            programs.push((spec.address_of(&program)?, program));
        }
        for file in &self.overrides {
            let overrides = Overrides::from_file(file)?;
            let file = file.display();
            let target = overrides.program().unwrap_or(programs[0].0);
            let meant = programs.iter().filter(|(address, _)| *address == target).count();
            ensure!(meant > 0, "{file}: no IDL of {target} was given");
            ensure!(
                overrides.program().is_some() || meant == programs.len(),
                "{file}: several programs were given; say which is meant with program = \"ADDRESS\""
            );
            overrides.apply(programs.iter_mut().filter(|it| it.0 == target).map(|it| &mut it.1))?;
        }
        let mut decoder = Decoder::new();
        for ((address, program), spec) in programs.into_iter().zip(&self.idl) {
            decoder = decoder.with_program_from(address, program, spec.first_slot.unwrap_or(0));
        }
        Ok(decoder)
    }
}

#[derive(clap::Args, Clone, Default, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Selection {
    #[command(flatten)]
    #[serde(flatten)]
    pub(crate) idls: Idls,
    /// The first slot to read
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) from_slot: Option<u64>,
    /// The last slot to read
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) to_slot: Option<u64>,
    /// Read failed transactions too
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) include_failed: Option<bool>,
    /// Leave data undecoded when it lacks fields or accounts that the IDL has
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) strict: Option<bool>,
}

impl Selection {
    pub(crate) async fn decoder(&self, node: Option<&Rpc>) -> anyhow::Result<Decoder> {
        let strictness =
            if self.strict == Some(true) { Strictness::Strict } else { Strictness::Lenient };
        Ok(self.idls.decoder(node).await?.with_strictness(strictness))
    }

    pub(crate) fn slots(&self) -> anyhow::Result<RangeInclusive<u64>> {
        let from = self.from_slot.unwrap_or(0);
        let to = self.to_slot.unwrap_or(u64::MAX);
        ensure!(from <= to, "--from-slot {from} is after --to-slot {to}");
        Ok(from..=to)
    }

    pub(crate) fn files(&self, paths: &[PathBuf]) -> anyhow::Result<FileDatasource> {
        ensure!(!paths.iter().any(|it| is_url(it)), "a FILE is a URL; a node goes in --source");
        Ok(FileDatasource::new(paths).slots(self.slots()?))
    }

    pub(crate) fn filters(&self) -> Vec<Box<dyn Filter>> {
        match self.include_failed {
            Some(true) => vec![Box::new(Interest::all().with_failed(Wanted::Yes))],
            _ => Vec::new(),
        }
    }
}
