//! Handing out an instruction's accounts, role by role.

use solana_instruction::AccountMeta;
use solana_pubkey::Pubkey;

/// An instruction's accounts, taken in the order of their roles.
#[derive(Debug)]
pub struct AccountList<'a> {
    rest: std::slice::Iter<'a, AccountMeta>,
    /// How many of the roles that may be left out are filled.
    omissible: usize,
}

impl<'a> AccountList<'a> {
    /// `positional` is how many roles keep their position whether they are filled or not.
    pub fn new(accounts: &'a [AccountMeta], positional: usize) -> Self {
        Self { rest: accounts.iter(), omissible: accounts.len().saturating_sub(positional) }
    }

    /// The next account, or `None` when the list has run out.
    pub fn take(&mut self) -> Option<Pubkey> {
        crate::account_utils::next_account(&mut self.rest)
    }

    /// The next account, unless `program` stands in its place.
    pub fn take_unless(&mut self, program: &Pubkey) -> Option<Pubkey> {
        self.take().filter(|account| account != program)
    }

    /// The next account, unless the list is too short to hold this role.
    pub fn take_if_spare(&mut self) -> Option<Pubkey> {
        self.omissible = self.omissible.checked_sub(1)?;
        self.take()
    }

    /// The accounts not yet taken.
    pub fn remaining(&self) -> Vec<AccountMeta> {
        self.rest.as_slice().to_vec()
    }
}
