//! One trade with one pool.

use carbon_core::trace::CallPath;
use solana_pubkey::Pubkey;

/// One trade with one pool. A route through three pools is three of these.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Swap {
    /// The call of the pool's program.
    pub path: CallPath,
    /// That call's place in its transaction's order of execution.
    pub call_index: u32,
    /// Its place among that call's trades.
    pub ordinal: u32,
    /// The pool's program.
    pub program: Pubkey,
    /// That program's name, if it is a known one.
    pub dex: Option<&'static str>,
    /// The pool. It is a guess, if the swap was inferred.
    pub pool: Option<Pubkey>,
    /// The owner of the input, which is often a router's account. Old blocks record none.
    pub trader: Option<Pubkey>,
    /// The outermost program above the pool's, if there is one.
    pub router: Option<Pubkey>,
    /// What the trader paid, fees included.
    pub input: Side,
    /// What the trader received, after fees.
    pub output: Side,
    /// How it is known to be a swap.
    pub method: SwapMethod,
}

/// What went into a swap, or what came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Side {
    /// SOL goes by the wrapped mint.
    pub mint: Pubkey,
    /// In the mint's smallest units.
    pub amount: u64,
    /// How many of its digits are after the point.
    pub decimals: Option<u8>,
}

/// How a call is known to be a [`Swap`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SwapMethod {
    /// It is a swap instruction of a known program.
    Layout,
    /// It is inferred from the tokens that an unknown program moved.
    Transfers,
}

impl SwapMethod {
    /// Its word in the column `method`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Layout => "layout",
            Self::Transfers => "transfers",
        }
    }
}
