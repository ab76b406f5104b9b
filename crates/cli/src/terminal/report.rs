//! The tables that commands print at their end.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use carbon_datasets::{CallCount, CallCounts};
use carbon_idl::Decoder;
use carbon_store::RowCounts;

const FITS: [&str; 3] = ["exact", "long", "short"];
const MOST_UNREAD_PROGRAMS: usize = 10;

/// One line for each table that has rows, then a blank one.
pub(crate) fn row_counts(
    out: &mut impl Write,
    tables: &BTreeMap<String, RowCounts>,
) -> io::Result<()> {
    let filled = tables.iter().filter(|(_, counts)| counts.rows > 0);
    let Some(width) = filled.clone().map(|(name, _)| name.len()).max() else { return Ok(()) };
    let mut line = |name: &str, rows: &str, [exact, long, short]: [&str; 3]| {
        writeln!(out, "{name:width$} {rows:>9} {exact:>9} {long:>9} {short:>9}")
    };
    line("table", "rows", FITS)?;
    for (name, counts) in filled {
        let fits = FITS.map(|fit| counts.by_fit.get(fit).map_or("-".into(), u64::to_string));
        line(name, &counts.rows.to_string(), fits.each_ref().map(String::as_str))?;
    }
    writeln!(out)
}

/// The most called programs that `decoder` has no IDL of, then a blank line.
pub(crate) fn unread_programs(
    out: &mut impl Write,
    counts: &CallCounts,
    decoder: &Decoder,
) -> io::Result<()> {
    let mut unread = counts.by_program();
    unread.retain(|count| !decoder.programs().any(|known| *known == count.program));
    if unread.is_empty() {
        return Ok(());
    }
    let share = |calls: u64| 100.0 * calls as f64 / counts.total() as f64;
    writeln!(
        out,
        "{:.1}% of calls are to {} with no IDL; add one with --idl or --program ADDRESS. The most called:",
        share(unread.iter().map(|count| count.calls).sum()),
        count(unread.len() as u64, "program"),
    )?;
    for &CallCount { program, calls } in unread.iter().take(MOST_UNREAD_PROGRAMS) {
        writeln!(out, "{:44} {calls:>9} {:>5.1}%", program.to_string(), share(calls))?;
    }
    writeln!(out)
}

/// `1 row`, `2 rows`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
