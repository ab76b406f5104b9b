//! The records of one storage.

use std::{
    collections::HashSet,
    io::{self, BufRead, BufReader, Read},
};

use borsh::{BorshDeserialize, BorshSerialize};
use solana_pubkey::Pubkey;

use crate::manifest::skip;

const MAX_DATA_BYTES: u64 = 10 << 20;
const HEADER_BYTES: usize = 136;
/// Each record starts at a multiple of this.
const ALIGNMENT: u64 = 8;

/// Which accounts are wanted: those whose owner or address is listed.
#[derive(Debug, Clone, Default)]
pub struct AccountFilter {
    owners: HashSet<Pubkey>,
    addresses: HashSet<Pubkey>,
}

/// One state of an account.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Version {
    pub(crate) address: Pubkey,
    /// That of its storage. It orders versions, but old accounts are moved to newer storages.
    pub(crate) slot: u64,
    /// 0 if the account is closed.
    pub(crate) lamports: u64,
    /// `None` unless it is wanted.
    pub(crate) contents: Option<Contents>,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Contents {
    pub(crate) owner: Pubkey,
    pub(crate) executable: bool,
    pub(crate) rent_epoch: u64,
    pub(crate) data: Vec<u8>,
}

/// The start of a record's header. Padding and an unused hash follow.
#[derive(BorshDeserialize)]
struct Header {
    _write_version: u64,
    data_bytes: u64,
    address: Pubkey,
    lamports: u64,
    rent_epoch: u64,
    owner: Pubkey,
    executable: bool,
}

impl AccountFilter {
    /// Wants the accounts that these programs own.
    pub fn owners(owners: impl IntoIterator<Item = Pubkey>) -> Self {
        Self { owners: owners.into_iter().collect(), addresses: HashSet::new() }
    }

    /// Wants these accounts too, whoever owns them.
    #[must_use]
    pub fn with_addresses(self, addresses: impl IntoIterator<Item = Pubkey>) -> Self {
        Self { addresses: addresses.into_iter().collect(), ..self }
    }
}

/// Gives `each` the records of the storage of `slot`, in their order.
pub(crate) fn read(
    storage: impl Read,
    slot: u64,
    filter: &AccountFilter,
    mut each: impl FnMut(Version) -> io::Result<()>,
) -> io::Result<()> {
    let mut storage = BufReader::new(storage);
    while !storage.fill_buf()?.is_empty() {
        let mut header = [0; HEADER_BYTES];
        storage.read_exact(&mut header)?;
        let Header { data_bytes, address, lamports, rent_epoch, owner, executable, .. } =
            Header::deserialize(&mut header.as_slice())?;
        // Padding. The address of zeros alone is the System Program's.
        if lamports == 0 && address == Pubkey::default() {
            break;
        }
        if data_bytes > MAX_DATA_BYTES {
            return Err(io::Error::other(format!("{address} has over 10 MiB of data")));
        }
        let is_wanted = filter.owners.contains(&owner) || filter.addresses.contains(&address);
        let contents = if is_wanted && lamports > 0 {
            let mut data = vec![0; data_bytes as usize];
            storage.read_exact(&mut data)?;
            Some(Contents { owner, executable, rent_epoch, data })
        } else {
            skip(&mut storage, data_bytes)?;
            None
        };
        each(Version { address, slot, lamports, contents })?;

        // The last record's may be missing.
        let padding = data_bytes.next_multiple_of(ALIGNMENT) - data_bytes;
        io::copy(&mut (&mut storage).take(padding), &mut io::sink())?;
    }
    Ok(())
}
