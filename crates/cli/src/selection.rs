//! The settings that say what to read, shared by `index` and `decode`.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use carbon_core::{
    filter::Filter,
    interest::{Interest, Wanted},
};
use carbon_file_datasource::FileDatasource;
use carbon_idl::{Decoder, IdlSpec, Strictness};

#[derive(clap::Args, Default)]
pub(crate) struct Selection {
    /// A program's IDL, as [ADDRESS=]FILE[@FIRST_SLOT]. Repeat it for more programs, and for more
    /// versions of one, oldest first
    #[arg(long, value_name = "SPEC")]
    pub(crate) idl: Vec<IdlSpec>,
    /// The first slot to read
    #[arg(long, value_name = "N")]
    pub(crate) from_slot: Option<u64>,
    /// The last slot to read
    #[arg(long, value_name = "N")]
    pub(crate) to_slot: Option<u64>,
    /// Read failed transactions too
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(crate) include_failed: Option<bool>,
    /// Leave data undecoded when it lacks fields or accounts that the IDL has
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(crate) strict: Option<bool>,
}

impl Selection {
    /// These settings, with `other`'s where none was given.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            idl: if self.idl.is_empty() { other.idl } else { self.idl },
            from_slot: self.from_slot.or(other.from_slot),
            to_slot: self.to_slot.or(other.to_slot),
            include_failed: self.include_failed.or(other.include_failed),
            strict: self.strict.or(other.strict),
        }
    }

    pub(crate) fn decoder(&self) -> anyhow::Result<Decoder> {
        ensure!(!self.idl.is_empty(), "no IDL was given; name one with --idl FILE");
        let strictness =
            if self.strict == Some(true) { Strictness::Strict } else { Strictness::Lenient };
        self.idl.iter().try_fold(Decoder::new().with_strictness(strictness), |decoder, spec| {
            let (address, program) = spec.load()?;
            Ok(decoder.with_program_from(address, program, spec.first_slot.unwrap_or(0)))
        })
    }

    pub(crate) fn files(&self, paths: &[PathBuf]) -> anyhow::Result<FileDatasource> {
        let (from, to) = (self.from_slot.unwrap_or(0), self.to_slot.unwrap_or(u64::MAX));
        ensure!(from <= to, "--from-slot {from} is after --to-slot {to}");
        for path in paths {
            refuse_url(path, "the source", "a file or folder")?;
        }
        Ok(FileDatasource::new(paths).slots(from..=to))
    }

    pub(crate) fn filters(&self) -> Vec<Box<dyn Filter>> {
        match self.include_failed {
            Some(true) => vec![Box::new(Interest::all().with_failed(Wanted::Yes))],
            _ => Vec::new(),
        }
    }
}

pub(crate) fn is_url(path: &Path) -> bool {
    path.to_string_lossy().contains("://")
}

/// The message leaves the URL out, since it may hold a key.
pub(crate) fn refuse_url(path: &Path, what: &str, expected: &str) -> anyhow::Result<()> {
    if is_url(path) {
        bail!("{what} is a URL, but must be {expected}");
    }
    Ok(())
}
