//! The files as a [`Storage`].

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::PathBuf,
    time::Duration,
};

use async_trait::async_trait;
use carbon_bulk::{BulkSink, Draft, Failure, Merged, Plan, RowKindCount, Storage, StoredTable};
use carbon_table::SinkPolicy;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{aws::AmazonS3Builder, path::Path};

use crate::{
    file_name::FileName,
    place::Place,
    reader,
    staging::{FilePlan, STAGED, Staging, staged_file},
};

const MANIFESTS: &str = "_carbon/manifests";
/// Someone may be about to read the newest but one.
const MANIFESTS_KEPT: usize = 4;
const BATCH_ROWS: usize = 100_000;
const FOLDER_DELAY: Duration = Duration::from_secs(5);
/// Longer, since each request is paid for.
const BUCKET_DELAY: Duration = Duration::from_secs(30);
const FOOTERS_AT_ONCE: usize = 16;

/// A folder or a bucket of Parquet files, with a folder for each table.
pub struct ParquetFiles(Place);

impl ParquetFiles {
    /// In `folder`, which is made when it is first written.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self(Place::folder(folder.into()))
    }

    /// Under `prefix` in an S3 `bucket`, which must exist.
    ///
    /// # Errors
    ///
    /// Fails if the settings are at odds.
    pub fn in_bucket(
        settings: AmazonS3Builder,
        bucket: &str,
        prefix: &str,
    ) -> Result<Self, Failure> {
        Place::bucket(settings, bucket, prefix).map(Self)
    }

    /// At `parquet://FOLDER`, or at `s3://BUCKET/PREFIX` with the `AWS_*` variables.
    ///
    /// # Errors
    ///
    /// Fails on any other URL.
    pub fn from_url(url: &str) -> Result<Self, Failure> {
        match url.split_once("://") {
            Some(("parquet", folder)) if !folder.is_empty() => Ok(Self::in_folder(folder)),
            Some(("s3", path)) if !path.is_empty() && !path.contains(['@', '?']) => {
                let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
                Self::in_bucket(AmazonS3Builder::from_env(), bucket, prefix)
            }
            _ => Err(Failure::lasting(
                "Parquet goes to parquet://FOLDER, or to s3://BUCKET/PREFIX with its keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            )),
        }
    }

    /// A sink into these files.
    pub fn sink(self) -> BulkSink {
        BulkSink::new(self)
    }

    /// Oldest first.
    async fn manifests(&self) -> Result<Vec<Path>, Failure> {
        let mut all =
            Vec::from_iter(self.0.list(MANIFESTS).await?.into_iter().map(|it| it.location));
        all.retain(|file| file.extension() == Some("json"));
        all.sort();
        Ok(all)
    }
}

#[async_trait]
impl Storage for ParquetFiles {
    fn policy(&self) -> SinkPolicy {
        let mut policy = SinkPolicy::default();
        policy.batch_rows = BATCH_ROWS;
        policy.longest_delay =
            if matches!(self.0, Place::Folder(..)) { FOLDER_DELAY } else { BUCKET_DELAY };
        policy.commits_when_idle = false;
        policy
    }

    async fn read_manifest(&self) -> Result<Option<Vec<u8>>, Failure> {
        if self.0.is_absent() {
            return Ok(None);
        }
        let Some(newest) = self.manifests().await?.pop() else { return Ok(None) };
        Ok(Some(self.0.read(&newest).await?.into()))
    }

    async fn write_manifest(&self, version: u64, json: &[u8]) -> Result<(), Failure> {
        self.0.create(&format!("{MANIFESTS}/{version:020}.json").into(), json.to_vec()).await?;
        for old in self.manifests().await?.iter().rev().skip(MANIFESTS_KEPT) {
            self.0.delete(old).await?;
        }
        Ok(())
    }

    /// A table is its files.
    async fn make_tables(&self, _: &[StoredTable]) -> Result<(), Failure> {
        Ok(())
    }

    async fn filled(&self, tables: &[StoredTable]) -> Result<BTreeSet<String>, Failure> {
        let mut filled = BTreeSet::new();
        for folder in self.0.folders("").await? {
            if tables.iter().any(|it| it.name == folder) && self.0.has_a_file_in(&folder).await? {
                filled.insert(folder);
            }
        }
        Ok(filled)
    }

    async fn stage(&self, draft: &Draft) -> Result<Option<Plan>, Failure> {
        let mut staging = Staging::new(&self.0, &draft.id);
        let folders = if draft.old.is_empty() { Vec::new() } else { self.0.folders("").await? };
        let mut by_table_and_dataset = BTreeMap::<_, Vec<_>>::new();
        for old in draft.old.iter().filter(|old| folders.contains(&old.table.name)) {
            by_table_and_dataset.entry((&old.table.name, &old.dataset)).or_default().push(old);
        }
        for old in by_table_and_dataset.values() {
            staging.remove(old).await?;
        }
        for new in &draft.new {
            staging.add(new).await?;
        }
        let plan =
            Some(staging.plan).filter(|plan| !(plan.added.is_empty() && plan.deleted.is_empty()));
        Ok(plan.map(serde_json::to_value).transpose()?)
    }

    async fn stage_merge(
        &self,
        id: &str,
        table: &StoredTable,
        dataset: &str,
    ) -> Result<Option<Merged>, Failure> {
        let mut staging = Staging::new(&self.0, id);
        let Some(slots) = staging.merge(table, dataset).await? else { return Ok(None) };
        Ok(Some(Merged { slots, plan: serde_json::to_value(staging.plan)? }))
    }

    async fn publish(&self, id: &str, plan: &Plan) -> Result<(), Failure> {
        let FilePlan { deleted, added } = serde_json::from_value(plan.clone())?;
        for file in deleted {
            self.0.delete(&file.into()).await?;
        }
        for (position, file) in added.into_iter().enumerate() {
            self.0.rename(&staged_file(id, position), &file.into()).await?;
        }
        Ok(())
    }

    async fn staged(&self) -> Result<BTreeSet<String>, Failure> {
        Ok(self.0.folders(STAGED).await?.into_iter().collect())
    }

    async fn discard(&self, id: &str) -> Result<(), Failure> {
        self.0.delete_folder(&format!("{STAGED}/{id}")).await
    }

    async fn count(&self, table: &StoredTable) -> Result<Vec<RowKindCount>, Failure> {
        let mut files = self.0.list(&table.name).await?;
        files.retain(|file| file.location.filename().and_then(FileName::parse).is_some());
        let counts_of = |file| async move { reader::counts(&self.0.read_footer(&file).await?) };
        let mut each = stream::iter(files).map(counts_of).buffered(FOOTERS_AT_ONCE);
        let mut totals = BTreeMap::<_, u64>::new();
        while let Some(counts) = each.try_next().await? {
            for RowKindCount { kind, rows } in counts {
                *totals.entry(kind).or_default() += rows;
            }
        }
        Ok(totals.into_iter().map(|(kind, rows)| RowKindCount { kind, rows }).collect())
    }
}

impl fmt::Display for ParquetFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
