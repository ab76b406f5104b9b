//! Copying a database into another sink.

use carbon_table::{Sink, SinkError, status::Tally};
use tokio::sync::{mpsc, oneshot};

use crate::{
    error::Cause,
    query::export::{Exported, Source},
    sql_store::SqlStore,
};

impl SqlStore {
    /// Copies its datasets' rows of final blocks into `sink`, with their coverage, as they are at one
    /// moment. An indexer can then go on in `sink`. Running it again copies what is new.
    ///
    /// # Errors
    ///
    /// Fails if either side does. What was copied until then stays.
    pub async fn export(&self, sink: &mut impl Sink) -> Result<Exported, SinkError> {
        let (send_claim, claim) = oneshot::channel();
        let (send_held, held) = oneshot::channel();
        let (send_batch, mut batches) = mpsc::channel(1);
        let batch_rows = sink.policy().batch_rows.max(1) as u64;
        let store = self.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let outcome = store.read(|db| {
                db.batch(db.dialect().find_schema)?;
                db.allow_long_statements()?;
                let source = Source::read(db)?;
                // A channel closes only when the sink has failed, which is then what is reported.
                send_claim.send(source.claim()).map_err(|_| Cause::Closed)?;
                let held = held.blocking_recv().map_err(|_| Cause::Closed)?;
                let send = |batch| send_batch.blocking_send(batch).map_err(|_| Cause::Closed);
                source.batches(db, &held, batch_rows, send)?;
                Ok(source.left_out)
            });
            outcome.map_err(|cause| store.target.failure(cause))
        });

        let mut tally = Tally::default();
        if let Ok(claim) = claim.await
            && send_held.send(sink.open(&claim).await?).is_ok()
        {
            while let Some(batch) = batches.recv().await {
                sink.commit(&batch).await?;
                for table in batch.tables.iter() {
                    tally.tables.entry(table.schema.name.clone()).or_default().rows +=
                        table.rows.len() as u64;
                    tally.written += table.rows.len() as u64;
                }
            }
        }
        Ok(Exported { tally, left_out: reading.await?? })
    }
}
