//! One table: a page of its rows, with a form for filters.

use std::sync::Arc;

use carbon_store::{
    Cell, Rollup,
    reader::{ColumnInfo, TableInfo},
};
use maud::{Markup, html};

use crate::{
    explorer::{
        cells::{self, count},
        frame::{self, Context, Failure, View},
        rollup_chart,
        table_query::{Filter, TESTS, TableQuery},
    },
    search::{Found, Row},
};

const PAGE_ROWS: usize = 50;
/// These say where a row came from. They come after those that say what it is.
const SHOWN_LAST: [&str; 14] = [
    "router",
    "caller",
    "path",
    "ordinal",
    "tx_index",
    "fee_payer",
    "failed",
    "fit",
    "remaining_accounts",
    "raw_data",
    "raw_accounts",
    "duplicate",
    "call_index",
    "group_id",
];

pub(super) async fn view(context: Context<'_>, table: &Arc<TableInfo>) -> Result<View, Failure> {
    let query = TableQuery::new(table, context.parameters);
    let rollup = context.catalog.rollup(&table.name);
    let page_rows = PAGE_ROWS.min(context.database.limits.page_size);
    let mut select = query.select(page_rows)?.max_bytes(context.max_bytes());
    // Any other count would read every row.
    let total = match query.filters.is_empty() && (table.is_by_slot() || rollup.is_some()) {
        true => {
            let select = select.clone();
            Some(context.database.read(move |reader| reader.count(&select)).await?)
        }
        false => None,
    };
    let after = context.parameters.get("after");
    if let Some(next) = after {
        select = select.after(next);
    }
    let page = context.database.read(move |reader| reader.select(&select)).await?;
    let found = Found { table: Arc::clone(table), page };
    let chart = match rollup {
        Some(rollup) => rollup_chart::section(context, &query, rollup).await?,
        None => html! {},
    };

    let body = html! {
        h1 { (table.name) }
        @if let Some(total) = total { p.none { (count(total)) @if total == 1 { " row" } @else { " rows" } } }
        (filter_form(&query))
        (chart)
        @if !found.page.rows.is_empty() {
            (rows(&query, &found, rollup))
        } @else if query.filters.is_empty() {
            p.empty { "This table has no rows yet. The " a href="?" { "overview" } " shows which slots have been read." }
        } @else {
            p.empty { "No row meets these filters. An amount is compared in raw units." }
        }
        nav.pages aria-label="Pages" {
            @if after.is_some() { a href=(query.link()) { "First page" } }
            @if let Some(next) = &found.page.next { a href=(query.link().and("after", next)) rel="next" { "Next page" } }
            a href=(query.link().and("format", "csv")) { "Download CSV" }
        }
    };
    Ok(View { title: table.name.clone(), body })
}

/// It has a line for each filter, and one to add another.
fn filter_form(query: &TableQuery) -> Markup {
    let mut unfiltered = query.clone();
    unfiltered.filters.clear();
    html! {
        form.filters aria-label="Filters" {
            input type="hidden" name="table" value=(query.table.name);
            @if let Some(column) = query.sort { input type="hidden" name="sort" value=(column); }
            @if !query.is_descending { input type="hidden" name="order" value="asc"; }
            @for filter in query.filters.iter().chain([&Filter::default()]) {
                div {
                    select name="column" aria-label="Column" {
                        option value="" { @if filter.column.is_empty() { "Filter by…" } @else { "No filter" } }
                        @for ColumnInfo { name, .. } in &query.table.columns {
                            option selected[name == filter.column] { (name) }
                        }
                    }
                    select name="test" aria-label="Test" {
                        @for (test, sign) in TESTS { option value=(test) selected[test == filter.test] { (sign) } }
                    }
                    input name="value" value=(filter.value) aria-label="Value" spellcheck="false";
                }
            }
            div {
                button { "Apply" }
                @if !query.filters.is_empty() { a href=(unfiltered.link()) { "Clear" } }
            }
        }
    }
}

fn rows(query: &TableQuery, found: &Found, rollup: Option<&Rollup>) -> Markup {
    let table = query.table;
    let mut columns = Vec::from_iter(&table.columns);
    columns
        .sort_by_key(|it| SHOWN_LAST.contains(&it.name.as_str()) && table.has_built_in(&it.name));
    let charted = rollup.filter(|it| it.time_column().is_some() && it.group_columns().count() > 1);
    let cell = |row: Row, column: &ColumnInfo| match row.get(&column.name) {
        Cell::Integer(time) if rollup.and_then(Rollup::time_column) == Some(&column.name) => {
            html! { (cells::time(*time)) }
        }
        _ => cells::cell(row, column),
    };
    let contents = html! {
        thead {
            tr {
                @if charted.is_some() { th scope="col" { "Group" } }
                @for column in &columns { (heading(query, &column.name)) }
            }
        }
        tbody {
            @for row in found.rows() {
                tr {
                    @if let Some(rollup) = charted { td { a href=(rollup_chart::link_to_group(rollup, row)) { "chart" } } }
                    @for column in &columns { td { (cell(row, column)) } }
                }
            }
        }
    };
    frame::scrolling(&table.name, contents)
}

/// A click sorts by the column, and a second turns the order round.
fn heading(query: &TableQuery, column: &str) -> Markup {
    let is_sorted = query.sort == Some(column);
    let is_descending = !(is_sorted && query.is_descending);
    let link = TableQuery { sort: Some(column), is_descending, ..query.clone() }.link();
    let order = if query.is_descending { "descending" } else { "ascending" };
    html! { th scope="col" aria-sort=[is_sorted.then_some(order)] { a href=(link) { (column) } } }
}
