//! The database that `carbon dev` makes, and empties at will.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use carbon_store::{SqlStore, reader::Reader};
use carbon_table::{Claim, Sink};

const FOLDER: &str = "target/carbon";

/// A file beside the database has its id. One with any other id is someone else's.
pub(super) struct Scratch {
    pub(super) db: PathBuf,
    id_file: PathBuf,
    /// Locked for as long as this process runs.
    _lock: fs::File,
}

impl Scratch {
    pub(super) async fn open(workspace: &Path) -> anyhow::Result<Self> {
        let folder = workspace.join(FOLDER);
        fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;
        let lock = fs::File::create(folder.join("dev.lock"))?;
        if lock.try_lock().is_err() {
            bail!("`carbon dev` is running in this workspace already");
        }
        let scratch =
            Self { db: folder.join("dev.db"), id_file: folder.join("dev.id"), _lock: lock };
        scratch.empty().await?;
        Ok(scratch)
    }

    /// Makes it, if it is gone.
    pub(super) async fn empty(&self) -> anyhow::Result<()> {
        let mut store = SqlStore::new(&self.db);
        if self.db.symlink_metadata().is_err() {
            fs::create_dir_all(self.db.parent().unwrap_or(&self.db))?;
            store.open(&Claim::default()).await.map_err(anyhow::Error::from_boxed)?;
            return Ok(fs::write(&self.id_file, self.id().unwrap_or_default())?);
        }
        let ours = fs::read_to_string(&self.id_file).ok();
        ensure!(
            ours.is_some() && self.id() == ours,
            "{} was not made by `carbon dev`, so it is left alone; move it or delete it",
            self.db.display()
        );
        Ok(store.clear()?)
    }

    fn id(&self) -> Option<String> {
        Reader::new(&self.db, Duration::from_secs(10)).database_id().ok()?
    }
}
