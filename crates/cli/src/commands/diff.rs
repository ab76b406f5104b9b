//! `carbon idl diff`.

use std::io::{self, Write};

use carbon_idl::{Effect, IdlSpec};

use crate::settings::{connection::Connection, idls::NamedIdl};

/// Say what changed between two IDLs, and whether the new one misreads old bytes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon idl diff dex-v1.json dex-v2.json")]
pub(crate) struct Args {
    /// The older IDL: a file, a built-in program, or the address of a program whose IDL is on chain
    old: IdlSpec,
    /// The newer IDL
    new: IdlSpec,
    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let node = args.connection.node(None)?;
    let old = NamedIdl::of_spec(&args.old)?.newest(node.as_ref()).await?;
    let new = NamedIdl::of_spec(&args.new)?.newest(node.as_ref()).await?;
    for warning in old.left_out.iter().chain(&new.left_out) {
        log::warn!("{warning}");
    }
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
