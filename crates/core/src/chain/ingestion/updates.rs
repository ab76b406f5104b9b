//! A source of blocks, as a source of lone updates.

use tokio::sync::mpsc::{self, Sender};
use tokio_util::sync::CancellationToken;

use crate::{
    block::BlockSource,
    chain::linker::{Linker, Step},
    checkpoint::Checkpoint,
    datasource::{DatasourceId, Update},
    error::{CarbonResult, Error},
};

/// All of `Datasource::consume` for a source of blocks: sends their updates one by one.
///
/// # Errors
///
/// Fails if the source does, or if the receiver closes.
pub async fn send_updates(
    source: &dyn BlockSource,
    id: DatasourceId,
    sender: Sender<(Update, DatasourceId)>,
    cancellation_token: CancellationToken,
) -> CarbonResult<()> {
    let (steps, mut receiver) = mpsc::channel(1);
    let linker = Linker {
        checkpoint: Checkpoint::default(),
        interest: source.defaults(),
        source_index: 0,
        steps,
    };
    let flatten = async move {
        while let Some((step, _)) = receiver.recv().await {
            let Step::Apply(block, _) = step else { continue };
            for update in block.into_updates() {
                sender.send((update, id.clone())).await.map_err(Error::receiver_closed)?;
            }
        }
        Ok(())
    };
    let both = async {
        let (read, sent): (_, CarbonResult<()>) = tokio::join!(linker.run(source), flatten);
        sent.and(read)
    };
    cancellation_token.run_until_cancelled(both).await.unwrap_or(Ok(()))
}
