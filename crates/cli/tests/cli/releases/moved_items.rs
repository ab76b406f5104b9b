//! Items that moved to another crate still have their released paths and signatures. This only has to
//! compile. `scripts/check-api` sees to the rest, and cannot follow these.
#![expect(dead_code, reason = "nothing here runs")]

use std::time::Duration;

use carbon_core::{
    block::Block,
    datasource::{DatasourceDisconnection, DatasourceId, Update},
    error::CarbonResult,
};
use carbon_rpc::{
    Break, Lifeline, Outbox, RecentKeys, Reconnect, Retry, RpcError, SlotBatcher, StreamOutbox,
    innermost_cause, timed,
};
use carbon_store::{
    AccountsStatus, Cell, ColumnType, CursorStatus, RowCounts, SlotRun, Status, Tally,
    UndecodedCount,
};
use tokio::sync::mpsc::Sender;

pub(crate) struct Source {
    reconnect: Reconnect,
}

impl Source {
    carbon_rpc::reconnect_options!();
}

fn options(source: Source) -> Duration {
    const RETRY: Retry = Retry::new(3, Duration::ZERO, Duration::MAX).multiplier(2.0);
    let Reconnect { stall_timeout, retry, notifier: _, .. } = source.retry(RETRY).reconnect;
    stall_timeout + retry.delay(1) + Retry::default().delay(1)
}

async fn reconnecting(mut lifeline: Lifeline) -> Result<Option<DatasourceDisconnection>, RpcError> {
    lifeline.connected();
    let cause: String = lifeline.describe("cause");
    for broken in [Break::Passing, Break::Unreachable, Break::Refused] {
        lifeline.broke(broken(cause.clone())).await?;
    }
    Ok(lifeline.last_slot().and_then(|slot| lifeline.alive(slot)))
}

async fn sending(sender: Sender<(Update, DatasourceId)>, update: Update) -> CarbonResult<()> {
    let outbox = Outbox::new(DatasourceId::new_unique(), sender).measured("count", "time");
    outbox.send(update.clone()).await?;
    timed("name", StreamOutbox::new(&outbox, "prefix").send(update)).await
}

fn batching(update: Update) -> CarbonResult<Vec<Block>> {
    let _: bool = RecentKeys::new(1).insert(1, "key");
    let mut batcher = SlotBatcher::new(1..=2);
    Ok(batcher.push(update)?.into_iter().chain(batcher.finish()).collect())
}

fn errors(error: std::io::Error) -> (String, Option<i64>) {
    (innermost_cause(&error), RpcError::from(error).code())
}

fn cells() -> (Vec<Cell>, Vec<ColumnType>) {
    use ColumnType::{Bool, Bytes, Decimal, Float, Integer, Json, Text};
    let mut cells = vec![Cell::Null, Cell::Integer(1), Cell::Float(1.0), Cell::Bytes(Vec::new())];
    cells.extend([Cell::Decimal, Cell::Text].map(|cell| cell(String::new())));
    cells.extend([Some(1_u64).into(), "text".into(), true.into()]);
    cells.extend(Cell::parse_integer("1"));
    (cells, vec![Bool, Integer, Decimal(20), Float, Text, Bytes, Json])
}

fn statuses(status: Status, tally: Tally) {
    let Status { format: _, cursors, holes, loose_slots, tables, undecoded, accounts, .. } = status;
    let CursorStatus { name: _, first_slot: _, last_slot: _, finalized_slot: _, .. } = &cursors[0];
    let CursorStatus { proven: _, programs: _, lag: _, committed_at: _, .. } = &cursors[0];
    let [SlotRun { first_slot: _, last_slot: _, .. }, _] = [holes[0], loose_slots[0]];
    let [RowCounts { rows: _, by_fit: _, .. }, _] = [&tables["table"], &tally.tables["table"]];
    let UndecodedCount { program: _, name: _, reason: _, rows: _, .. } = &undecoded[0];
    let AccountsStatus { snapshot_slot: _, stale_up_to: _, .. } = &accounts["program"];
    let _: u64 = tally.written;
}
