//! One slot: its block, and the transactions that have rows.

use std::collections::{BTreeMap, BTreeSet};

use carbon_store::reader::{Comparison, Select, TableInfo};
use maud::html;

use crate::{
    explorer::{
        cells::{self, count},
        frame::{Context, Failure, View, headings, scrolling},
        parameters::Link,
    },
    search::{Found, slot_cell},
};

/// Far more than a block gives one table.
const MAX_ROWS: usize = 100_000;
const BLOCKS: &str = "solana_blocks";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Transaction<'a> {
    index: Option<u64>,
    signature: &'a str,
}

pub(super) async fn view(context: Context<'_>, slot: u64) -> Result<View, Failure> {
    let mut search = context.search();
    search.max_bytes = context.database.limits.memory;
    let found = search
        .in_each(TableInfo::is_by_slot, |table| {
            let select =
                Select::new(table, MAX_ROWS).filter("slot", Comparison::Eq(slot_cell(slot)));
            if select.table().name == BLOCKS { select } else { select.only(["tx_index"]) }
        })
        .await?;
    let mut transactions = BTreeMap::<_, BTreeSet<_>>::new();
    for row in found.iter().filter(|it| it.table.is_by_transaction()).flat_map(Found::rows) {
        let index = row.get("tx_index").number();
        let transaction = Transaction { index, signature: row.get("signature").as_str() };
        transactions.entry(transaction).or_default().insert(row.table.name.as_str());
    }
    let rows = html! {
        (headings(&["Index", "Signature", "Has rows in"]))
        tbody {
            @for (Transaction { index, signature }, tables) in &transactions {
                tr {
                    td { @if let Some(index) = index { (index) } }
                    td { (cells::signature(signature, Some(slot))) }
                    td.none { (Vec::from_iter(tables.iter().copied()).join(", ")) }
                }
            }
        }
    };

    let body = html! {
        h1 { "Slot " (count(slot)) }
        nav.pages aria-label="Slots" {
            @if let Some(slot) = slot.checked_sub(1) { a href=(Link::to("slot", slot)) rel="prev" { "Previous" } }
            @if let Some(slot) = slot.checked_add(1) { a href=(Link::to("slot", slot)) rel="next" { "Next" } }
        }
        @for block in found.iter().filter(|it| it.table.name == BLOCKS).flat_map(Found::rows) {
            (cells::fields(block, |column| column.name == "slot"))
        }
        @if found.is_empty() {
            p.empty { "No table has a row in this slot. It was skipped, had nothing that is indexed, or is outside the slots that the "
                a href="?" { "overview" } " shows." }
        } @else {
            h2 { "Rows" }
            ul.tables {
                @for Found { table, page } in &found {
                    li {
                        a href=(Link::to("table", &table.name).filter("slot", "eq", slot)) { (table.name) }
                        span { (count(page.rows.len() as u64)) }
                    }
                }
            }
        }
        @if !transactions.is_empty() { h2 { "Transactions" } (scrolling("Transactions", rows)) }
    };
    Ok(View { title: format!("Slot {slot}"), body })
}
