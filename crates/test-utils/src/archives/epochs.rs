//! A folder of epochs, as Old Faithful lays them out.

use std::{
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use carbon_core::datasource::TransactionUpdate;

use super::CarWriter;

const SLOTS_PER_EPOCH: u64 = 432_000;
const INDEX_ROW_BYTES: u64 = 12;

/// Writes a chain as `E/epoch-E.car` and `E/epoch-E-slot-ranges.raw`.
pub struct EpochWriter {
    folder: PathBuf,
    blocks: CarWriter,
    parent_slot: u64,
    open: Option<OpenEpoch>,
}

struct OpenEpoch {
    number: u64,
    car: File,
    index: File,
}

impl EpochWriter {
    /// The first block builds on the one in `parent_slot`.
    pub fn new(folder: &Path, parent_slot: u64) -> Self {
        Self { folder: folder.into(), blocks: CarWriter::default(), parent_slot, open: None }
    }

    /// Adds a block.
    ///
    /// # Errors
    ///
    /// Fails if the disk does.
    pub fn add(&mut self, slot: u64, transactions: &[TransactionUpdate]) -> io::Result<()> {
        let number = slot / SLOTS_PER_EPOCH;
        if self.open.as_ref().is_some_and(|epoch| epoch.number != number) {
            self.finish()?;
        }
        let epoch = match &mut self.open {
            Some(epoch) => epoch,
            None => self.open.insert(OpenEpoch::create(&self.folder, number)?),
        };
        let sections = self.blocks.block(slot, self.parent_slot, transactions);
        self.parent_slot = slot;
        epoch.index.seek(SeekFrom::Start(slot % SLOTS_PER_EPOCH * INDEX_ROW_BYTES))?;
        epoch.index.write_all(&epoch.car.stream_position()?.to_le_bytes())?;
        epoch.index.write_all(&(sections.len() as u32).to_le_bytes())?;
        epoch.car.write_all(&sections)
    }

    /// Ends the last epoch.
    ///
    /// # Errors
    ///
    /// Fails if the disk does.
    pub fn finish(&mut self) -> io::Result<()> {
        let Some(mut epoch) = self.open.take() else { return Ok(()) };
        epoch.car.write_all(&self.blocks.end_of_epoch(epoch.number))
    }
}

impl OpenEpoch {
    fn create(folder: &Path, number: u64) -> io::Result<Self> {
        let folder = folder.join(number.to_string());
        fs::create_dir_all(&folder)?;
        let mut car = File::create(folder.join(format!("epoch-{number}.car")))?;
        car.write_all(&CarWriter::header())?;
        let index = File::create(folder.join(format!("epoch-{number}-slot-ranges.raw")))?;
        index.set_len(SLOTS_PER_EPOCH * INDEX_ROW_BYTES)?;
        Ok(Self { number, car, index })
    }
}
