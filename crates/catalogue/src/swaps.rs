//! A program's `swaps.toml`: which instructions are swaps, and which accounts play a part.

use serde::Deserialize;

/// Some instructions that are swaps of one shape. Case and underscores do not count in its names.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct SwapLayout {
    /// Their names.
    pub instructions: Vec<String>,
    /// Where their accounts are.
    #[serde(flatten)]
    pub shape: SwapShape,
}

/// How the pool and the trader are found, by the names of an instruction's accounts.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(tag = "shape", rename_all = "snake_case")]
pub enum SwapShape {
    /// A trade with one pool.
    Pool {
        /// The pool.
        pool: String,
        /// The trader's two token accounts, in either order.
        trader_accounts: [String; 2],
    },
    /// Several pools in turn, each of which owns its vaults.
    Hops,
    /// A trade with one of Pump.fun's bonding curves, which hold plain SOL.
    Curve(CurveAccounts),
}

/// The accounts of a trade with a bonding curve.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct CurveAccounts {
    /// The curve.
    pub curve: String,
    /// The trader's wallet.
    pub user: String,
    /// The trader's account of the curve's token.
    pub user_tokens: String,
    /// Their account of the other token, for an instruction that can trade against one.
    pub user_quote_tokens: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    swap: Vec<SwapLayout>,
}

pub(crate) fn parse(text: &str) -> Result<Vec<SwapLayout>, toml::de::Error> {
    toml::from_str(text).map(|file: File| file.swap)
}
