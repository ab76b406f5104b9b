//! `carbon idl diff`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use carbon_idl::{Effect, model::Program};

/// Say what changed between two IDLs, and whether the new one misreads old bytes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon idl diff dex-v1.json dex-v2.json")]
pub(crate) struct Args {
    /// The older IDL
    old: PathBuf,
    /// The newer IDL
    new: PathBuf,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let (old, new) = (Program::from_file(&args.old)?, Program::from_file(&args.new)?);
    if let Some((old, new)) = old.address.zip(new.address).filter(|(old, new)| old != new) {
        log::warn!("these IDLs are of two programs, {old} and {new}");
    }
    let mut changes = carbon_idl::diff(&old, &new);
    changes.sort_by_key(|change| std::cmp::Reverse(change.effect));

    let mut out = io::stdout().lock();
    for change in &changes {
        writeln!(out, "{:9}  {change}", change.effect.as_str())?;
    }
    let verdict = match changes.first().map(|worst| worst.effect) {
        None => "No layout changed.",
        Some(Effect::Misread) => {
            "\nThe new IDL would misread old bytes. Give each version its slots: --idl OLD --idl NEW@FIRST_SLOT."
        }
        Some(Effect::Harmless) => "\nThe new IDL reads old bytes exactly.",
        Some(Effect::Renamed) => {
            "\nThe new IDL reads old bytes exactly, if the new names mean the same."
        }
        Some(_) => {
            "\nThe new IDL gives no wrong value, but does not fit all old bytes. Give both: --idl OLD --idl NEW."
        }
    };
    Ok(writeln!(out, "{verdict}")?)
}
