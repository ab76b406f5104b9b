//! The overview: what the database holds, and what it lacks.

use std::collections::BTreeMap;

use carbon_store::{DatasetStatus, Status, reader::Reader};
use maud::{Markup, html};

use crate::{
    explorer::{
        cells::{self, count},
        charts::{self, Point, Shape},
        frame::{Context, Failure, View, headings, scrolling},
        parameters::Link,
    },
    served::Catalog,
};

const PERIODS: u64 = 60;
/// A longer list is folded.
const MAX_UNFOLDED: usize = 12;

pub(super) async fn view(context: Context<'_>) -> Result<View, Failure> {
    let (status, (rows, seconds)) = tokio::try_join!(
        context.database.read(Reader::status),
        context.database.read(|reader| reader.rows_over_time(PERIODS))
    )?;
    let body = html! {
        h1 { "Overview" }
        (figures(&status))
        @for (program, _) in status.accounts.iter().filter(|(_, it)| it.stale_up_to.is_some()) {
            p.warning { "The accounts of " (cells::address(program)) " are stale until the next snapshot." }
        }
        @if status.tables.values().all(|counts| counts.rows == 0) {
            p.empty { "There are no rows yet. They appear once " code { "carbon index" } " or " code { "carbon dev" }
                " has read a transaction of its programs or datasets." }
        }
        (rows_over_time(&rows, seconds))
        (datasets(&status))
        (tables(&status, context.catalog))
        (undecoded(&status))
        (cursors(&status))
    };
    Ok(View { title: "Overview".into(), body })
}

fn figures(status: &Status) -> Markup {
    let newest = status.cursors.iter().max_by_key(|cursor| cursor.last_slot);
    let ranges = status.datasets.iter().flat_map(|dataset| &dataset.ranges);
    let last_slot = ranges.map(|range| range.last_slot).chain(newest.map(|it| it.last_slot)).max();
    html! {
        dl.figures {
            div { dt { "Rows" } dd { (count(status.tables.values().map(|counts| counts.rows).sum())) } }
            @if let Some(slot) = last_slot { div { dt { "Last slot" } dd { (count(slot)) } } }
            @if let Some(lag) = newest.and_then(|it| it.lag) { div { dt { "Lag, in slots" } dd { (count(lag)) } } }
            @if let Some(time) = newest.and_then(|it| it.committed_at) {
                div { dt { "Last commit, UTC" } dd { (cells::time(time)) } }
            }
            div { dt { "Undecoded" } dd { (count(status.undecoded.iter().map(|it| it.rows).sum())) } }
        }
    }
}

fn rows_over_time(rows: &BTreeMap<u64, u64>, seconds: u64) -> Markup {
    let points =
        Vec::from_iter(rows.iter().map(|(&time, &rows)| Point { time, value: rows as f64 }));
    let period = match seconds {
        ..120 => format!("{seconds} s"),
        120..7_200 => format!("{} minutes", seconds / 60),
        7_200..172_800 => format!("{} hours", seconds / 3_600),
        _ => format!("{} days", seconds / 86_400),
    };
    html! {
        @if !points.is_empty() {
            h2 { "Rows over time" }
            (charts::over_time(&format!("Rows in {period}"), &points, seconds, Shape::Bars))
        }
    }
}

fn datasets(status: &Status) -> Markup {
    let ranges = || status.datasets.iter().flat_map(|dataset| &dataset.ranges);
    let first = ranges().map(|range| range.first_slot).min();
    let last = ranges().map(|range| range.last_slot).max();
    let Some((first, last)) = first.zip(last) else { return html! {} };
    let all = Vec::from_iter(status.datasets.iter().map(|it| dataset(it, first, last)));
    let (shown, folded) = all.split_at(all.len().min(MAX_UNFOLDED));
    html! {
        h2 { "Slots held" }
        div.ends { span { (count(first)) } span { i {} " held " i.partial {} " from files, or pruned " i.hole {} " hole" } span { (count(last)) } }
        @for dataset in shown { (dataset) }
        @if !folded.is_empty() {
            details { summary { (folded.len()) " more datasets" } @for dataset in folded { (dataset) } }
        }
    }
}

