//! One column of a rollup, over time.

use carbon_store::{Aggregate, Cell, Rollup, reader::ColumnInfo};
use maud::{Markup, html};

use crate::{
    explorer::{
        cells,
        charts::{self, Point, Shape},
        frame::{Context, Failure},
        parameters::Link,
        table_query::TableQuery,
    },
    search::{Found, Row},
};

/// The newest rows, of which the chart is made.
const MAX_ROWS: usize = 10_000;
const MAX_PERIODS: usize = 500;

/// Nothing, if the rollup has no time or no number.
pub(super) async fn section(
    context: Context<'_>,
    query: &TableQuery<'_>,
    rollup: &Rollup,
) -> Result<Markup, Failure> {
    let table = query.table;
    let totals = rollup.total_columns().filter_map(|name| table.column(name));
    let choices = Vec::from_iter(totals.filter(|column| column.holds_numbers()));
    let aggregate = |column: &ColumnInfo| rollup.aggregate(&column.name);
    let chosen = (choices.iter())
        .find(|column| context.parameters.get("chart") == Some(&column.name))
        .or_else(|| choices.iter().find(|column| aggregate(column) == Some(&Aggregate::Count)))
        .or(choices.first());
    let Some(&column) = chosen else { return Ok(html! {}) };
    let Some(time) = rollup.time_column() else { return Ok(html! {}) };
    let Some(seconds) = rollup.period_seconds() else { return Ok(html! {}) };

    let read = [time, &column.name].into_iter().chain(column.decimals.as_deref());
    let select = query.filtered(MAX_ROWS)?.descending().only(read).max_bytes(context.max_bytes());
    let page = context.database.read(move |reader| reader.select(&select)).await?;
    let series = Series::of(&Found { table: table.clone(), page }, time, column);
    let adds_up = matches!(aggregate(column), Some(Aggregate::Count | Aggregate::Sum(_)));
    let label = match series.has_several_groups {
        true => format!("{}, of all these groups", column.name),
        false => column.name.clone(),
    };
    Ok(html! {
        nav.choices aria-label="Column to chart" {
            @for choice in &choices {
                a href=(context.parameters.link().with("chart", &choice.name))
                    aria-current=[(choice.name == column.name).then_some("true")] { (choice.name) }
            }
        }
        @if series.is_too_wide || (series.has_several_groups && !adds_up) {
            p.empty { "A chart of " code { (column.name) } " needs fewer groups. Follow a row's chart link, or add a filter." }
        } @else {
            (charts::over_time(&label, &series.points, seconds, if adds_up { Shape::Bars } else { Shape::Line }))
        }
    })
}

/// The link to the rows that differ from `row` only in their time.
pub(super) fn link_to_group(rollup: &Rollup, row: Row) -> Link {
    let mut link = Link::to("table", rollup.name());
    let others = rollup.group_columns().filter(|&name| Some(name) != rollup.time_column());
    for column in others.filter_map(|name| row.table.column(name)) {
        link = match row.get(&column.name) {
            Cell::Null => link.filter(&column.name, "null", ""),
            value => link.filter(&column.name, "eq", cells::plain(value, column.ty)),
        };
    }
    link
}

/// For each period, the sum of its groups' values.
struct Series {
    points: Vec<Point>,
    has_several_groups: bool,
    /// Whether one period has more rows than were read.
    is_too_wide: bool,
}

impl Series {
    /// `found` has the newest rows first.
    fn of(found: &Found, time_column: &str, column: &ColumnInfo) -> Self {
        let mut points = Vec::<Point>::new();
        let mut has_several_groups = false;
        for row in found.rows() {
            let raw = || cells::plain(row.get(&column.name), column.ty);
            let value = cells::in_whole_tokens(row, column).unwrap_or_else(raw).parse::<f64>();
            let Ok(value) = value else { continue };
            let Some(time) = row.get(time_column).number() else { continue };
            match points.last_mut().filter(|last| last.time == time) {
                Some(last) => {
                    last.value += value;
                    has_several_groups = true;
                }
                None => points.push(Point { time, value }),
            }
        }
        // The oldest period may have more rows than were read.
        let is_cut = found.page.next.is_some();
        if is_cut {
            points.pop();
        }
        points.truncate(MAX_PERIODS);
        points.sort_by_key(|point| point.time);
        Self { is_too_wide: is_cut && points.is_empty(), points, has_several_groups }
    }
}
