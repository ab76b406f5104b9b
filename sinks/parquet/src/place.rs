//! A folder or a bucket, and the few things that are done to files in it.

use std::{
    fmt,
    fs::File,
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use carbon_bulk::Failure;
use futures::TryStreamExt;
use object_store::{
    ClientConfigKey, Error, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
    aws::{AmazonS3Builder, AmazonS3ConfigKey},
    buffered::BufWriter,
    local::LocalFileSystem,
    path::Path,
    prefix::PrefixStore,
};
use parquet::file::{
    FOOTER_SIZE,
    metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader},
};
use tokio::io::AsyncWriteExt;

use crate::reader::damaged;

/// Enough for a part of an upload, or a whole file's download, on a slow line.
const REQUEST_TIMEOUT: &str = "10 minutes";

pub(crate) enum Place {
    /// Its store is made once the folder is.
    Folder(PathBuf, OnceLock<Arc<dyn ObjectStore>>),
    Bucket {
        url: String,
        store: Arc<dyn ObjectStore>,
    },
}

impl Place {
    pub(crate) fn folder(path: PathBuf) -> Self {
        Self::Folder(path, OnceLock::new())
    }

    pub(crate) fn bucket(
        settings: AmazonS3Builder,
        bucket: &str,
        prefix: &str,
    ) -> Result<Self, Failure> {
        // It fails if the program has chosen one already, which is as good.
        #[expect(deprecated, reason = "all our TLS is on ring, which needs no C++ toolchain")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // The sink has its own, longer retries.
        let retry = RetryConfig {
            max_retries: 1,
            retry_timeout: Duration::from_secs(10),
            ..Default::default()
        };
        let settings = settings
            .with_bucket_name(bucket)
            .with_allow_http(true)
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), REQUEST_TIMEOUT)
            .with_retry(retry);
        let prefix = Path::parse(prefix).map_err(Failure::lasting)?;
        let url = format!("s3://{bucket}/{prefix}");
        let store = PrefixStore::new(settings.build().map_err(Failure::lasting)?, prefix);
        Ok(Self::Bucket { url, store: Arc::new(store) })
    }

    /// Whether it is a folder that has not been made.
    pub(crate) fn is_absent(&self) -> bool {
        matches!(self, Self::Folder(path, _) if !path.exists())
    }

    fn store(&self) -> Result<&Arc<dyn ObjectStore>, Failure> {
        match self {
            Self::Bucket { store, .. } => Ok(store),
            Self::Folder(path, store) => {
                if let Some(store) = store.get() {
                    return Ok(store);
                }
                std::fs::create_dir_all(path).map_err(Failure::lasting)?;
                let files = LocalFileSystem::new_with_prefix(path).map_err(Failure::lasting)?;
                Ok(store.get_or_init(|| Arc::new(files.with_fsync(true))))
            }
        }
    }

    /// The files under `folder`, at any depth.
    pub(crate) async fn list(&self, folder: &str) -> Result<Vec<ObjectMeta>, Failure> {
        self.store()?.list(Some(&folder.into())).try_collect().await.map_err(|it| self.failure(it))
    }

    pub(crate) async fn has_a_file_in(&self, folder: &str) -> Result<bool, Failure> {
        let first = self.store()?.list(Some(&folder.into())).try_next().await;
        first.map(|first| first.is_some()).map_err(|it| self.failure(it))
    }

    /// The names of the folders in `folder`.
    pub(crate) async fn folders(&self, folder: &str) -> Result<Vec<String>, Failure> {
        let listed = self.store()?.list_with_delimiter(Some(&folder.into())).await;
        let folders = listed.map_err(|it| self.failure(it))?.common_prefixes;
        Ok(folders.iter().filter_map(Path::filename).map(Into::into).collect())
    }

    pub(crate) async fn read(&self, file: &Path) -> Result<Bytes, Failure> {
        let store = self.store()?;
        async { store.get(file).await?.bytes().await }.await.map_err(|it| self.failure(it))
    }

    pub(crate) async fn read_footer(&self, file: &ObjectMeta) -> Result<ParquetMetaData, Failure> {
        let store = self.store()?;
        let end = file.size.saturating_sub(FOOTER_SIZE as u64);
        let tail =
            store.get_range(&file.location, end..file.size).await.map_err(|it| self.failure(it))?;
        let tail =
            FooterTail::try_new(tail.as_ref().try_into().map_err(damaged)?).map_err(damaged)?;
        let start = end.saturating_sub(tail.metadata_length() as u64);
        let footer =
            store.get_range(&file.location, start..end).await.map_err(|it| self.failure(it))?;
        ParquetMetaDataReader::decode_metadata(&footer).map_err(damaged)
    }

    /// Writes `file` whole, unless there is one.
    pub(crate) async fn create(&self, file: &Path, contents: Vec<u8>) -> Result<(), Failure> {
        match self.store()?.put_opts(file, contents.into(), PutMode::Create.into()).await {
            Ok(_) | Err(Error::AlreadyExists { .. }) => Ok(()),
            Err(error) => Err(self.failure(error)),
        }
    }

    pub(crate) async fn upload(&self, file: &Path, contents: File) -> Result<(), Failure> {
        let mut out =
            BufWriter::new(Arc::clone(self.store()?), file.clone()).with_max_concurrency(2);
        let mut contents =
            tokio::io::BufReader::with_capacity(1 << 20, tokio::fs::File::from_std(contents));
        let copied = async {
            tokio::io::copy_buf(&mut contents, &mut out).await?;
            out.shutdown().await
        };
        copied.await.map_err(|error| match error.downcast() {
            Ok(error) => self.failure(error),
            Err(error) => Failure::lasting(error),
        })
    }

    /// Does nothing if `from` is gone.
    pub(crate) async fn rename(&self, from: &Path, to: &Path) -> Result<(), Failure> {
        self.unless_gone(self.store()?.rename(from, to).await)
    }

    pub(crate) async fn delete(&self, file: &Path) -> Result<(), Failure> {
        self.unless_gone(self.store()?.delete(file).await)
    }

    pub(crate) async fn delete_folder(&self, folder: &str) -> Result<(), Failure> {
        // A listing would not show the half-written files that a killed writer leaves.
        if let Self::Folder(path, _) = self {
            return match tokio::fs::remove_dir_all(path.join(folder)).await {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                    Err(Failure::lasting(error))
                }
                _ => Ok(()),
            };
        }
        for file in self.list(folder).await? {
            self.delete(&file.location).await?;
        }
        Ok(())
    }

    fn unless_gone(&self, outcome: Result<(), Error>) -> Result<(), Failure> {
        match outcome {
            Ok(()) | Err(Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(self.failure(error)),
        }
    }

    fn failure(&self, error: Error) -> Failure {
        // A server's XML may run over several lines.
        let cause = error.to_string().replace('\n', " ");
        match (self, error) {
            // Another writer may have replaced the file since it was listed.
            (_, Error::NotFound { .. }) | (Self::Bucket { .. }, Error::Generic { .. }) => {
                Failure::Passing(cause)
            }
            _ => Failure::Lasting(cause),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path, _) => write!(f, "parquet://{}", path.display()),
            Self::Bucket { url, .. } => f.write_str(url),
        }
    }
}
