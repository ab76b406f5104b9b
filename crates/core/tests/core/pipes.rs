//! The five kinds of pipe, and what happens when parts of a pipeline fail.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use carbon_core::{
    datasource::{AccountUpdate, Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    metrics::{MetricsExporter, MetricsSnapshot},
    pipeline::Pipeline,
};
use carbon_test_utils::{AnyData, Recorder, Replay, block_details, key, transaction};
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

use crate::{call, carbon_surface::All, run};

/// A datasource whose `consume` is a closure.
pub(crate) struct Source<F>(pub(crate) F);

pub(crate) struct Outlet(DatasourceId, Sender<(Update, DatasourceId)>);

impl Outlet {
    pub(crate) async fn send(&self, slot: u64) -> CarbonResult<()> {
        let sent = self.1.send((block_details(slot), self.0.clone())).await;
        sent.map_err(|_| Error::Custom("closed".into()))
    }
}

#[async_trait]
impl<F, Fut> Datasource for Source<F>
where
    F: Fn(Outlet, CancellationToken) -> Fut + Send + Sync,
    Fut: Future<Output = CarbonResult<()>> + Send,
{
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        self.0(Outlet(id, sender), token).await
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::BlockDetails]
    }
}

pub(crate) fn account(slot: u64, lamports: u64, signed: bool) -> Update {
    let account = solana_account::Account { lamports, owner: key("dex"), ..Default::default() };
    let transaction_signature = signed.then(|| [1; 64].into());
    AccountUpdate { pubkey: key("pool"), account, slot, transaction_signature }.into_update()
}

#[tokio::test]
async fn each_update_reaches_its_pipes_in_order() {
    let swaps = transaction(2, 0, [call("router").calls(call("dex")), call("dex")]);
    let updates = [
        account(1, 5, false),
        Update::Transaction(swaps.into()),
        account(3, 0, false),
        block_details(4),
    ];
    let seen = Recorder::default();
    let builder = Pipeline::builder()
        .datasource(Replay::new(updates))
        .datasource(Replay::new([]))
        .block_details(seen.clone())
        .account_deletions(seen.clone())
        .transaction::<All, _>(seen.clone())
        .instruction(AnyData(None), seen.clone())
        .instruction(AnyData(None), seen.clone())
        .account(AnyData(None), seen.clone());
    run(builder).await.unwrap();
    assert_eq!(seen.notes().join(" "), "1 2:0 2:0.0 2:1 2:0 2:0.0 2:1 2x2 3 4");
}

#[tokio::test]
async fn one_pipes_error_spares_the_other_pipes_and_instructions() {
    let (failing, other) = (Recorder::default().failing_on("1:0"), Recorder::default());
    let builder = Pipeline::builder()
        .datasource(Replay::transactions(
            [1, 2].map(|slot| transaction(slot, 0, [call("a"), call("b")])),
        ))
        .instruction(AnyData(None), failing.clone())
        .instruction(AnyData(None), other.clone())
        .transaction::<All, _>(other.clone());
    run(builder).await.unwrap();
    assert_eq!(failing.notes().join(" "), "1:1 2:0 2:1");
    assert_eq!(other.notes().join(" "), "1:0 1:1 1x0 2:0 2:1 2x0");
}

#[tokio::test(start_paused = true)]
async fn a_slow_pipe_behind_a_small_channel_gets_everything() {
    let seen = Recorder::default().slow(Duration::from_secs(1));
    let builder = Pipeline::builder().datasource(Replay::new((0..300).map(block_details)));
    run(builder.block_details(seen.clone()).channel_buffer_size(1)).await.unwrap();
    assert_eq!(seen.notes(), (0..300).map(|slot| slot.to_string()).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn failed_and_panicked_sources_fail_the_run_after_the_others_end() {
    let seen = Recorder::default();
    let late = Source(|outlet: Outlet, _| async move {
        tokio::time::sleep(Duration::from_secs(100)).await;
        outlet.send(7).await
    });
    let builder = Pipeline::builder()
        .datasource_with_id(
            Source(|_, _| async { Err(Error::Custom("no route".into())) }),
            DatasourceId::new_named("dead"),
        )
        .datasource_with_id(
            Source(|_, _| async { panic!("oops") }),
            DatasourceId::new_named("buggy"),
        )
        .datasource(late)
        .block_details(seen.clone());
    let error = run(builder).await.unwrap_err();
    assert!(
        error.contains("dead: no route") && error.contains("buggy: ") && error.contains("oops"),
        "{error}"
    );
    assert_eq!(seen.notes(), ["7"]);
}

#[tokio::test(start_paused = true)]
async fn a_source_lives_as_long_as_its_senders() {
    let seen = Recorder::default();
    let detached = Source(|outlet: Outlet, _| async move {
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_secs(100)).await;
            outlet.send(7).await
        });
        Ok(())
    });
    let senderless = Source(|_, _| std::future::pending());
    run(Pipeline::builder()
        .datasource(detached)
        .datasource(senderless)
        .block_details(seen.clone()))
    .await
    .unwrap();
    assert_eq!(seen.notes(), ["7"]);
}

#[tokio::test]
async fn a_channel_of_no_size_is_refused() {
    assert!(Pipeline::builder().channel_buffer_size(0).build().is_err());
    let mut pipeline = Pipeline::builder().build().unwrap();
    pipeline.channel_buffer_size = 0;
    assert!(pipeline.run().await.is_err());
}

#[derive(Default)]
struct Exporter(Mutex<Vec<&'static str>>);

impl MetricsExporter for Exporter {
    fn initialize(self: Arc<Self>) -> CarbonResult<()> {
        self.0.lock().unwrap().push("initialize");
        Ok(())
    }

    fn export(&self, _: &MetricsSnapshot) -> CarbonResult<()> {
        self.0.lock().unwrap().push("export");
        Err(Error::Custom("full".into()))
    }

    fn shutdown(&self) -> CarbonResult<()> {
        self.0.lock().unwrap().push("shutdown");
        Ok(())
    }
}

#[tokio::test]
async fn an_exporters_error_fails_a_run_that_can_be_spawned() {
    let exporter = Arc::new(Exporter::default());
    let mut pipeline = Pipeline::builder().metrics(exporter.clone()).build().unwrap();
    assert!(tokio::spawn(async move { pipeline.run().await }).await.unwrap().is_err());
    assert_eq!(*exporter.0.lock().unwrap(), ["initialize", "export", "shutdown"]);
}
