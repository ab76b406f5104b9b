//! `carbon programs`.

use std::io::{self, Write};

use carbon_catalogue::BuiltIn;
use serde_json::{Value, json};

/// List the built-in programs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon programs | grep dex")]
pub(crate) struct Args {
    /// Print a JSON array, with each version's origin and licence
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let programs = carbon_catalogue::programs();
    let mut out = io::stdout().lock();
    if args.json {
        return Ok(writeln!(out, "{:#}", Value::from_iter(programs.iter().map(as_json)))?);
    }
    let width = programs.iter().map(|program| program.name.len()).max().unwrap_or(0);
    for BuiltIn { name, address, kind, .. } in programs {
        writeln!(out, "{name:width$}  {:44}  {kind}", address.to_string())?;
    }
    Ok(())
}

fn as_json(program: &BuiltIn) -> Value {
    let versions = program.versions.iter();
    let versions = versions.map(|it| json!({ "origin": it.origin, "licence": it.licence }));
    json!({
        "name": program.name,
        "address": program.address.to_string(),
        "kind": program.kind,
        "versions": Value::from_iter(versions),
    })
}