fn dataset(dataset: &DatasetStatus, first: u64, last: u64) -> Markup {
    let lines = dataset.lines();
    let verdict = match dataset.holes.len() {
        0 if lines.iter().all(|line| line.is_whole) => "no hole".into(),
        0 => "not every block".into(),
        1 => "1 hole".into(),
        holes => format!("{holes} holes"),
    };
    html! {
        details.dataset {
            summary {
                span { (dataset.title) }
                span.none { (verdict) }
                (charts::slots(&lines, first, last))
            }
            ul { @for line in &lines { li { (line.first_slot) " to " (line.last_slot) ": " (line.state) } } }
            @if !dataset.holes.is_empty() {
                p { "To fill a hole, run " code { "carbon index" } " with a " code { "--from-slot" } " at or before it." }
            }
        }
    }
}

fn tables(status: &Status, catalog: &Catalog) -> Markup {
    let (filled, empty): (Vec<_>, Vec<_>) =
        status.tables.iter().partition(|(_, counts)| counts.rows > 0);
    let link = |name: &str| html! { a href=(Link::to("table", name)) { (name) } };
    let rows = html! {
        @for (name, counts) in &filled {
            li {
                span { (link(name)) @if catalog.rollup(name).is_some() { " " span.tag { "rollup" } } }
                span {
                    @for (fit, rows) in counts.by_fit.iter().filter(|(fit, _)| ["short", "long"].contains(&fit.as_str())) {
                        span.none { (count(*rows)) " " (fit) " of " }
                    }
                    (count(counts.rows))
                }
            }
        }
        @for view in &catalog.listing.views.readable { li { span { (link(&view.name)) " " span.tag { "view" } } } }
    };
    html! {
        h2 { "Tables" }
        ul.tables { (rows) }
        @for problem in &catalog.listing.views.problems { p.warning { "A view cannot be read: " (problem) } }
        @if !empty.is_empty() {
            details {
                summary { (count(empty.len() as u64)) " with no rows" }
                ul.tables { @for (name, _) in empty { li { (link(name)) } } }
            }
        }
    }
}

fn undecoded(status: &Status) -> Markup {
    let rows = html! {
        (headings(&["Program", "Name", "Reason", "Rows"]))
        tbody {
            @for kind in &status.undecoded {
                @let link = Link::to("table", "carbon_undecoded").filter("program", "eq", &kind.program);
                tr {
                    td { (cells::address(&kind.program)) }
                    td { (kind.name.as_deref().unwrap_or_default()) }
                    td { (kind.reason) }
                    td { a href=(link.filter("reason", "eq", &kind.reason)) { (count(kind.rows)) } }
                }
            }
        }
    };
    html! {
        @if !status.undecoded.is_empty() {
            h2 { "Undecoded" }
            p { "No IDL reads these. Their bytes are kept, and " code { "carbon redecode" } " reads them with a better one." }
            (scrolling("Undecoded", rows))
        }
    }
}

fn cursors(status: &Status) -> Markup {
    let rows = html! {
        (headings(&["Cursor", "Slots", "State", "Lag", "Last commit, UTC"]))
        tbody {
            @for cursor in &status.cursors {
                tr {
                    td { (cursor.name) }
                    td { (cursor.first_slot) " to " (cursor.last_slot) }
                    td { @if cursor.proven { "proven by hashes" } @else { "on the node's word" } }
                    td { @if let Some(slots) = cursor.lag { (count(slots)) " slots" } }
                    td { @if let Some(time) = cursor.committed_at { (cells::time(time)) } }
                }
            }
            @for hole in &status.holes {
                tr { td {} td { (hole.first_slot) " to " (hole.last_slot) } td colspan="3" { strong { "not held" } } }
            }
        }
    };
    html! { @if !status.cursors.is_empty() { h2 { "Cursors" } (scrolling("Cursors", rows)) } }
}
