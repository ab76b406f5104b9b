//! One archive: a compressed tar of a manifest, and then storages in no order.

use std::{
    collections::BTreeMap,
    io::{self, BufReader, Read},
};

use tar::{Entry, EntryType};

use crate::{
    manifest::{Head, Manifest, StorageId},
    records::{self, AccountFilter, Version},
};

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const LZ4_MAGIC: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];
const BUFFER_BYTES: usize = 256 << 10;

/// What is known of an archive once it has been read.
pub(crate) struct Summary {
    pub(crate) head: Head,
    /// The newest storage that it lists and does not hold.
    pub(crate) newest_absent: Option<StorageId>,
}

enum Part {
    Manifest,
    Storage(StorageId),
    Other,
}

/// Reads no further than it must.
pub(crate) fn read_head(compressed: impl Read) -> io::Result<Head> {
    for entry in tar::Archive::new(inflated(compressed)?).entries()?.raw(true) {
        let entry = entry?;
        match Part::of(&entry)? {
            Part::Manifest => return Manifest(entry).head().map_err(within("its manifest")),
            Part::Storage(_) => break,
            Part::Other => {}
        }
    }
    Err(no_manifest())
}

/// Gives `each` every record.
pub(crate) fn read_all(
    compressed: impl Read,
    filter: &AccountFilter,
    mut each: impl FnMut(Version) -> io::Result<()>,
) -> io::Result<Summary> {
    let mut archive = tar::Archive::new(inflated(compressed)?);
    let mut head = None;
    let mut unseen = BTreeMap::new();
    // Raw, since the library would read a long name of any size into memory.
    for entry in archive.entries()?.raw(true) {
        let entry = entry?;
        match Part::of(&entry)? {
            Part::Manifest => {
                let mut manifest = Manifest(entry);
                head = Some(manifest.head().map_err(within("its manifest"))?);
                unseen = manifest.storage_lengths().map_err(within("its manifest"))?;
            }
            Part::Storage(_) if head.is_none() => break,
            Part::Storage(storage) => {
                let length = unseen.remove(&storage).unwrap_or(entry.size());
                records::read(entry.take(length), storage.slot, filter, &mut each)
                    .map_err(within(&format!("accounts/{}.{}", storage.slot, storage.id)))?;
            }
            Part::Other => {}
        }
    }
    let head = head.ok_or_else(no_manifest)?;
    // The compression's checksum comes last.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    Ok(Summary { head, newest_absent: unseen.into_keys().next_back() })
}

fn inflated<'a>(mut compressed: impl Read + 'a) -> io::Result<BufReader<Box<dyn Read + 'a>>> {
    let mut magic = [0; 4];
    compressed.read_exact(&mut magic)?;
    let whole = io::Cursor::new(magic).chain(compressed);
    let inflated: Box<dyn Read> = match magic {
        ZSTD_MAGIC => Box::new(zstd::Decoder::new(whole)?),
        LZ4_MAGIC => Box::new(lz4_flex::frame::FrameDecoder::new(whole)),
        _ => return Err(io::Error::other("this is no snapshot: it is neither zstd nor LZ4")),
    };
    Ok(BufReader::with_capacity(BUFFER_BYTES, inflated))
}

impl Part {
    fn of(entry: &Entry<impl Read>) -> io::Result<Self> {
        let path = entry.path_bytes();
        let path = String::from_utf8_lossy(&path);
        match entry.header().entry_type() {
            EntryType::Regular => {}
            EntryType::Directory => return Ok(Self::Other),
            other => {
                let cause =
                    format!("{path:?} is an entry of the type {other:?}, which is not read");
                return Err(io::Error::other(cause));
            }
        }
        Ok(match Vec::from_iter(path.trim_start_matches("./").split('/'))[..] {
            ["snapshots", folder, file] if folder == file => Self::Manifest,
            ["accounts", name] => {
                let numbered = |(slot, id): (&str, &str)| {
                    Some(StorageId { slot: slot.parse().ok()?, id: id.parse().ok()? })
                };
                let misnamed = || io::Error::other(format!("{path:?} is not named SLOT.ID"));
                Self::Storage(name.split_once('.').and_then(numbered).ok_or_else(misnamed)?)
            }
            _ => Self::Other,
        })
    }
}

fn no_manifest() -> io::Error {
    io::Error::other("this is no snapshot: no manifest comes before its accounts")
}

fn within(part: &str) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("{part}: {error}"))
}
