//! One movement of SOL or tokens.

use carbon_core::trace::CallPath;
use solana_pubkey::Pubkey;

/// One movement of SOL or tokens by the System, Token or Token-2022 program.
///
/// Lamports that any other program moves directly are no transfer, and show only in balances.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The call that made it.
    pub path: CallPath,
    /// That call's place in its transaction's order of execution.
    pub call_index: u32,
    /// Its place among that call's transfers. Only a batch makes several.
    pub ordinal: u32,
    /// What kind of move it is.
    pub kind: TransferKind,
    /// The program that made it.
    pub program: Pubkey,
    /// The program that called that one, unless the transaction itself did.
    pub caller: Option<Pubkey>,
    /// Whether it moves lamports. Wrapped SOL is a token.
    pub is_sol: bool,
    /// `None` for SOL, and in the rare old block that does not say.
    pub mint: Option<Pubkey>,
    /// The account that it left, if any.
    pub source: Option<Pubkey>,
    /// The account that it reached, if any.
    pub destination: Option<Pubkey>,
    /// The owner of the source at that moment. An account that holds only SOL is its own.
    pub source_owner: Option<Pubkey>,
    /// The owner of the destination, likewise.
    pub destination_owner: Option<Pubkey>,
    /// Who signed for a token transfer. A delegate is not the owner.
    pub authority: Option<Pubkey>,
    /// What left the source. `None` if neither the instruction nor the balances say.
    pub amount: Option<u64>,
    /// How much of that Token-2022 withheld. `None` if that cannot be known.
    pub fee: Option<u64>,
    /// How many digits of the amounts are after the point.
    pub decimals: Option<u8>,
}

/// What a [`Transfer`] does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransferKind {
    /// Moves SOL or tokens from one account to another.
    Transfer,
    /// Makes tokens.
    Mint,
    /// Destroys tokens.
    Burn,
    /// Funds a new account with SOL.
    Create,
    /// Takes all the lamports of a token account or a mint, and closes it.
    Close,
    /// Takes SOL out of a nonce account, or a token account's lamports above its rent.
    Withdraw,
    /// Takes wrapped SOL out as SOL, and leaves its account open.
    Unwrap,
    /// Pays out the transfer fees that Token-2022 has withheld.
    Collect,
    /// Moves tokens into their account's confidential balance.
    Conceal,
    /// Moves tokens out of their account's confidential balance.
    Reveal,
}

impl TransferKind {
    /// Its word in the column `kind`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Transfer => "transfer",
            Self::Mint => "mint",
            Self::Burn => "burn",
            Self::Create => "create",
            Self::Close => "close",
            Self::Withdraw => "withdraw",
            Self::Unwrap => "unwrap",
            Self::Collect => "collect",
            Self::Conceal => "conceal",
            Self::Reveal => "reveal",
        }
    }
}
