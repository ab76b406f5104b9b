//! Which files a path stands for, and what their names say.

use std::{
    borrow::Cow,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use crate::error::{Cause, FileError};

const EXTENSIONS: [&str; 5] = ["json", "jsonl", "ndjson", "gz", "zst"];

/// The files named, and those at the top level of the folders named.
pub(crate) fn list(paths: &[PathBuf]) -> Result<Vec<PathBuf>, FileError> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(list_folder(path).map_err(|cause| cause.of(path))?);
        } else {
            files.push(path.clone());
        }
    }
    Ok(files)
}

fn list_folder(folder: &Path) -> Result<Vec<PathBuf>, Cause> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() || name(&path).starts_with('.') {
            continue;
        }
        if leading_slot(&path).is_some() || EXTENSIONS.contains(&extension(&path).as_str()) {
            files.push(path);
        } else {
            log::warn!("passing over {}, which is not named like a block file", path.display());
        }
    }
    files.sort();
    if files.is_empty() { Err(Cause::EmptyFolder) } else { Ok(files) }
}

/// The file's text as UTF-8.
pub(crate) fn open(path: &Path) -> io::Result<impl Read + use<>> {
    let file = File::open(path)?;
    let bytes: Box<dyn Read> = match extension(path).as_str() {
        "gz" => Box::new(flate2::read::MultiGzDecoder::new(file)),
        "zst" => Box::new(zstd::Decoder::new(file)?),
        _ => Box::new(file),
    };
    Ok(encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes))
}

/// The digits that the file's name starts with.
pub(crate) fn leading_slot(path: &Path) -> Option<u64> {
    name(path).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// As [`leading_slot`], but not when the digits merely begin a signature.
pub(crate) fn whole_word_slot(path: &Path) -> Option<u64> {
    name(path).split(|c: char| !c.is_ascii_alphanumeric()).next()?.parse().ok()
}

fn name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
