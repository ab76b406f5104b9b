//! The settings that name Old Faithful's files and a validator's snapshot.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use carbon_indexer::{Archive, ByteProgress, Opener, Snapshot};

use crate::settings::{shared::Settings, values};

#[derive(clap::Args, Default, serde::Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Archives")]
pub(crate) struct Archives {
    /// Old Faithful's epochs, each as E/epoch-E.car. A node in --source gives what they lack
    #[arg(long, value_name = "URL|FOLDER")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) archive: Option<PathBuf>,
    /// With --accounts, a validator's full snapshot to start from. Repeat it for the incremental one
    #[arg(long, value_name = "FILE|URL")]
    #[serde(deserialize_with = "values::list")]
    pub(crate) snapshot: Vec<PathBuf>,
    #[arg(skip)]
    #[serde(skip)]
    pub(crate) archive_progress: ByteProgress,
    #[arg(skip)]
    #[serde(skip)]
    pub(crate) snapshot_progress: ByteProgress,
}

impl Settings {
    /// That of `--archive`, or of the CAR files in `--source`.
    pub(crate) fn archive(&self) -> anyhow::Result<Option<Archive>> {
        let has_cars = self.source.iter().any(|path| is_car(path));
        let archive = match &self.archives.archive {
            None if !has_cars => return Ok(None),
            Some(place) if !has_cars => Archive::at(place)?,
            place => {
                ensure!(
                    place.is_none() && self.source.iter().all(|path| is_car(path)),
                    "single CAR files cannot be read with other sources; beside a node, name their folder of epochs with --archive"
                );
                Archive::files(&self.source)
            }
        };
        Ok(Some(archive.opened_by(self.opener(&self.archives.archive_progress))))
    }

    pub(crate) fn snapshot(&self) -> anyhow::Result<Option<Snapshot>> {
        if self.archives.snapshot.is_empty() {
            return Ok(None);
        }
        ensure!(self.crawl.keeps_accounts(), "--snapshot fills account tables; add --accounts");
        let snapshot = Snapshot::new(&self.archives.snapshot)?;
        Ok(Some(snapshot.opened_by(self.opener(&self.archives.snapshot_progress))))
    }

    fn opener(&self, progress: &ByteProgress) -> Opener {
        Opener { retry: self.connection.retry(), progress: progress.clone(), ..Opener::default() }
    }
}

pub(crate) fn is_car(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("car"))
}
