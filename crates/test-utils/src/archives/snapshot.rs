//! A validator's snapshot archive, with whatever records a test wants.

use std::io::Write;

use solana_account::Account;
use solana_pubkey::Pubkey;

/// One archive, full or incremental.
#[derive(Clone)]
pub struct TestSnapshot {
    slot: u64,
    capitalization: u64,
    storages: Vec<Storage>,
    lists_storages: bool,
}

/// How an archive is packed.
#[derive(Debug, Clone, Copy)]
pub enum Compression {
    /// One frame.
    Zstd,
    /// A frame for each this many bytes.
    ZstdFrames(usize),
    /// One frame of LZ4.
    Lz4,
}

#[derive(Clone)]
struct Storage {
    slot: u64,
    records: Vec<u8>,
}

/// The manifest's bytes. What no reader of accounts needs is zeros, or an empty list.
#[derive(Default)]
struct Manifest(Vec<u8>);

impl TestSnapshot {
    /// `capitalization` is what it claims that all open accounts hold at `slot`.
    pub fn new(slot: u64, capitalization: u64) -> Self {
        Self { slot, capitalization, storages: Vec::new(), lists_storages: true }
    }

    /// Adds the storage of `slot`. An account with no lamports is closed.
    #[must_use]
    pub fn storage(
        mut self,
        slot: u64,
        accounts: impl IntoIterator<Item = (Pubkey, Account)>,
    ) -> Self {
        let mut records = Vec::new();
        for (address, account) in accounts {
            records.resize(records.len().next_multiple_of(8), 0);
            records.extend([0; 8]);
            records.extend((account.data.len() as u64).to_le_bytes());
            records.extend(address.as_array());
            records.extend(account.lamports.to_le_bytes());
            records.extend(account.rent_epoch.to_le_bytes());
            records.extend(account.owner.as_array());
            records.extend(u64::from(account.executable).to_le_bytes());
            records.extend([0; 32]);
            records.extend(account.data);
        }
        self.storages.push(Storage { slot, records });
        self
    }

    /// Its manifest lists no storages, as from Agave 4.4 on.
    #[must_use]
    pub fn unlisted(self) -> Self {
        Self { lists_storages: false, ..self }
    }

    /// The archive before it is compressed.
    pub fn tar(&self) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        let mut add = |path: &str, bytes: &[u8]| {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(bytes.len() as u64);
            tar.append_data(&mut header, path, bytes).expect("a vector grows");
        };
        add("version", b"1.2.0");
        add(&format!("snapshots/{0}/{0}", self.slot), &self.manifest().0);
        add("snapshots/status_cache", &[0; 8]);
        for (id, storage) in self.storages.iter().enumerate() {
            add(&format!("accounts/{}.{id}", storage.slot), &storage.records);
        }
        tar.into_inner().expect("a vector grows")
    }

    /// The archive's file.
    pub fn bytes(&self, compression: Compression) -> Vec<u8> {
        compression.pack(&self.tar())
    }

    fn manifest(&self) -> Manifest {
        let mut manifest = Manifest::default();
        // Recent hashes, ancestors, the bank's and its parent's hashes, hard forks and three counts.
        manifest.zeros(8 + 1 + 8 + 8).zeros(8).zeros(72).zeros(8).zeros(24);
        manifest.number(self.capitalization);
        // Timing, and the length of all data.
        manifest.zeros(8 + 1 + 8 + 16 + 8 + 8).zeros(8);
        manifest.number(self.slot);
        // Epoch and height, settings, stakes, four lists and a flag.
        manifest.zeros(16).zeros(236).zeros(8 + 8 + 16 + 8).zeros(4 * 8 + 1);
        let listed = if self.lists_storages { &self.storages[..] } else { &[] };
        manifest.number(listed.len() as u64);
        for (id, storage) in (0..).zip(listed) {
            manifest.number(storage.slot).number(1).number(id).number(storage.records.len() as u64);
        }
        manifest.zeros(8).number(self.slot).zeros(104);
        manifest
    }
}

impl Compression {
    /// `bytes`, compressed.
    pub fn pack(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Zstd => zstd::bulk::compress(bytes, 1).expect("it fits"),
            Self::ZstdFrames(size) => {
                bytes.chunks(size).flat_map(|it| Self::Zstd.pack(it)).collect()
            }
            Self::Lz4 => {
                let mut lz4 = lz4_flex::frame::FrameEncoder::new(Vec::new());
                lz4.write_all(bytes).expect("a vector grows");
                lz4.finish().expect("a vector grows")
            }
        }
    }
}

impl Manifest {
    fn zeros(&mut self, count: usize) -> &mut Self {
        self.0.resize(self.0.len() + count, 0);
        self
    }

    fn number(&mut self, number: u64) -> &mut Self {
        self.0.extend(number.to_le_bytes());
        self
    }
}
