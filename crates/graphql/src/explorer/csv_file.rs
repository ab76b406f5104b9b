//! All the rows that a table's filters take, as a file for a spreadsheet.

use std::sync::Arc;

use axum::{
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use carbon_store::{Cell, reader::TableInfo};

use crate::{
    explorer::{
        cells,
        frame::{Context, Failure},
        table_query::TableQuery,
    },
    search::Found,
};

const MAX_ROWS: usize = 100_000;
/// Excel reads a file as UTF-8 only if it starts with this.
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub(super) async fn download(
    context: Context<'_>,
    table: &Arc<TableInfo>,
) -> Result<Response, Failure> {
    // The file takes about as much memory as its rows.
    let max_bytes = context.database.limits.memory / 2;
    let select = TableQuery::new(table, context.parameters).select(MAX_ROWS)?.max_bytes(max_bytes);
    let page = context.database.read(move |reader| reader.select(&select)).await?;
    if page.next.is_some() {
        return Err(Failure::mistake(format!(
            "A CSV has at most {} rows. Add a filter, or copy the whole index with carbon export.",
            cells::count(MAX_ROWS as u64)
        )));
    }
    let file =
        write(&Found { table: Arc::clone(table), page }).map_err(|error| error.to_string())?;
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{}.csv\"", table.name)),
    ];
    Ok((headers, file).into_response())
}

/// Amounts are raw, and come again at the end in whole tokens.
fn write(found: &Found) -> csv::Result<Vec<u8>> {
    let columns = &found.table.columns;
    let amounts = Vec::from_iter(columns.iter().filter(|column| column.decimals.is_some()));
    let mut file = Vec::from(BYTE_ORDER_MARK);
    // With every text in quotes, no separator of another locale can start a cell within one.
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(&mut file);
    let names = columns.iter().map(|column| column.name.clone());
    writer.write_record(names.chain(amounts.iter().map(|column| format!("ui_{}", column.name))))?;
    for row in found.rows() {
        let raw = row.cells.iter().zip(columns).map(|(cell, column)| {
            let text = cells::plain(cell, column.ty);
            if matches!(cell, Cell::Text(_) | Cell::Bytes(_)) { as_text(text) } else { text }
        });
        let whole =
            amounts.iter().map(|column| cells::in_whole_tokens(row, column).unwrap_or_default());
        writer.write_record(raw.chain(whole))?;
    }
    writer.flush()?;
    drop(writer);
    Ok(file)
}

/// An apostrophe makes a spreadsheet show what it would run.
fn as_text(text: String) -> String {
    let visible = text.trim_start_matches(|it: char| it.is_whitespace() || it.is_control());
    if visible.starts_with(FORMULA_STARTS) { format!("'{text}") } else { text }
}
