//! The indexer that the settings describe.

use std::{sync::Arc, time::Duration};

use anyhow::ensure;
use carbon_core::{error::CarbonResult, pipeline::cancel_on_signal};
use carbon_datasets::CallCounts;
use carbon_idl::Decoder;
use carbon_indexer::{Accounts, Indexer, Sources};
use carbon_prometheus_metrics::{PrometheusMetrics, PrometheusServerConfig};
use carbon_rpc::Rpc;
use carbon_webhook_sink::Webhooks;
use tokio_util::sync::CancellationToken;

use crate::{
    settings::{config::DEFAULT_DB, database::Database, datasets::Chosen, shared::Settings},
    terminal::errors::{plain, tell},
};

const A_DAY: Duration = Duration::from_secs(86_400);

/// An indexer with its database, which a signal stops.
pub(crate) struct Job<'a> {
    settings: &'a Settings,
    pub(crate) decoder: Decoder,
    datasets: Chosen,
    pub(crate) indexer: Indexer,
    pub(crate) store: Database,
    pub(crate) exporter: Option<Arc<PrometheusMetrics>>,
    /// With `--program all`, every call that is read.
    pub(crate) call_counts: Option<CallCounts>,
    pub(crate) stopped: CancellationToken,
}

impl Settings {
    /// Loads the IDLs. Those on chain come from `rpc`, unless another node is named.
    pub(crate) async fn decoder(&self, rpc: Option<&Rpc>) -> anyhow::Result<Decoder> {
        if !self.selection.idls.are_given() {
            ensure!(
                self.datasets.are_given(),
                "no IDL was given; name one with --idl FILE or --program NAME, or a table that needs none with --dataset"
            );
            ensure!(!self.crawl.keeps_accounts(), "--accounts needs a program's IDL");
            return Ok(Decoder::new());
        }
        self.selection.decoder(self.connection.node(rpc)?.as_ref()).await
    }

    pub(crate) fn db(&self) -> &std::path::Path {
        self.db.as_deref().unwrap_or(DEFAULT_DB.as_ref())
    }
}

impl<'a> Job<'a> {
    pub(crate) fn new(
        settings: &'a Settings,
        decoder: Decoder,
        sources: Sources,
    ) -> anyhow::Result<Self> {
        let Settings { selection, crawl, .. } = settings;
        let store = Database::at(settings.db())?;
        if !settings.webhook.is_empty() {
            store.sql_for("a webhook")?;
        }
        if !settings.index.is_empty() {
            store.sql_for("--index")?;
        }
        if !settings.rollup.is_empty() {
            store.sql_for("a rollup")?;
        }
        if settings.lookups == Some(true) {
            store.sql_for("--lookups")?;
        }
        let datasets = settings.datasets.choose(&selection.idls, &decoder)?;
        let mut indexer = datasets.add_to(Indexer::new(sources).programs(&decoder));
        selection.slots()?;
        if let Some(slot) = selection.from_slot {
            indexer = indexer.from_slot(slot);
        }
        if let Some(slot) = selection.to_slot {
            indexer = indexer.to_slot(slot);
        }
        if selection.include_failed == Some(true) {
            indexer = indexer.include_failed();
        }
        for table in &settings.only {
            indexer = indexer.only(table);
        }
        let call_counts = selection.idls.are_all().then(CallCounts::default);
        if let Some(counts) = &call_counts {
            ensure!(
                !crawl.keeps_accounts() && crawl.by_address != Some(true),
                "--program all takes neither --accounts nor --by-address, which would ask the node for most of the chain; name the programs"
            );
            let indexed = settings.index.iter().map(|index| index.table().to_owned());
            let sent = settings.webhook.iter().flat_map(|webhook| webhook.tables.clone());
            let rolled_up = settings.rollup.iter().map(|rollup| rollup.source().to_owned());
            let needed_at_once = indexed.chain(sent).chain(rolled_up);
            indexer = indexer.make_tables_at_first_row(needed_at_once).count_calls(counts.clone());
        }
        if settings.reindex == Some(true) {
            indexer = indexer.reindex();
        }
        if let Some(days) = settings.keep_days {
            indexer = indexer.keep(A_DAY * days.get());
        }
        if let Some(name) = &crawl.cursor {
            indexer = indexer.cursor(name);
        }
        let snapshot = settings.snapshot()?;
        if crawl.keeps_accounts() {
            let store = store.sql_for("--accounts")?;
            let mut accounts = match crawl.account_history {
                Some(true) => Accounts::with_history(decoder.clone(), store),
                _ => Accounts::new(decoder.clone(), store),
            };
            if let Some(seconds) = crawl.snapshot_every {
                accounts = accounts.snapshot_every(Duration::from_secs(seconds.get().into()));
            }
            if let Some(snapshot) = snapshot {
                accounts = accounts.snapshot(snapshot);
            }
            indexer = indexer.accounts(accounts);
        }
        let server =
            |address| PrometheusServerConfig::new().listen_addr(address).enable_cors(false);
        let exporter =
            settings.metrics.map(|it| Arc::new(PrometheusMetrics::with_server(server(it))));
        if let Some(exporter) = &exporter {
            indexer = indexer.metrics(exporter.clone());
        }
        let is_narrowed =
            datasets.can_be_narrowed() && settings.datasets.follow_programs(&selection.idls);
        if is_narrowed && settings.datasets.all_transactions.is_none() {
            tell(
                "The tables of --dataset get only the transactions that call the named programs; add --all-transactions for all",
            );
        }
        let stopped = indexer.handle().stop_token().clone();
        cancel_on_signal(&stopped).map_err(plain)?;
        Ok(Self { settings, decoder, datasets, indexer, store, exporter, call_counts, stopped })
    }

