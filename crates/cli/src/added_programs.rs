//! Bringing programs that were added to a cursor up to where its others are.

use carbon_core::store::Store;
use carbon_store::{CursorStatus, RecordWriter, SqlStore};

use crate::{
    crawl::BACKFILL_MARK,
    node_run::{NodeRun, Scope},
    plain,
    progress::{self, Reading},
};

/// For a longer backfill than this, the other programs go on following the tip meanwhile.
const WORTH_WAITING_SLOTS: u64 = 1_000;

/// Returns when `cursor` can be resumed with every program, or when a signal has come.
pub(crate) async fn run(node: &NodeRun<'_>, cursor: &str) -> anyhow::Result<()> {
    let job = node.job;
    while !job.stopped.is_cancelled() {
        let mut store = SqlStore::new(&job.db);
        let held = store.cursors()?;
        let find = |name: &str| held.iter().find(|it| it.name == name);
        let Some(CursorStatus { programs, first_slot, finalized_slot, .. }) = find(cursor) else {
            break;
        };
        let (old, new): (Vec<_>, Vec<_>) =
            job.decoder.programs().partition(|it| programs.contains(&it.to_string()));
        if new.is_empty() || programs.iter().any(|it| it == "*") {
            break;
        }
        let names: Vec<_> = new.iter().map(ToString::to_string).collect();
        let own_cursor = format!("{cursor}{BACKFILL_MARK}{}", names.join(","));
        let done = find(&own_cursor).and_then(|it| it.finalized_slot);
        let Some(target) = finalized_slot.filter(|&slot| Some(slot) > done) else {
            RecordWriter::new(&job.decoder, store.writer());
            job.unless_stopped(store.open(None)).await?;
            return job.unless_stopped(store.merge_cursors(&own_cursor, cursor)).await;
        };

        log::warn!("backfilling {} for slots {first_slot} to {target}", names.join(", "));
        let scope = Scope {
            cursor: &own_cursor,
            programs: &new,
            from_slot: Some(*first_slot),
            to_slot: Some(target),
        };
        let backfill = node.builder(&store, &scope, None)?;
        let reading = Reading::of_pipeline(backfill.handle(), target);
        let mut backfill = backfill.tag("backfill").build().map_err(plain)?;
        let is_long = target - done.unwrap_or(*first_slot).min(target) > WORTH_WAITING_SLOTS;
        let scope = Scope { cursor, programs: &old, from_slot: Some(*first_slot), to_slot: None };
        let mut others =
            node.builder(&SqlStore::new(&job.db), &scope, None)?.build().map_err(plain)?;
        let handle = others.handle();
        let backfill = async { backfill.run().await.inspect(|()| handle.request_shutdown()) };
        let others = async {
            if is_long && job.selection.to_slot.is_none() && !old.is_empty() {
                others.run().await
            } else {
                Ok(())
            }
        };
        progress::show(reading, async { tokio::try_join!(backfill, others) })
            .await
            .map_err(plain)?;
    }
    Ok(())
}
