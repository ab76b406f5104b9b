//! What generated decoders are made of, so that they hold declarations and no logic.
//!
//! ```
//! # #![allow(unexpected_cfgs)]
//! use carbon_core::wire::{self, Pubkey, data};
//!
//! #[data(discriminator = [39, 0])]
//! pub struct Initialize {
//!     #[wire(Sentinel(Borsh, &[0; 32]))]
//!     pub authority: Option<Pubkey>,
//!     #[wire(Text(Rest))]
//!     pub name: String,
//! }
//!
//! let data = [&[39, 0][..], &[0; 32], b"hi"].concat();
//! assert_eq!(Initialize::decode(&data), Some(Initialize { authority: None, name: "hi".into() }));
//! ```

mod account_list;
pub mod codecs;
#[cfg(feature = "serde")]
pub mod serde_adapters;

use std::{cell::Cell, io};

use borsh::BorshDeserialize;
pub use carbon_proc_macros::{accounts, data, decoded, instructions};
pub use ethnum::{I256, U256};
pub use solana_account::Account;
pub use solana_instruction::{AccountMeta, Instruction};
pub use solana_pubkey::Pubkey;

pub use self::account_list::AccountList;
use crate::deserialize::ArrangeAccounts;

/// What the data of an event's self-call starts with, before the event's own discriminator.
pub const CPI_EVENT_TAG: [u8; 8] = [0xe4, 0x45, 0xa5, 0x2e, 0x51, 0xcb, 0x9a, 0x1d];

/// How deep the values of a recursive type may nest.
const MAX_RECURSION: usize = 64;

/// An instruction, event or account: a discriminator, then a Borsh body.
pub trait Layout: BorshDeserialize {
    /// The prefixes that announce it.
    const DISCRIMINATORS: &'static [&'static [u8]];
    /// Whether data of no bytes at all means it too.
    const ACCEPTS_EMPTY: bool = false;
}

/// Reads `data`, ignoring bytes that are left over.
pub fn decode<T: Layout>(data: &[u8]) -> Option<T> {
    read(data).map(|(value, _)| value)
}

/// Reads `data`, if no bytes are left over.
pub fn exact<T: Layout>(data: &[u8]) -> Option<Box<T>> {
    read(data).filter(|(_, trailing)| *trailing == 0).map(|(value, _)| Box::new(value))
}

fn read<T: Layout>(data: &[u8]) -> Option<(T, usize)> {
    let announced = T::DISCRIMINATORS.iter().find_map(|prefix| data.strip_prefix(*prefix));
    let mut body = announced.or((T::ACCEPTS_EMPTY && data.is_empty()).then_some(data))?;
    Some((T::deserialize(&mut body).ok()?, body.len()))
}

/// The one reading that succeeded. Of several, none can be trusted.
pub fn sole<T>(readings: impl IntoIterator<Item = Option<T>>) -> Option<T> {
    let mut readings = readings.into_iter().flatten();
    readings.next().filter(|_| readings.next().is_none())
}

/// Whether `instruction` is a `T`, with bytes left over or not.
pub fn reads<T: Layout + ArrangeAccounts>(instruction: &Instruction) -> bool {
    T::arrange_accounts(&instruction.accounts).is_some() && decode::<T>(&instruction.data).is_some()
}

/// Whether `instruction` is a `T` with no bytes left over.
pub fn fits<T: Layout + ArrangeAccounts>(instruction: &Instruction) -> bool {
    T::arrange_accounts(&instruction.accounts).is_some() && exact::<T>(&instruction.data).is_some()
}

/// Whether `bytes` stand at `offset` of `data`.
pub fn has_marker(data: &[u8], offset: usize, bytes: &[u8]) -> bool {
    data.get(offset..).is_some_and(|rest| rest.starts_with(bytes))
}

/// The program, the event authority and the rest, of an event's self-call to `program`.
pub fn event_accounts(
    program: Pubkey,
    accounts: &[AccountMeta],
) -> Option<(Pubkey, Pubkey, Vec<AccountMeta>)> {
    match accounts {
        [] => None,
        [authority] => Some((program, authority.pubkey, Vec::new())),
        [program, authority, rest @ ..] => Some((program.pubkey, authority.pubkey, rest.to_vec())),
    }
}

/// Reads one level of a recursive type, and fails before the stack would.
///
/// # Errors
///
/// Fails 64 levels deep, or as `read` does.
pub fn nested<T>(read: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let depth = DEPTH.get();
    if depth == MAX_RECURSION {
        return Err(codecs::invalid());
    }
    DEPTH.set(depth + 1);
    let value = read();
    DEPTH.set(depth);
    value
}
