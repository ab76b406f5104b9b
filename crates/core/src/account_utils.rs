//! Taking an instruction's accounts one by one.

use solana_instruction::AccountMeta;
use solana_pubkey::Pubkey;

/// The next account's address, or `None` when the list has run out.
pub fn next_account<'a>(iter: &mut impl Iterator<Item = &'a AccountMeta>) -> Option<Pubkey> {
    iter.next().map(|account| account.pubkey)
}