    /// What decides the rows. A backfill and its workers must agree on it.
    pub(crate) fn fingerprint(&self) -> String {
        let mut fingerprint = format!("IDLs {}", self.decoder.digest());
        if self.settings.selection.include_failed == Some(true) {
            fingerprint += " and --include-failed";
        }
        for table in std::collections::BTreeSet::from_iter(&self.settings.only) {
            fingerprint += &format!(" and --only {table}");
        }
        if let Some(datasets) = self.datasets.fingerprint() {
            fingerprint += &format!(" and {datasets}");
        }
        fingerprint
    }

    /// The store must be open.
    pub(crate) async fn build_indexes(&self) -> anyhow::Result<()> {
        for index in &self.settings.index {
            self.unless_stopped(self.store.sql_for("--index")?.build_index(index)).await?;
        }
        if self.settings.lookups == Some(true) {
            self.unless_stopped(self.store.sql_for("--lookups")?.build_lookups()).await?;
        }
        Ok(())
    }

    /// Makes the tables and the rollups, if anything needs them before the run. A misspelt index should
    /// not wait for the end of a backfill to be noticed.
    pub(crate) async fn prepare(&self) -> anyhow::Result<()> {
        let Settings { index, rollup, lookups, serving, .. } = self.settings;
        if index.is_empty() && rollup.is_empty() && lookups.is_none() && serving.listen.is_none() {
            return Ok(());
        }
        self.unless_stopped(async {
            Ok(self.indexer.create_tables(&mut self.store.clone()).await?)
        })
        .await?;
        for rollup in rollup {
            let store = self.store.sql_for("a rollup")?;
            self.stopped.run_until_cancelled(store.define_rollup(rollup)).await.transpose()?;
        }
        for index in &self.settings.index {
            self.unless_stopped(self.store.sql_for("--index")?.check_index(index)).await?;
        }
        Ok(())
    }

    /// Does `work` while the webhooks are sent, and then waits until they have caught up. `source` is the
    /// node that is being read, if any.
    pub(crate) async fn with_webhooks<T>(
        &self,
        source: Option<&Rpc>,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        let settings = self.settings;
        if settings.webhook.is_empty() {
            return work.await;
        }
        let subscribe = async {
            let mut store = self.store.sql_for("a webhook")?.clone();
            let webhooks = settings.webhooks(settings.connection.node(source)?.as_ref()).await?;
            self.indexer.create_tables(&mut store).await?;
            anyhow::Ok(Webhooks::subscribe(&store, webhooks).await?)
        };
        let Some(webhooks) = self.stopped.run_until_cancelled(subscribe).await.transpose()? else {
            return work.await;
        };
        let outcome = webhooks.send_during(work).await??;
        self.stopped.run_until_cancelled(webhooks.catch_up()).await.transpose()?;
        webhooks.close().await?;
        Ok(outcome)
    }

    /// Does `work`, but drops it or leaves it out once a signal has come.
    async fn unless_stopped(
        &self,
        work: impl Future<Output = CarbonResult<impl Sized>>,
    ) -> anyhow::Result<()> {
        self.stopped.run_until_cancelled(work).await.transpose().map(drop).map_err(plain)
    }
}
