//! A file on disk.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use super::Failure;

pub(super) struct LocalFile {
    path: PathBuf,
    pub(super) size: u64,
    modified: Option<SystemTime>,
}

impl LocalFile {
    pub(super) fn open(path: &Path) -> Result<Option<Self>, Failure> {
        let metadata = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            metadata => metadata?,
        };
        if !metadata.is_file() {
            return Err(Failure::Lasting("this is not a plain file".into()));
        }
        Ok(Some(Self {
            path: path.into(),
            size: metadata.len(),
            modified: metadata.modified().ok(),
        }))
    }

    pub(super) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(super) async fn append_to(
        self: &Arc<Self>,
        out: &mut Vec<u8>,
        start: u64,
        length: u64,
    ) -> Result<(), Failure> {
        let file = Arc::clone(self);
        let mut bytes = std::mem::take(out);
        let reading = tokio::task::spawn_blocking(move || {
            let outcome = file.read(&mut bytes, start, length);
            (bytes, outcome)
        });
        let (bytes, outcome) = reading.await.map_err(io::Error::other)?;
        *out = bytes;
        outcome
    }

    fn read(&self, out: &mut Vec<u8>, start: u64, length: u64) -> Result<(), Failure> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(start))?;
        let read = (&file).take(length).read_to_end(out)?;
        let now = file.metadata()?;
        if read as u64 != length || now.len() != self.size || now.modified().ok() != self.modified {
            return Err(Failure::changed());
        }
        Ok(())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Lasting(error.to_string())
    }
}
