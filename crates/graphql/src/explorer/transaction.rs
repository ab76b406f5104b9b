//! One transaction: its calls as a tree, each with its events, swaps and transfers.

use std::collections::BTreeMap;

use carbon_store::{Cell, reader::ColumnInfo};
use maud::{Markup, html};

use crate::{
    explorer::{
        cells::{self, named},
        frame::{Context, Failure, View},
        parameters::Link,
    },
    search::{Found, Row},
};

/// The runtime nests calls a few deep. A deeper path is no call's.
const MAX_DEPTH: usize = 32;
const OF_THE_TRANSACTION: [&str; 5] = ["slot", "block_time", "tx_index", "fee_payer", "failed"];
const OF_THE_PLACE: [&str; 6] = ["signature", "path", "ordinal", "call_index", "duplicate", "via"];

/// A call, with the calls that it made. The root is the transaction.
#[derive(Default)]
struct Call<'a> {
    rows: Vec<Row<'a>>,
    /// By their place among its calls.
    inner: BTreeMap<u32, Call<'a>>,
}

/// What a row tells of its call, in the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Call,
    Swap,
    Transfer,
    Event,
}

pub(super) async fn view(context: Context<'_>, signature: &str) -> Result<View, Failure> {
    let found = context.search().transaction(signature, context.parameters.number("slot")?).await?;
    let Some(any) =
        found.iter().flat_map(Found::rows).max_by_key(|row| row.table.has_built_in("fee_payer"))
    else {
        return Err(Failure::not_found(html! {
            "No row is of the transaction " code { (signature) } ". It may be outside the slots that the "
            a href="?" { "overview" } " shows, call no program that is indexed, or have failed."
        }));
    };
    let (of_calls, others): (Vec<_>, Vec<_>) =
        found.iter().partition(|it| it.table.has_built_in("path"));
    let mut root = Call::default();
    of_calls.into_iter().flat_map(Found::rows).for_each(|row| root.insert(row));
    let summary = others.iter().find(|it| it.table.name == "solana_transactions");

    let body = html! {
        h1 { "Transaction" }
        p.key { (signature) }
        @match summary.and_then(|found| found.rows().next()) {
            Some(row) => (cells::fields(row, |column| column.name == "signature")),
            None => (cells::fields(any, |column| !OF_THE_TRANSACTION.contains(&column.name.as_str()))),
        }
        @if !(root.rows.is_empty() && root.inner.is_empty()) {
            h2 { "Calls" }
            (root.render(""))
        }
        @for found in others.iter().filter(|it| it.table.name != "solana_transactions") {
            @let names = found.table.columns.iter().map(|column| column.name.as_str());
            @let names = names.filter(|name| *name != "signature" && !OF_THE_TRANSACTION.contains(name));
            h2 { (found.table.name) }
            (cells::grid(&found.table.name, &Vec::from_iter(names), &Vec::from_iter(found.rows())))
        }
    };
    Ok(View { title: format!("Transaction {signature}"), body })
}

impl<'a> Call<'a> {
    fn insert(&mut self, row: Row<'a>) {
        let steps = row.get("path").as_str().split('.').map_while(|step| step.parse().ok());
        let call =
            steps.take(MAX_DEPTH).fold(self, |call, step| call.inner.entry(step).or_default());
        call.rows.push(row);
        call.rows.sort_by_key(|&row| (Kind::of(row), row.get("ordinal").number()));
    }

    /// An event in a log comes last, where a program nearly always writes it.
    fn render(&self, path: &str) -> Markup {
        let (events, others): (Vec<Row>, Vec<Row>) =
            self.rows.iter().partition(|&&row| Kind::of(row) == Kind::Event);
        html! {
            @for row in others { (item(row)) }
            @if !self.inner.is_empty() {
                ol.calls {
                    @for (step, call) in &self.inner {
                        @let path = if path.is_empty() { step.to_string() } else { format!("{path}.{step}") };
                        li {
                            span.path { (path) }
                            @if call.rows.is_empty() { p.none { "A call that is not indexed" } }
                            (call.render(&path))
                        }
                    }
                }
            }
            @for row in events { (item(row)) }
        }
    }
}

impl Kind {
    fn of(row: Row) -> Self {
        match row.table.name.as_str() {
            "solana_swaps" => Self::Swap,
            "solana_transfers" => Self::Transfer,
            _ if row.table.has_built_in("via") && *row.get("via") != Cell::Null => Self::Event,
            _ => Self::Call,
        }
    }
}

fn item(row: Row) -> Markup {
    let table = html! { a href=(Link::to("table", &row.table.name)) { (row.table.name) } };
    let (tag, headline) = match Kind::of(row) {
        Kind::Call => ("call", table),
        Kind::Event => ("event", table),
        Kind::Swap => (
            "swap",
            html! {
                (amount(row, "input_amount", "input_mint")) " for " (amount(row, "output_amount", "output_mint"))
                " at " (named(row, "pool"))
            },
        ),
        Kind::Transfer => (
            row.get("kind").as_str(),
            html! {
                (amount(row, "amount", "mint")) (party(row, "from", "source")) (party(row, "to", "destination"))
            },
        ),
    };
    let is_hidden = |column: &ColumnInfo| {
        let name = column.name.as_str();
        row.table.has_built_in(name)
            && (OF_THE_TRANSACTION.contains(&name) || OF_THE_PLACE.contains(&name))
    };
    html! {
        div.item {
            p { span.tag { (tag) } " " (headline) }
            details open[Kind::of(row) == Kind::Event] { summary { "Fields" } (cells::fields(row, is_hidden)) }
        }
    }
}

fn amount(row: Row, amount: &str, mint: &str) -> Markup {
    html! { strong { (named(row, amount)) } " " @if *row.get(mint) == Cell::Null { "SOL" } @else { (named(row, mint)) } }
}

/// The owner of the account in `column`, or else the account.
fn party(row: Row, word: &str, column: &str) -> Markup {
    let known = [format!("{column}_owner"), column.to_owned()]
        .into_iter()
        .find(|it| *row.get(it) != Cell::Null);
    html! { @if let Some(column) = known { " " (word) " " (named(row, &column)) } }
}
