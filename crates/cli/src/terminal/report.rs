//! The table of row counts that `index` and `status` print.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use carbon_store::RowCounts;

const FITS: [&str; 3] = ["exact", "long", "short"];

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

/// `1 row`, `2 rows`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
