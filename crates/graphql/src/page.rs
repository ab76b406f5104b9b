//! The front page. It has no script, and every value passes through one function that escapes it.

use std::{collections::BTreeMap, sync::Arc};

use async_graphql::Value;
use axum::{
    extract::{Query, State},
    http::{StatusCode, header::CONTENT_SECURITY_POLICY},
    response::{Html, IntoResponse},
};
use carbon_store::{
    Status,
    reader::{Reader, Select, TableInfo},
};
use chrono::DateTime;
use serde::Deserialize;

use crate::{database::Database, served::Served, values};

const PERIODS: u64 = 60;
const LATEST_ROWS: usize = 20;
const MAX_ROW_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
pub(crate) struct Choice {
    table: Option<String>,
}

pub(crate) async fn show(
    State(served): State<Arc<Served>>,
    Query(choice): Query<Choice>,
) -> impl IntoResponse {
    let database = &served.database;
    let body = async {
        let _turn = database.turn().await;
        let catalog = served.catalog().await?;
        match catalog.tables.iter().find(|table| Some(&table.name) == choice.table.as_ref()) {
            Some(table) => latest_rows(database, table).await,
            None => {
                let (status, (counts, length)) = tokio::try_join!(
                    database.read(Reader::status),
                    database.read(|it| it.rows_over_time(PERIODS))
                )?;
                Ok([
                    stale_accounts(&status),
                    datasets(&status),
                    ranges(&status),
                    chart(&counts, length),
                    tables(&status),
                    undecoded(&status),
                ]
                .concat())
            }
        }
    };
    let (code, body) = match database.in_time(body).await {
        Ok(body) => (StatusCode::OK, body),
        Err(cause) => (StatusCode::SERVICE_UNAVAILABLE, format!("<p>{}</p>", text(cause))),
    };
    let page = format!(
        "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\
         <title>Carbon</title><style>{}</style><h1>Carbon</h1>\
         <p><a href='?'>Overview</a>. The API takes a <code>POST</code> at <code>graphql</code>.</p>{body}</html>",
        include_str!("page.css")
    );
    (code, [(CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'")], Html(page))
}

fn text(value: impl ToString) -> String {
    html_escape::encode_quoted_attribute(&value.to_string()).into()
}

fn time(seconds: u64) -> String {
    let time = seconds.try_into().ok().and_then(|seconds| DateTime::from_timestamp(seconds, 0));
    text(time.map_or_else(String::new, |time| time.to_string()))
}

fn period(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7_200 => format!("{} minutes", seconds / 60),
        7_200..172_800 => format!("{} hours", seconds / 3_600),
        _ => format!("{} days", seconds / 86_400),
    }
}

/// Each cell of `rows` is HTML already.
fn section(title: &str, headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let headings: String = headings.iter().map(|it| format!("<th>{}", text(it))).collect();
    let rows: String = rows.map(|cells| format!("<tr><td>{}", cells.join("<td>"))).collect();
    let body = if rows.is_empty() {
        "<p>None.</p>".into()
    } else {
        format!("<div><table><tr>{headings}{rows}</table></div>")
    };
    format!("<h2>{}</h2>{body}", text(title))
}

fn stale_accounts(status: &Status) -> String {
    let stale = status.accounts.iter().filter(|(_, accounts)| accounts.stale_up_to.is_some());
    stale
        .map(|(program, _)| format!("<p><b>The accounts of {} are stale.</b></p>", text(program)))
        .collect()
}

fn slots(first: u64, last: u64) -> String {
    format!("{first} to {last}")
}

fn datasets(status: &Status) -> String {
    let mut rows = Vec::new();
    for dataset in &status.datasets {
        for line in dataset.lines() {
            let state = text(line.state);
            let state = if line.is_hole { format!("<b>{state}</b>") } else { state };
            rows.push(vec![text(&dataset.title), slots(line.first_slot, line.last_slot), state]);
        }
    }
    section("Datasets", &["Dataset", "Slots", "State"], rows.into_iter())
}

fn ranges(status: &Status) -> String {
    let mut rows = Vec::new();
    for cursor in &status.cursors {
        let proof = if cursor.proven { "proven by hashes" } else { "on the node's word" };
        let cells = vec![
            slots(cursor.first_slot, cursor.last_slot),
            text(proof),
            text(&cursor.name),
            cursor.lag.map(|slots| format!("{slots} slots")).unwrap_or_default(),
            cursor.committed_at.map(time).unwrap_or_default(),
        ];
        rows.push((cursor.first_slot, cells));
    }
    for hole in &status.holes {
        let cells = vec![slots(hole.first_slot, hole.last_slot), "<b>not held</b>".into()];
        rows.push((hole.first_slot, cells));
    }
    let loose = &status.loose_slots;
    if let Some((first, last)) = loose.first().zip(loose.last()) {
        let count: u64 = loose.iter().map(|run| run.last_slot - run.first_slot + 1).sum();
        let cells = vec![slots(first.first_slot, last.last_slot), format!("{count} loose slots")];
        rows.push((first.first_slot, cells));
    }
    rows.sort();
    let headings = ["Slots", "State", "Cursor", "Lag", "Last commit"];
    section("Ranges", &headings, rows.into_iter().map(|(_, cells)| cells))
}

fn chart(counts: &BTreeMap<u64, u64>, length: u64) -> String {
    let (Some(&first), Some(&last), Some(&most)) =
        (counts.keys().next(), counts.keys().next_back(), counts.values().max())
    else {
        return section("Rows over time", &[], std::iter::empty());
    };
    let bar = |(&start, &rows): (&u64, &u64)| {
        let (x, y) = ((start - first) / length, most - rows);
        format!(
            "<rect x={x} y={y} width=.85 height={rows}><title>{rows} from {}</title></rect>",
            time(start)
        )
    };
    format!(
        "<h2>Rows over time</h2><svg role=img aria-label='Rows over time' viewBox='0 0 {} {most}' preserveAspectRatio=none>{}</svg>\
         <div class=ends><span>{}</span><span>up to {most} rows in {}</span><span>{}</span></div>",
        (last - first) / length + 1,
        counts.iter().map(bar).collect::<String>(),
        time(first),
        period(length),
        time(last.saturating_add(length)),
    )
}

fn tables(status: &Status) -> String {
    let rows = status.tables.iter().filter(|it| it.1.rows > 0).map(|(name, counts)| {
        let fits = ["exact", "long", "short"]
            .map(|fit| counts.by_fit.get(fit).map(text).unwrap_or_default());
        [format!("<a href='?table={0}'>{0}</a>", text(name)), text(counts.rows)]
            .into_iter()
            .chain(fits)
            .collect()
    });
    section("Tables", &["Table", "Rows", "Exact", "Long", "Short"], rows)
}

fn undecoded(status: &Status) -> String {
    let rows = status.undecoded.iter().map(|it| {
        vec![
            text(&it.program),
            text(it.name.as_deref().unwrap_or("")),
            text(&it.reason),
            text(it.rows),
        ]
    });
    section("Undecoded", &["Program", "Name", "Reason", "Rows"], rows)
}

async fn latest_rows(database: &Database, table: &Arc<TableInfo>) -> Result<String, String> {
    let select = Select::new(Arc::clone(table), LATEST_ROWS).descending().max_bytes(MAX_ROW_BYTES);
    let rows =
        database.read(move |reader| reader.select(&select)).await?.rows.into_iter().map(|cells| {
            let shown = cells.into_iter().zip(&table.columns).map(|(cell, column)| {
                match values::output(cell, column.ty) {
                    Value::Null => String::new(),
                    Value::String(string) => text(string),
                    other => text(other),
                }
            });
            shown.collect()
        });
    let headings: Vec<_> = table.columns.iter().map(|column| &*column.name).collect();
    Ok(section(&format!("The last rows of {}", table.name), &headings, rows))
}
