//! What a validator's snapshot costs, at ten times the accounts.

use std::{fs, io, path::Path, process::Command};

use anyhow::ensure;
use carbon_test_utils::{
    TestDatabase,
    archives::{Compression, TestSnapshot},
};
use solana_account::Account;
use solana_pubkey::Pubkey;

use crate::{
    builds::Build,
    measure::{Cost, in_turn, once},
    works::{Bench, line},
};

const TOKEN: Pubkey = Pubkey::from_str_const("TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA");
const TOKEN_ACCOUNT_BYTES: usize = 165;
const ACCOUNTS_IN_A_STORAGE: u64 = 10_000;

struct Size {
    accounts: u64,
    wanted: u64,
}

const SIZES: [Size; 3] = [
    Size { accounts: 1_000_000, wanted: 20_000 },
    Size { accounts: 10_000_000, wanted: 20_000 },
    Size { accounts: 10_000_000, wanted: 200_000 },
];

impl Size {
    fn file_name(&self) -> String {
        format!("{}-of-{}.tar.zst", self.wanted, self.accounts)
    }

    /// All are as large as a token account, and each storage's first tenth repeats the one before.
    fn snapshot(&self) -> TestSnapshot {
        let account = |number: u64| {
            let owner = if number < self.wanted { TOKEN } else { Pubkey::default() };
            let mut address = [1; 32];
            address[..8].copy_from_slice(&number.to_le_bytes());
            let data = vec![0; TOKEN_ACCOUNT_BYTES];
            (address.into(), Account { lamports: 1, data, owner, ..Account::default() })
        };
        let mut snapshot = TestSnapshot::new(self.accounts, self.accounts);
        for first in (0..self.accounts).step_by(ACCOUNTS_IN_A_STORAGE as usize) {
            let numbers =
                first.saturating_sub(ACCOUNTS_IN_A_STORAGE / 10)..first + ACCOUNTS_IN_A_STORAGE;
            snapshot = snapshot.storage(first, numbers.map(account));
        }
        snapshot
    }
}

pub(crate) fn save(folder: &Path) -> io::Result<()> {
    let packed = |size: &Size| size.snapshot().bytes(Compression::ZstdFrames(32 << 20));
    SIZES.iter().try_for_each(|size| fs::write(folder.join(size.file_name()), packed(size)))
}

impl Bench {
    pub(crate) fn snapshot(&self) -> anyhow::Result<()> {
        let carbon = Build::Cli.make()?;
        let folder = tempfile::tempdir()?;
        once(self.child("--save-snapshots")?.arg(folder.path()))?;
        let read = |size: &Size| -> anyhow::Result<Cost> {
            let database = TestDatabase::sqlite();
            let mut index = Command::new(&carbon);
            index.args([
                "index",
                "--program=token-program",
                "--accounts",
                "--db",
                &database.target(),
            ]);
            let cost = once(index.arg("--snapshot").arg(folder.path().join(size.file_name())))?;
            let stored = database.lines("SELECT count(*) FROM carbon_accounts").concat();
            ensure!(stored == size.wanted.to_string(), "{stored} accounts were stored");
            Ok(cost)
        };
        let [a, b, c] = &SIZES.each_ref().map(|size| || read(size));
        let [small, large, more_wanted] = in_turn(self.rounds, [a, b, c])?;
        for (title, cost) in [("accounts", large), ("accounts, and wanted ones", more_wanted)] {
            println!("a snapshot of a million accounts, against ten times the {title}");
            line("peak memory, MiB", small.peak_mib, cost.peak_mib);
            line("wall, s", small.wall, cost.wall);
        }
        Ok(())
    }
}
