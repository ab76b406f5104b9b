//! `carbon status`.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::{Duration, UNIX_EPOCH},
};

use carbon_store::{CursorStatus, DatasetStatus, SlotRun, Status, StatusLine, WebhookStatus};
use indicatif::HumanDuration;

use crate::{
    settings::{database::Database, shared::Settings},
    terminal::report::{self, count},
};

const RUNS_SHOWN: usize = 8;

/// Show the slots, rows and undecoded counts that a database holds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon status --db pump.db --json")]
pub(crate) struct Args {
    /// The TOML file of `carbon index`, for its database [default: carbon.toml, if there is one and
    /// no --db]
    config: Option<PathBuf>,
    /// The database to read, as `index` takes it [default: carbon.db]
    #[arg(long, value_name = "PATH|URL")]
    db: Option<PathBuf>,
    /// Print one JSON object, which lists empty tables too
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: &Args) -> anyhow::Result<()> {
    let status =
        Database::status(&Settings::database(args.db.clone(), args.config.as_deref())?).await?;
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&status)?)?;
    } else {
        print(&mut out, &status)?;
    }
    Ok(())
}

fn print(out: &mut impl Write, status: &Status) -> io::Result<()> {
    status.datasets.iter().try_for_each(|dataset| print_dataset(out, dataset))?;
    status.cursors.iter().try_for_each(|cursor| print_cursor(out, cursor))?;
    if status.datasets.is_empty() {
        status
            .holes
            .iter()
            .try_for_each(|hole| writeln!(out, "Not held: slots {}", describe(hole)))?;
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
    for WebhookStatus { name, lag, last_error, .. } in &status.webhooks {
        write!(out, "Webhook {}: {} behind", name.escape_debug(), count(*lag, "message"))?;
        if let Some(error) = last_error {
            write!(out, "; the last try failed: {}", error.escape_debug())?;
        }
        writeln!(out)?;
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

/// Its ranges and its holes, in order.
fn print_dataset(out: &mut impl Write, dataset: &DatasetStatus) -> io::Result<()> {
    let DatasetStatus { name, title, .. } = dataset;
    if title == name {
        writeln!(out, "{}", name.escape_debug())?;
    } else {
        writeln!(out, "{} ({})", title.escape_debug(), name.escape_debug())?;
    }
    for StatusLine { first_slot, last_slot, state, is_hole, .. } in dataset.lines() {
        if is_hole {
            writeln!(out, "  Not held: slots {}", describe_slots(first_slot, last_slot))?;
        } else {
            writeln!(out, "  Slots {first_slot} to {last_slot}: {state}")?;
        }
    }
    Ok(())
}

fn print_cursor(out: &mut impl Write, cursor: &CursorStatus) -> io::Result<()> {
    let CursorStatus { name, first_slot, last_slot, programs, .. } = cursor;
    let datasets = count(programs.len() as u64, "dataset");
    let datasets = if programs.iter().any(|it| it == "*") { "all programs" } else { &datasets };
    write!(out, "Cursor {name:?}: slots {first_slot} to {last_slot}, for {datasets}")?;
    if let Some((lag, time)) = cursor.lag.zip(cursor.committed_at) {
        let age =
            UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(Duration::from_secs(time));
        let lag = count(lag, "slot");
        write!(out, "; {lag} behind the tip at its last commit, {} ago", HumanDuration(age))?;
    }
    writeln!(out)
}

fn describe(run: &SlotRun) -> String {
    describe_slots(run.first_slot, run.last_slot)
}

fn describe_slots(first: u64, last: u64) -> String {
    if first == last { first.to_string() } else { format!("{first} to {last}") }
}
