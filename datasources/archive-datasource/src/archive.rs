//! The files of an archive. Each has a number: its epoch, or its place among the files that were named.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use carbon_source::{
    SourceError,
    files::{ByteProgress, Location, Opener},
};
use tokio::sync::OnceCell;

use crate::{car::Car, seek};

/// Epoch `E` starts at `E` times this.
pub const SLOTS_PER_EPOCH: u64 = 432_000;

/// Where Old Faithful's files are.
#[derive(Clone)]
pub struct Archive {
    layout: Layout,
    opener: Opener,
}

#[derive(Clone)]
enum Layout {
    Epochs(Location),
    Files(Arc<NamedFiles>),
}

struct NamedFiles {
    paths: Vec<PathBuf>,
    in_order: OnceCell<Vec<NamedFile>>,
}

struct NamedFile {
    car: Car,
    first_slot: u64,
}

impl Archive {
    /// A URL or a folder, with each epoch `E` as `E/epoch-E.car`.
    ///
    /// # Errors
    ///
    /// Fails on a URL that is not of HTTP, and on a path that is no folder.
    pub fn at(place: impl AsRef<Path>) -> Result<Self, SourceError> {
        let root = Location::new(place)?;
        if root.path().is_some_and(|folder| !folder.is_dir()) {
            return Err(SourceError::new(format!(
                "the archive {root} is no folder; it must hold each epoch E as E/epoch-E.car"
            )));
        }
        Ok(Self { layout: Layout::Epochs(root), opener: Opener::default() })
    }

    /// CAR files of any names, in any order, whose blocks form one chain.
    pub fn files(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let paths = paths.into_iter().map(Into::into).collect();
        let files = NamedFiles { paths, in_order: OnceCell::new() };
        Self { layout: Layout::Files(files.into()), opener: Opener::default() }
    }

    /// Sets its retries and its timeout, and where its bytes are counted.
    #[must_use]
    pub fn opened_by(self, opener: Opener) -> Self {
        Self { opener, ..self }
    }

    /// A live view of how much has been read.
    pub fn progress(&self) -> ByteProgress {
        self.opener.progress.clone()
    }

    /// The slot of the first block, if it is made of [`files`](Self::files).
    ///
    /// # Errors
    ///
    /// Fails if one of those is missing, or is no CAR file.
    pub async fn first_slot(&self) -> Result<Option<u64>, SourceError> {
        let Layout::Files(files) = &self.layout else { return Ok(None) };
        Ok(files.in_order(&self.opener).await?.first().map(|file| file.first_slot))
    }

    /// The slot of the last block, if it is made of [`files`](Self::files).
    ///
    /// # Errors
    ///
    /// As [`first_slot`](Self::first_slot), and if the last file is cut short.
    pub async fn last_slot(&self) -> Result<Option<u64>, SourceError> {
        let Layout::Files(files) = &self.layout else { return Ok(None) };
        let Some(NamedFile { car, .. }) = files.in_order(&self.opener).await?.last() else {
            return Ok(None);
        };
        car.last_slot(seek::by_bisection(car, u64::MAX).await?).await.map(Some)
    }

    pub(crate) fn has_whole_epochs(&self) -> bool {
        matches!(self.layout, Layout::Epochs(_))
    }

    /// The number of the file that would hold `slot`.
    pub(crate) async fn number_of(&self, slot: u64) -> Result<u64, SourceError> {
        let Layout::Files(files) = &self.layout else { return Ok(slot / SLOTS_PER_EPOCH) };
        let files = files.in_order(&self.opener).await?;
        Ok(files.iter().rposition(|file| file.first_slot <= slot).unwrap_or(0) as u64)
    }

    /// `None` if it has no such file.
    pub(crate) async fn open(&self, number: u64) -> Result<Option<Car>, SourceError> {
        match &self.layout {
            Layout::Epochs(root) => {
                let location = root.join(&format!("{number}/epoch-{number}.car"));
                let Some(file) = self.opener.open(&location).await? else { return Ok(None) };
                Car::new(file).await.map(Some)
            }
            Layout::Files(files) => {
                let files = files.in_order(&self.opener).await?;
                Ok(files.get(number as usize).map(|file| file.car.clone()))
            }
        }
    }

    /// Says that it has no file of this number.
    pub(crate) fn lack_of(&self, number: u64) -> String {
        match &self.layout {
            Layout::Epochs(root) => format!("epoch {number} is not in the archive {root}"),
            Layout::Files(_) => "the CAR files have no further block".into(),
        }
    }

    /// Where to start in `car`, which is the file of `slot`, to meet that block after its parent.
    pub(crate) async fn seek(&self, car: &Car, slot: u64) -> Result<u64, SourceError> {
        if let Layout::Epochs(root) = &self.layout {
            let epoch = slot / SLOTS_PER_EPOCH;
            let index = root.join(&format!("{epoch}/epoch-{epoch}-slot-ranges.raw"));
            // S3 says "forbidden" for a file that it lacks, and the search needs no index.
            if let Ok(Some(index)) = self.opener.open(&index).await
                && let Some(offset) = seek::by_index(car, &index, slot).await?
            {
                return Ok(offset);
            }
        }
        seek::by_bisection(car, slot).await
    }
}

impl NamedFiles {
    async fn in_order(&self, opener: &Opener) -> Result<&Vec<NamedFile>, SourceError> {
        let open_all = || async {
            let mut files = Vec::new();
            for path in &self.paths {
                let location = Location::new(path)?;
                let absent = || SourceError::new("there is no such file").context(&location);
                let car = Car::new(opener.open(&location).await?.ok_or_else(absent)?).await?;
                files.push(NamedFile { first_slot: car.first_slot().await?, car });
            }
            files.sort_by_key(|file| file.first_slot);
            Ok(files)
        };
        self.in_order.get_or_try_init(open_all).await
    }
}
