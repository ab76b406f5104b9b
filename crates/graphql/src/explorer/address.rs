//! One address: its state, transfers and swaps, newest first.

use std::{cmp::Reverse, sync::Arc};

use carbon_store::reader::{Comparison, Select, TableInfo};
use maud::{Markup, html};

use crate::{
    explorer::{
        cells,
        frame::{Context, Failure, View},
        parameters::Link,
    },
    search::{Found, Row, slot_cell},
};

/// How many rows are read for each column that may hold the address.
const PAGE_ROWS: usize = 50;
const VERSIONS: usize = 20;

/// A table in which addresses are looked for.
struct Activity {
    title: &'static str,
    table: &'static str,
    columns: &'static [&'static str],
}

const ACTIVITIES: [Activity; 2] = [
    Activity {
        title: "Swaps",
        table: "solana_swaps",
        columns: &[
            "input_amount",
            "input_mint",
            "output_amount",
            "output_mint",
            "block_time",
            "signature",
            "dex",
            "pool",
            "trader",
            "slot",
        ],
    },
    Activity {
        title: "Transfers",
        table: "solana_transfers",
        columns: &[
            "kind",
            "amount",
            "mint",
            "source_owner",
            "destination_owner",
            "block_time",
            "signature",
            "source",
            "destination",
            "slot",
        ],
    },
];

pub(super) async fn view(context: Context<'_>, address: &str) -> Result<View, Failure> {
    let until = context.parameters.number("until")?;
    let last_slot = until.unwrap_or(u64::MAX);
    let state = context.search().account(address).await?;
    let versions = context.search().versions(address, last_slot, VERSIONS).await?;
    let mut sections = Vec::new();
    for activity in &ACTIVITIES {
        if let Some(table) = context.catalog.table(activity.table) {
            sections.extend(activity.section(context, table, address, last_slot).await?);
        }
    }

    let body = html! {
        h1 { "Address" }
        p.key { (address) }
        @if let Some(slot) = until {
            p { "Up to slot " (slot) ". " a href=(Link::to("address", address)) { "Show the newest" } }
        }
        @for row in state.iter().flat_map(Found::rows) {
            h2 { "State" }
            p { "In " a href=(Link::to("table", &row.table.name)) { (row.table.name) } }
            (cells::fields(row, |column| column.name == "pubkey"))
        }
        @for found in &versions { (history(found, address)) }
        @for section in &sections { (section) }
        @if state.is_none() && versions.is_empty() && sections.is_empty() {
            p.empty {
                "No transfer, swap or state of this address is held. " code { "--dataset transfers,swaps" }
                " keeps the first two, and " code { "--accounts" } " the state. To look for it in a program's table, "
                "open that from the " a href="?" { "overview" } " and filter it."
            }
        }
    };
    Ok(View { title: format!("Address {address}"), body })
}

fn history(found: &Found, address: &str) -> Markup {
    let name = &found.table.name;
    let columns = found.table.columns.iter().skip(1).map(|column| column.name.as_str());
    html! {
        h2 { "Versions" }
        (cells::grid(name, &Vec::from_iter(columns), &Vec::from_iter(found.rows())))
        nav.pages { a href=(Link::to("table", name).filter("pubkey", "eq", address)) { "All of them, in " (name) } }
    }
}

impl Activity {
    /// `None` if the address has no rows here. Each column is searched alone, so that its index gives
    /// the order.
    async fn section(
        &self,
        context: Context<'_>,
        table: &Arc<TableInfo>,
        address: &str,
        last_slot: u64,
    ) -> Result<Option<Markup>, Failure> {
        let selects = Vec::from_iter(table.address_columns().iter().map(|column| {
            Select::new(Arc::clone(table), PAGE_ROWS)
                .filter(column, Comparison::Eq(address.into()))
                .filter("slot", Comparison::Lte(slot_cell(last_slot)))
                .descending()
        }));
        let max_bytes = context.max_bytes();
        let pages =
            context.database.read(move |reader| reader.select_each(&selects, max_bytes)).await?;
        let found =
            Vec::from_iter(pages.into_iter().map(|page| Found { table: Arc::clone(table), page }));

        let mut rows = Vec::from_iter(found.iter().flat_map(Found::rows));
        rows.sort_by_key(|&row| Reverse(place(row)));
        rows.dedup_by_key(|row| row.cells);
        let Some(newest_slot) = rows.first().and_then(|row| row.slot()) else { return Ok(None) };
        let last_read = |found: &Found| found.page.next.as_ref().and(found.rows().last()?.slot());
        // In this slot and the earlier ones, some column has rows that were not read.
        let cut = found.iter().filter_map(last_read).max();
        let is_crowded = cut == Some(newest_slot);
        let older = if is_crowded { newest_slot.checked_sub(1) } else { cut };
        rows.retain(|row| row.slot() > older);

        let crowded = table
            .address_columns()
            .iter()
            .zip(&found)
            .filter(|(_, it)| is_crowded && last_read(it) == cut);
        Ok(Some(html! {
            h2 { (self.title) }
            (cells::grid(self.title, self.columns, &rows))
            nav.pages {
                @for (column, _) in crowded {
                    a href=(Link::to("table", self.table).filter(column, "eq", address)) { "Slot " (newest_slot) " has more as " (column) }
                }
                @if let Some(slot) = older { a href=(Link::to("address", address).and("until", slot)) { "Older" } }
            }
        }))
    }
}

/// Where in the chain a row is. Its signature comes last, for rows that lack the rest.
fn place(row: Row<'_>) -> impl Ord {
    let numbers = ["slot", "tx_index", "call_index", "ordinal"].map(|name| row.get(name).number());
    (numbers, row.get("signature").as_str())
}
