//! The settings that say what to read, shared by `index` and `decode`.

use std::{ops::RangeInclusive, path::PathBuf};

use anyhow::ensure;
use carbon_core::{
    filter::Filter,
    interest::{Interest, Wanted},
};
use carbon_file_datasource::FileDatasource;
use carbon_idl::{Decoder, Strictness};
use carbon_rpc::Rpc;

use crate::settings::{connection::is_url, idls::Idls, values};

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
