//! `carbon status`.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::{Duration, UNIX_EPOCH},
};

use carbon_store::{SlotRun, SqlStore, Status};
use indicatif::HumanDuration;

use crate::{
    report::{self, count},
    settings::Settings,
};

const RUNS_SHOWN: usize = 8;

/// Show the slots, rows and undecoded counts that a database holds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon status --db pump.db --json")]
pub(crate) struct Args {
    /// The TOML file of `carbon index`, for its database [default: carbon.toml, if there is one and
    /// no --db]
    config: Option<PathBuf>,
    /// The SQLite file or postgres:// URL to read [default: carbon.db]
    #[arg(long, value_name = "PATH|URL")]
    db: Option<PathBuf>,
    /// Print one JSON object, which lists empty tables too
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let status = SqlStore::status(Settings::database(args.db.clone(), args.config.as_deref())?)?;
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&status)?)?;
    } else {
        print(&mut out, &status)?;
    }
    Ok(())
}

fn print(out: &mut impl Write, status: &Status) -> io::Result<()> {
    for cursor in &status.cursors {
        let (name, first, last) = (&cursor.name, cursor.first_slot, cursor.last_slot);
        let proof = if cursor.proven { "" } else { " on the node's word" };
        writeln!(out, "Slots {first} to {last}: complete{proof} (cursor {name:?})")?;
        if let Some((lag, when)) = cursor.lag.zip(cursor.committed_at) {
            let age =
                UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(Duration::from_secs(when));
            writeln!(
                out,
                "  {} behind the tip at its last commit, {} ago",
                count(lag, "slot"),
                HumanDuration(age)
            )?;
        }
    }
    for hole in &status.holes {
        writeln!(out, "Not held: slots {}", describe(hole))?;
    }
    if !status.loose_slots.is_empty() {
        let runs = &status.loose_slots;
        let slots = runs.iter().map(|run| run.last_slot - run.first_slot + 1).sum();
        let mut shown: Vec<_> = runs.iter().take(RUNS_SHOWN).map(describe).collect();
        if let Some([.., last]) = runs.get(RUNS_SHOWN..) {
            shown.push(format!("… {}", describe(last)));
        }
        let (slots, shown) = (count(slots, "loose slot"), shown.join(", "));
        writeln!(out, "{slots}, with nothing proven about the rest: {shown}")?;
    }
    for (program, accounts) in &status.accounts {
        let snapshot = accounts
            .snapshot_slot
            .map_or("no snapshot yet".into(), |slot| format!("last snapshot at slot {slot}"));
        match accounts.stale_up_to {
            Some(slot) => writeln!(
                out,
                "Accounts of {program}: stale, with writes missed up to slot {slot}; {snapshot}"
            )?,
            None => writeln!(out, "Accounts of {program}: {snapshot}")?,
        }
    }
    writeln!(out)?;
    report::row_counts(out, &status.tables)?;
    let empty = status.tables.values().filter(|counts| counts.rows == 0).count();
    writeln!(out, "{} not shown", count(empty as u64, "empty table"))?;

    if !status.undecoded.is_empty() {
        writeln!(out, "\nUndecoded:")?;
    }
    for kind in &status.undecoded {
        let name = kind.name.as_deref().unwrap_or("").escape_debug();
        writeln!(out, "{:>8}  {}  {} {name}", kind.rows, kind.program, kind.reason)?;
    }
    Ok(())
}

fn describe(run: &SlotRun) -> String {
    match (run.first_slot, run.last_slot) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first} to {last}"),
    }
}
