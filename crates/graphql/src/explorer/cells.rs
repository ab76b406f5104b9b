//! Values as people read them.

use carbon_store::{Cell, ColumnType, reader::ColumnInfo};
use chrono::DateTime;
use maud::{Markup, html};
use solana_pubkey::Pubkey;

use crate::{
    explorer::{frame, parameters::Link},
    search::Row,
};

pub(super) const TIME_FORMAT: &str = "%Y-%m-%d %H:%M:%S";
/// Longer text is folded, or cut where it has no room to unfold.
const MAX_INLINE_CHARS: usize = 48;
const MAX_INLINE_ADDRESSES: usize = 4;
/// How much of each end of an address or a signature is shown.
const END_CHARS: usize = 5;

/// One cell of `row`, with a link if it names something that has a view.
pub(super) fn cell(row: Row, column: &ColumnInfo) -> Markup {
    let value = row.get(&column.name);
    let is_built_in = |name| column.name == name && row.table.has_built_in(name);
    match value {
        Cell::Null => html! { span.none { "null" } },
        Cell::Integer(slot) if is_built_in("slot") => {
            html! { a href=(Link::to("slot", slot)) { (slot) } }
        }
        Cell::Integer(seconds) if is_built_in("block_time") => html! { (time(*seconds)) },
        Cell::Text(text) if is_built_in("signature") => signature(text, row.slot()),
        Cell::Text(text) if is_built_in("blockhash") => html! { span.key { (text) } },
        Cell::Text(text) if text.parse::<Pubkey>().is_ok() => address(text),
        Cell::Text(json) if let Some(all) = addresses(json, column.ty) => {
            html! { @for text in all { (address(&text)) " " } }
        }
        _ => match in_whole_tokens(row, column) {
            Some(amount) => {
                html! { span title={ (plain(value, column.ty)) " in raw units" } { (amount) } }
            }
            None => folded(&plain(value, column.ty)),
        },
    }
}

/// Those of a short list that holds nothing else.
fn addresses(json: &str, ty: ColumnType) -> Option<Vec<String>> {
    let all: Vec<String> = (ty == ColumnType::Json).then(|| serde_json::from_str(json).ok())??;
    let is_short = (1..=MAX_INLINE_ADDRESSES).contains(&all.len());
    (is_short && all.iter().all(|text| text.parse::<Pubkey>().is_ok())).then_some(all)
}

/// The cell of the column `name`, if there is one.
pub(super) fn named(row: Row, name: &str) -> Markup {
    html! { @if let Some(column) = row.table.column(name) { (cell(row, column)) } }
}

/// The cells of `row` that are not null or `hidden`, each under its column's name.
pub(super) fn fields(row: Row, hidden: impl Fn(&ColumnInfo) -> bool) -> Markup {
    let shown =
        row.table.columns.iter().filter(|it| !hidden(it) && *row.get(&it.name) != Cell::Null);
    html! { dl.fields { @for column in shown { div { dt { (column.name) } dd { (cell(row, column)) } } } } }
}

/// A table of some columns of `rows`.
pub(super) fn grid(label: &str, columns: &[&str], rows: &[Row]) -> Markup {
    let body = html! {
        (frame::headings(columns))
        tbody { @for &row in rows { tr { @for name in columns { td { (named(row, name)) } } } } }
    };
    frame::scrolling(label, body)
}

pub(super) fn address(text: &str) -> Markup {
    html! { a.key href=(Link::to("address", text)) title=(text) { (ends(text)) } }
}

pub(super) fn signature(text: &str, slot: Option<u64>) -> Markup {
    let mut link = Link::to("tx", text);
    if let Some(slot) = slot {
        link = link.and("slot", slot);
    }
    html! { a.key href=(link) title=(text) { (ends(text)) } }
}

/// In UTC.
pub(super) fn time(seconds: impl TryInto<i64>) -> String {
    let time = seconds.try_into().ok().and_then(|seconds| DateTime::from_timestamp(seconds, 0));
    time.map_or_else(|| "no time".into(), |time| time.format(TIME_FORMAT).to_string())
}

/// With commas between the thousands.
pub(super) fn count(number: u64) -> String {
    let digits = number.to_string();
    let thousands = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(thousands).join(",")
}

/// As the API gives it, but for the quotes of a string. A null is empty.
pub(super) fn plain(cell: &Cell, ty: ColumnType) -> String {
    match (cell, cell.to_json(ty)) {
        (Cell::Text(json), _) if ty == ColumnType::Json => json.clone(),
        (_, serde_json::Value::Null) => String::new(),
        (_, serde_json::Value::String(text)) => text,
        (_, other) => other.to_string(),
    }
}

/// The exact amount, if `column` holds one and the row has its token's decimals.
pub(super) fn in_whole_tokens(row: Row, column: &ColumnInfo) -> Option<String> {
    let decimals = u8::try_from(row.get(column.decimals.as_ref()?).number()?).ok()?;
    let raw = Some(plain(row.get(&column.name), column.ty)).filter(|raw| !raw.is_empty())?;
    Some(with_a_point(&raw, decimals.into()))
}

fn with_a_point(raw: &str, decimals: usize) -> String {
    let (sign, digits) = raw.strip_prefix('-').map_or(("", raw), |digits| ("-", digits));
    let digits = format!("{digits:0>width$}", width = decimals + 1);
    let (whole, fraction) = digits.split_at(digits.ceil_char_boundary(digits.len() - decimals));
    match fraction.trim_end_matches('0') {
        "" => format!("{sign}{whole}"),
        fraction => format!("{sign}{whole}.{fraction}"),
    }
}

fn ends(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(END_CHARS)];
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(END_CHARS))..];
    format!("{start}…{end}")
}

/// `bdi` keeps on-chain text from turning the text around it.
fn folded(text: &str) -> Markup {
    let Some((cut, _)) = text.char_indices().nth(MAX_INLINE_CHARS) else {
        return html! { bdi { (text) } };
    };
    html! { details { summary { bdi { (&text[..cut]) "…" } } pre { (text) } } }
}

#[cfg(test)]
mod tests {
    use super::with_a_point;

    #[test]
    fn an_amount_keeps_every_digit() {
        assert_eq!(with_a_point("18446744073709551615", 9), "18446744073.709551615");
        assert_eq!(with_a_point("1500", 6), "0.0015");
        assert_eq!(with_a_point("-2000000", 6), "-2");
        assert_eq!(with_a_point("700", 0), "700");
    }
}
