//! What a validator names its archives.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// From `snapshot-SLOT-HASH.EXT`, or `incremental-snapshot-BASE-SLOT-HASH.EXT`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Name {
    pub(crate) slot: u64,
    /// For an incremental archive, the slot of the full one that it adds to.
    pub(crate) base: Option<u64>,
}

impl Name {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let stem = name.strip_suffix(".tar.zst").or(name.strip_suffix(".tar.lz4"))?;
        match Vec::from_iter(stem.split('-'))[..] {
            ["snapshot", slot, _hash] => Some(Self { slot: slot.parse().ok()?, base: None }),
            ["incremental", "snapshot", base, slot, _hash] => {
                Some(Self { slot: slot.parse().ok()?, base: Some(base.parse().ok()?) })
            }
            _ => None,
        }
    }
}

/// The newest full archive in `ledger` or its `snapshots`, and the newest incremental one that fits it.
pub(crate) fn newest_in(ledger: &Path) -> io::Result<Vec<PathBuf>> {
    let mut archives = Vec::new();
    for folder in [ledger.into(), ledger.join("snapshots")].iter().filter(|it| it.is_dir()) {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_str().and_then(Name::parse);
            archives.extend(name.map(|name| Found { name, path: entry.path() }));
        }
    }
    let newest_on = |base| {
        archives.iter().filter(|found| found.name.base == base).max_by_key(|found| found.name.slot)
    };
    let full = newest_on(None).ok_or_else(|| io::Error::other("it holds no full snapshot"))?;
    let incremental = newest_on(Some(full.name.slot));
    Ok([full].into_iter().chain(incremental).map(|found| found.path.clone()).collect())
}

struct Found {
    name: Name,
    path: PathBuf,
}
