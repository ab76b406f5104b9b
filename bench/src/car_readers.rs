//! Reading a CAR file, by our source or by `of-car-reader`.

use std::{
    hint::black_box,
    path::{Path, PathBuf},
};

use carbon_archive_datasource::{Archive, ArchiveBlocks};
use carbon_core::{
    block::BlockRequest,
    datasource::Update,
    follow::OpenSource,
    interest::{Interest, Wanted},
};
use of_car_reader::{
    CarStream,
    versioned_transaction::{VersionedMessage, VersionedTransaction},
};
use serde_json::json;
use solana_pubkey::Pubkey;

#[derive(clap::Args)]
pub(crate) struct CarReading {
    /// Only count the transactions of this CAR file
    #[arg(long, hide = true)]
    pub(crate) read_car: Option<PathBuf>,
    #[arg(long, hide = true, default_value = "ours")]
    reader: Reader,
    /// Count only those that name it
    #[arg(long, hide = true)]
    program: Option<Pubkey>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Reader {
    Ours,
    /// `of-car-reader`, with metadata that owns its strings and lists, as ours does.
    Peer,
    /// The same, with metadata that is gone at the next transaction.
    PeerBorrowing,
}

impl CarReading {
    pub(crate) fn count_transactions(&self, file: &Path) -> anyhow::Result<()> {
        let count = match self.reader {
            Reader::Ours => self.ours(file)?,
            Reader::Peer => self.peer(file)?,
            Reader::PeerBorrowing => self.peer_borrowing(file)?,
        };
        println!("{}", json!({ "decoded": [count] }));
        Ok(())
    }

    #[tokio::main]
    async fn ours(&self, file: &Path) -> anyhow::Result<usize> {
        let interest = self.program.map_or_else(Interest::all, Interest::program);
        let request = BlockRequest::new(interest.with_failed(Wanted::Yes).with_votes(Wanted::Yes));
        let source = ArchiveBlocks::new(Archive::files([file]));
        let mut blocks = OpenSource::new(&source, request);
        let mut count = 0;
        while let Some(block) = blocks.next().await? {
            count +=
                block.updates().iter().filter(|it| matches!(it, Update::Transaction(_))).count();
        }
        Ok(count)
    }

    fn peer(&self, file: &Path) -> anyhow::Result<usize> {
        let mut stream = CarStream::open(file)?;
        let mut count = 0;
        while let Some(block) = stream.next_group()? {
            let mut transactions = block.transactions();
            while let Some((transaction, meta)) = black_box(transactions.next_tx()?) {
                let loaded = meta.iter().flat_map(|meta| {
                    meta.loaded_writable_addresses.iter().chain(&meta.loaded_readonly_addresses)
                });
                count += usize::from(self.wants(transaction, loaded.map(AsRef::as_ref)));
            }
        }
        Ok(count)
    }

    fn peer_borrowing(&self, file: &Path) -> anyhow::Result<usize> {
        let mut stream = CarStream::open(file)?;
        let mut count = 0;
        while let Some(block) = stream.next_group()? {
            let mut transactions = block.transactions_borrowed_metadata();
            while let Some(read) = black_box(transactions.next_tx()?) {
                let loaded = read.metadata.iter().flat_map(|meta| {
                    meta.loaded_writable_addresses.iter().chain(&meta.loaded_readonly_addresses)
                });
                count += usize::from(self.wants(read.transaction, loaded.map(AsRef::as_ref)));
            }
        }
        Ok(count)
    }

    fn wants<'a>(
        &self,
        transaction: &VersionedTransaction,
        mut loaded: impl Iterator<Item = &'a [u8]>,
    ) -> bool {
        let Some(program) = self.program.as_ref().map(Pubkey::as_array) else { return true };
        let keys = match &transaction.message {
            VersionedMessage::Legacy(message) => &message.account_keys,
            VersionedMessage::V0(message) => &message.account_keys,
        };
        keys.contains(&program) || loaded.any(|key| key == program)
    }
}
