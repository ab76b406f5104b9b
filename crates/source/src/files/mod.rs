//! Large files, on disk or behind HTTP, read by ranges.
//!
//! A download that is cut or slow resumes where it stopped. A file that changes while it is being read
//! fails by name, so the bytes of two versions are never mixed.

mod http;
mod local;
mod location;
mod progress;

use std::{fmt, ops::Range, sync::Arc, time::Duration};

use carbon_core::monitor::SourceMonitor;

use self::{
    http::{Download, RemoteFile},
    local::LocalFile,
    location::Place,
};
pub use self::{location::Location, progress::ByteProgress};
use crate::{Backoff, SourceError};

/// About how much is read at once. A connection must give this much within the timeout.
const PIECE_BYTES: u64 = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);

/// Opens files, and counts the bytes that are read of them.
#[derive(Debug, Clone)]
pub struct Opener {
    /// The waits after failures in a row that brought no byte.
    pub retry: Backoff,
    /// A connection is made anew if a MiB takes longer; 30 s by default.
    pub timeout: Duration,
    /// Where the bytes are counted.
    pub progress: ByteProgress,
}

/// One version of a file. Clones are cheap.
#[derive(Clone)]
pub struct LargeFile {
    location: Arc<Location>,
    contents: Contents,
    size: u64,
    opener: Opener,
}

#[derive(Clone)]
enum Contents {
    Local(Arc<LocalFile>),
    Remote(Arc<RemoteFile>),
}

/// Reads one range of a file from start to end.
pub struct RangeReader {
    file: LargeFile,
    left: Range<u64>,
    download: Option<Download>,
}

/// Why one try failed.
enum Failure {
    /// Another may succeed.
    Passing(String),
    Lasting(String),
}

impl Default for Opener {
    fn default() -> Self {
        Self { retry: Backoff::default(), timeout: TIMEOUT, progress: ByteProgress::default() }
    }
}

impl Opener {
    /// `None` if there is no file at `location`.
    ///
    /// # Errors
    ///
    /// Fails if that cannot be told.
    pub async fn open(&self, location: &Location) -> Result<Option<LargeFile>, SourceError> {
        let mut waits = self.retry.waits();
        loop {
            match self.try_to_open(location).await {
                Err(Failure::Passing(_)) if waits.wait().await => {
                    SourceMonitor::current().retried()
                }
                outcome => return outcome.map_err(|failure| failure.at(location)),
            }
        }
    }

    async fn try_to_open(&self, location: &Location) -> Result<Option<LargeFile>, Failure> {
        let file = |size, contents| LargeFile {
            location: location.clone().into(),
            contents,
            size,
            opener: self.clone(),
        };
        Ok(match location.place() {
            Place::Path(path) => {
                LocalFile::open(path)?.map(|it| file(it.size, Contents::Local(it.into())))
            }
            Place::Url { url, .. } => {
                let remote = RemoteFile::open(url, self.timeout).await?;
                remote.map(|it| file(it.size, Contents::Remote(it.into())))
            }
        })
    }
}

impl LargeFile {
    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The last part of its path, after any redirect. It may hold a key, so do not log it.
    pub fn name(&self) -> String {
        match &self.contents {
            Contents::Local(file) => file.name(),
            Contents::Remote(file) => file.name(),
        }
    }

    /// If not, reading a range downloads all that lies before it too.
    pub fn can_seek(&self) -> bool {
        match &self.contents {
            Contents::Local(_) => true,
            Contents::Remote(file) => file.serves_ranges,
        }
    }

    /// A reader of as much of `range` as it has.
    pub fn reader(&self, range: Range<u64>) -> RangeReader {
        let left = range.start.min(self.size)..range.end.min(self.size);
        RangeReader { file: self.clone(), left, download: None }
    }

    /// As much of `range` as it has.
    ///
    /// # Errors
    ///
    /// As [`RangeReader::append_to`].
    pub async fn read(&self, range: Range<u64>) -> Result<Vec<u8>, SourceError> {
        let mut reader = self.reader(range);
        let mut bytes =
            Vec::with_capacity(reader.left.end.saturating_sub(reader.left.start) as usize);
        while reader.append_to(&mut bytes).await? {}
        Ok(bytes)
    }
}

impl RangeReader {
    /// Adds the next piece to `out`. `false` if none is left.
    ///
    /// # Errors
    ///
    /// Fails if the file has changed, or once the retries are used up.
    pub async fn append_to(&mut self, out: &mut Vec<u8>) -> Result<bool, SourceError> {
        let length_before = out.len();
        let mut waits = self.file.opener.retry.waits();
        while !self.left.is_empty() && out.len() == length_before {
            let outcome = self.try_a_piece(out).await;
            let gained = out.len().saturating_sub(length_before) as u64;
            self.left.start += gained;
            self.file.opener.progress.add_read(gained);
            match outcome {
                Ok(()) => SourceMonitor::current().alive(),
                Err(Failure::Passing(_)) if gained > 0 || waits.wait().await => {
                    SourceMonitor::current().retried();
                }
                Err(failure) => return Err(failure.at(&self.file.location)),
            }
        }
        Ok(out.len() > length_before)
    }

    /// What came before a failure stays in `out`.
    async fn try_a_piece(&mut self, out: &mut Vec<u8>) -> Result<(), Failure> {
        let length = PIECE_BYTES.min(self.left.end - self.left.start);
        let remote = match &self.file.contents {
            Contents::Local(file) => return file.append_to(out, self.left.start, length).await,
            Contents::Remote(remote) => remote,
        };
        let mut download = match self.download.take() {
            Some(download) => download,
            None => remote.download(self.left.clone()).await?,
        };
        download.append_to(out, length).await?;
        self.download = Some(download);
        Ok(())
    }
}

impl Failure {
    fn changed() -> Self {
        Self::Lasting("the file has changed while it was being read; run again".into())
    }

    fn at(self, location: &Location) -> SourceError {
        let (Self::Passing(cause) | Self::Lasting(cause)) = self;
        SourceError::new(cause).context(location)
    }
}

impl fmt::Display for LargeFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.fmt(f)
    }
}
