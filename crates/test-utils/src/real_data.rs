//! The real mainnet files that some of this workspace's tests read. They are not distributed.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use solana_account::Account;

/// The IDLs with which `expected/` was made.
pub const SIX_IDLS: [&str; 6] =
    ["jupiter-v6", "meteora-dlmm", "orca-whirlpool", "pumpfun", "pumpswap", "raydium-cpmm"];

/// `relative` within the data folder: `CARBON_REAL_DATA`, or `shared/data` beside the checkout.
pub fn path(relative: &str) -> PathBuf {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    let path = env::var_os("CARBON_REAL_DATA").map_or_else(beside, PathBuf::from).join(relative);
    assert!(path.exists(), "{} is missing; set CARBON_REAL_DATA", path.display());
    path
}

/// Every file at or below `relative`, sorted.
pub fn files(relative: &str) -> Vec<PathBuf> {
    let (mut pending, mut files) = (vec![path(relative)], Vec::new());
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => {
                pending.extend(entries.map(|entry| entry.expect("a readable folder").path()))
            }
            Err(_) => files.push(path),
        }
    }
    files.sort();
    files
}

/// Every account dump, with its file.
pub fn accounts() -> Vec<(PathBuf, Account)> {
    let read = |file: PathBuf| {
        let json: Value = serde_json::from_slice(&fs::read(&file).expect("a file")).expect("JSON");
        let dump = json.get("account").unwrap_or(&json["result"]["value"]);
        let text = |value: &Value| value.as_str().expect("a string").to_owned();
        let account = Account {
            lamports: 1,
            data: base64_simd::STANDARD.decode_to_vec(text(&dump["data"][0])).expect("base64"),
            owner: text(&dump["owner"]).parse().expect("an address"),
            ..Account::default()
        };
        (file, account)
    };
    files("accounts").into_iter().map(read).collect()
}

/// The blocks and transactions below `relative` that hold their raw bytes.
pub fn raw_files(relative: &str) -> Vec<PathBuf> {
    files(relative)
        .into_iter()
        .filter(|file| !file.to_string_lossy().contains("jsonParsed"))
        .collect()
}
