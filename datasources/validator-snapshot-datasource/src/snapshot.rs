//! A full archive and perhaps an incremental one, read as one state.

use std::{io, path::Path, sync::Arc, time::Duration};

use carbon_core::{datasource::AccountUpdate, monitor::SourceMonitor};
use carbon_source::{
    SourceError,
    files::{ByteProgress, LargeFile, Location, Opener},
};
use solana_account::Account;
use tokio::{
    sync::mpsc,
    task::{JoinHandle, spawn_blocking},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use crate::{
    archive::{self, Summary},
    names::{self, Name},
    pipe::parse_with,
    records::{AccountFilter, Contents, Version},
    versions::{Newest, Pile, Versions},
};

const ACCOUNTS_AHEAD: usize = 16;
const SIGN_OF_LIFE_EVERY: Duration = Duration::from_secs(1);

/// Where a snapshot's archives are.
#[derive(Debug, Clone)]
pub struct Snapshot {
    locations: Vec<Location>,
    opener: Opener,
}

/// A snapshot whose archives have been found, and whose slot is known.
pub struct OpenSnapshot {
    files: Vec<LargeFile>,
    slot: u64,
    progress: ByteProgress,
}

/// The wanted accounts of a snapshot that has passed its checks, in no order.
pub struct SnapshotAccounts {
    accounts: mpsc::Receiver<AccountUpdate>,
    reading: Option<JoinHandle<io::Result<()>>>,
}

impl Snapshot {
    /// The files or URLs of a full archive and perhaps its incremental one, in any order. A folder
    /// stands for the newest two that it holds.
    ///
    /// # Errors
    ///
    /// Fails on a malformed URL, a folder with no snapshot, and more than two archives.
    pub fn new(places: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, SourceError> {
        let mut locations = Vec::new();
        for place in places {
            let place = place.as_ref();
            let archives =
                if place.is_dir() { names::newest_in(place) } else { Ok(vec![place.into()]) };
            for archive in archives.map_err(|error| plain(error).context(place.display()))? {
                locations.push(Location::new(archive)?);
            }
        }
        if !(1..=2).contains(&locations.len()) {
            return Err(SourceError::new(
                "a snapshot is one full archive, and at most one incremental",
            ));
        }
        Ok(Self { locations, opener: Opener::default() })
    }

    pub(crate) fn of_node(url: &str) -> Result<Self, SourceError> {
        // A node redirects this name to its newest full archive, whatever the compression.
        let locations = vec![Location::new(url)?.join("snapshot.tar.bz2")];
        Ok(Self { locations, opener: Opener::default() })
    }

    /// Sets its retries and its timeout, and where its bytes are counted.
    #[must_use]
    pub fn opened_by(self, opener: Opener) -> Self {
        Self { opener, ..self }
    }

    /// A live view of how much has been read.
    pub fn progress(&self) -> ByteProgress {
        self.opener.progress.clone()
    }

    /// Finds the archives, and reads only their starts.
    ///
    /// # Errors
    ///
    /// Fails if one is missing or is no snapshot, or if their names say that they do not belong together.
    pub async fn open(&self) -> Result<OpenSnapshot, SourceError> {
        let mut files = Vec::new();
        let mut slot = 0;
        for location in &self.locations {
            let absent = || SourceError::new("there is no such snapshot").context(location);
            let file = self.opener.open(location).await?.ok_or_else(absent)?;
            let head = parse_with(&file, &ByteProgress::default(), archive::read_head).await?;
            slot = slot.max(head.slot);
            files.push(file);
        }
        // Files that were renamed are left to the check of the lamports.
        if let Some(names) = files.iter().map(|file| Name::parse(&file.name())).collect() {
            check_names(names)?;
        }
        if slot == 0 {
            return Err(SourceError::new("the snapshot is of slot 0, before any block"));
        }
        Ok(OpenSnapshot { files, slot, progress: self.progress() })
    }
}

impl OpenSnapshot {
    /// The slot at whose end the accounts had these states.
    pub fn slot(&self) -> u64 {
        self.slot
    }

    /// Reads all of it. No account is given unless all of them add up to its capitalization.
    ///
    /// # Errors
    ///
    /// Fails if they do not, if an archive is damaged, or if `TMPDIR` is full.
    pub async fn read(&self, filter: AccountFilter) -> Result<SnapshotAccounts, SourceError> {
        self.progress.set_left(self.files.iter().map(LargeFile::size).sum());
        let filter = Arc::new(filter);
        let mut merge = Merge::new();
        for file in &self.files {
            let filter = Arc::clone(&filter);
            merge = parse_with(file, &self.progress, move |pipe| merge.with(pipe, &filter)).await?;
        }

        let stop = CancellationToken::new();
        let _stop_when_dropped = stop.clone().drop_guard();
        let mut choosing = spawn_blocking(move || merge.finish(&stop));
        let chosen = loop {
            match timeout(SIGN_OF_LIFE_EVERY, &mut choosing).await {
                Ok(chosen) => break chosen,
                Err(_) => SourceMonitor::current().alive(),
            }
        };
        let state = chosen.map_err(plain)?.map_err(plain)?;

        let (sender, accounts) = mpsc::channel(ACCOUNTS_AHEAD);
        let send = move |account| sender.blocking_send(account).map_err(io::Error::other);
        Ok(SnapshotAccounts {
            accounts,
            reading: Some(spawn_blocking(move || state.for_each(send))),
        })
    }
}

impl SnapshotAccounts {
    /// `None` after the last.
    ///
    /// # Errors
    ///
    /// Fails if the temporary file cannot be read.
    pub async fn next(&mut self) -> Result<Option<AccountUpdate>, SourceError> {
        let account = self.accounts.recv().await;
        if let Some(reading) = self.reading.take_if(|_| account.is_none()) {
            reading.await.map_err(plain)?.map_err(plain)?;
        }
        Ok(account)
    }
}

/// The wanted accounts of a small snapshot, from its compressed archives. It blocks.
///
/// # Errors
///
/// As [`OpenSnapshot::read`].
pub fn read_accounts(
    archives: impl IntoIterator<Item = impl io::Read>,
    filter: &AccountFilter,
) -> io::Result<Vec<AccountUpdate>> {
    let mut merge = Merge::new();
    for archive in archives {
        merge = merge.with(archive, filter)?;
    }
    let mut accounts = Vec::new();
    merge.finish(&CancellationToken::new())?.for_each(|account| {
        accounts.push(account);
        Ok(())
    })?;
    Ok(accounts)
}

/// The archives that have been read so far.
struct Merge {
    versions: Versions,
    summaries: Vec<Summary>,
}

/// The wanted accounts at the end of a slot.
struct State {
    slot: u64,
    wanted: Pile,
}

impl Merge {
    fn new() -> Self {
        Self { versions: Versions::new(), summaries: Vec::new() }
    }

    fn with(mut self, compressed: impl io::Read, filter: &AccountFilter) -> io::Result<Self> {
        self.summaries.push(archive::read_all(compressed, filter, |it| self.versions.add(&it))?);
        Ok(self)
    }

    fn finish(mut self, stop: &CancellationToken) -> io::Result<State> {
        self.summaries.sort_by_key(|summary| summary.head.slot);
        let mut base = None;
        for Summary { head, newest_absent } in &self.summaries {
            // An incremental archive may list the storages of the full one.
            if let Some(absent) = newest_absent.filter(|absent| Some(absent.slot) > base) {
                return Err(io::Error::other(format!(
                    "the snapshot of slot {} lacks accounts/{}.{}; if it is incremental, give its full one too",
                    head.slot, absent.slot, absent.id
                )));
            }
            base = Some(head.slot);
        }
        let head =
            self.summaries.last().ok_or_else(|| io::Error::other("there is no archive"))?.head;
        let mut newest = Newest::default();
        self.versions.choose(&mut newest, stop)?;
        if newest.lamports != u128::from(head.capitalization) {
            return Err(io::Error::other(format!(
                "the accounts of slot {} hold {} lamports, and its capitalization is {}; \
                 the snapshot is damaged, or is incremental and lacks its own full one",
                head.slot, newest.lamports, head.capitalization
            )));
        }
        Ok(State { slot: head.slot, wanted: newest.wanted })
    }
}

impl State {
    fn for_each(mut self, mut each: impl FnMut(AccountUpdate) -> io::Result<()>) -> io::Result<()> {
        self.wanted.for_each(|Version { address, lamports, contents, .. }| {
            let Some(Contents { owner, executable, rent_epoch, data }) = contents else {
                return Ok(());
            };
            let account = Account { lamports, data, owner, executable, rent_epoch };
            each(AccountUpdate {
                pubkey: address,
                account,
                slot: self.slot,
                transaction_signature: None,
            })
        })
    }
}

fn check_names(mut names: Vec<Name>) -> Result<(), SourceError> {
    names.sort_by_key(|name| name.slot);
    let cause = match names[..] {
        [Name { base: None, .. }] => return Ok(()),
        [Name { slot, base: None }, Name { base, .. }] if base == Some(slot) => return Ok(()),
        [.., Name { slot, base: Some(base) }] => {
            format!("the incremental snapshot of slot {slot} needs the full one of slot {base}")
        }
        _ => "the newer snapshot is a full one; give it alone".into(),
    };
    Err(SourceError::new(cause))
}

fn plain(cause: impl ToString) -> SourceError {
    SourceError::new(cause.to_string())
}
