//! What can be wrong with a file.

use std::{
    io,
    path::{Path, PathBuf},
};

use carbon_rpc::reader::ReadError;

use crate::MAX_RESULT_BYTES;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub(crate) struct FileError {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("{0}")]
    Read(#[from] ReadError),
    #[error("cannot use a temporary file to put its results in order: {0}")]
    Spool(io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("no block or transaction files are at the top level of this folder")]
    EmptyFolder,
    #[error("line {line}: this result is over the limit of {} MiB", MAX_RESULT_BYTES >> 20)]
    TooLarge { line: usize },
    #[error(
        "line {line}: this result has no `slot`; add that key, or save it alone in a file named \
         like 123456.json"
    )]
    NoSlot { line: usize },
    #[error(
        "line {line}: slot {slot} is not above this block's parent ({parent}); name the file after \
         its slot, or add a `slot` key"
    )]
    BelowParent { line: usize, slot: u64, parent: u64 },
}

impl Cause {
    pub(crate) fn of(self, path: &Path) -> FileError {
        FileError { path: path.to_owned(), cause: self }
    }
}
