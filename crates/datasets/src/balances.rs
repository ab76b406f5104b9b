//! The balances that a transaction changed, as its node recorded them.

use std::sync::Arc;

use carbon_core::transaction::TransactionMetadata;
use carbon_table::PreparedTransaction;
use solana_pubkey::Pubkey;
use solana_transaction_status::TransactionTokenBalance;

pub(crate) const SOL_DECIMALS: u8 = 9;

/// One account's SOL, or its tokens of one mint, before and after a transaction.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BalanceChange {
    /// The account.
    pub account: Pubkey,
    /// A token account's owner: afterwards, unless it was closed. Old blocks record none.
    pub owner: Option<Pubkey>,
    /// Its owner before, which is another if the transaction gave the account away.
    pub earlier_owner: Option<Pubkey>,
    /// `None` for SOL.
    pub mint: Option<Pubkey>,
    /// How many digits of the amounts are after the point.
    pub decimals: u8,
    /// The amount before, or 0 if there was no such account.
    pub pre: u64,
    /// The amount after, likewise.
    pub post: u64,
}

/// One entry of a meta's token balances.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TokenBalance {
    /// The account's position among the transaction's keys.
    pub(crate) account: u8,
    pub(crate) mint: Pubkey,
    pub(crate) owner: Option<Pubkey>,
    pub(crate) decimals: u8,
    pub(crate) amount: u64,
}

/// A transaction's token balances.
pub(crate) struct TokenBalances {
    pub(crate) before: Vec<TokenBalance>,
    pub(crate) after: Vec<TokenBalance>,
}

impl BalanceChange {
    /// Those of `transaction`: SOL first, and then tokens. A failed one changes its payer's SOL.
    pub fn all(transaction: &TransactionMetadata) -> Vec<Self> {
        Self::with_tokens(transaction, &TokenBalances::of(transaction))
    }

    pub(crate) fn with_tokens(
        transaction: &TransactionMetadata,
        tokens: &TokenBalances,
    ) -> Vec<Self> {
        let meta = &transaction.meta;
        let mut changes = Vec::new();
        let lamports = meta.pre_balances.iter().zip(&meta.post_balances);
        for (&account, (&pre, &post)) in transaction.account_keys().zip(lamports) {
            if pre == post {
                continue;
            }
            changes.push(Self {
                account,
                owner: None,
                earlier_owner: None,
                mint: None,
                decimals: SOL_DECIMALS,
                pre,
                post,
            });
        }
        let TokenBalances { before, after } = tokens;
        let only_after = after.iter().filter(|balance| balance.among(before).is_none());
        for balance in before.iter().chain(only_after) {
            let Some(&account) = transaction.account_key(balance.account) else { continue };
            let pre = balance.among(before);
            let post = balance.among(after);
            changes.push(Self {
                account,
                owner: post.unwrap_or(balance).owner,
                earlier_owner: pre.and_then(|pre| pre.owner),
                mint: Some(balance.mint),
                decimals: balance.decimals,
                pre: pre.map_or(0, |pre| pre.amount),
                post: post.map_or(0, |post| post.amount),
            });
        }
        changes.retain(|change| change.pre != change.post);
        changes
    }

    /// Whether the node gave every balance of `transaction`, in a form that can be read.
    pub(crate) fn are_all_known(transaction: &TransactionMetadata, tokens: &TokenBalances) -> bool {
        let meta = &transaction.meta;
        let keys = transaction.account_keys().count();
        let recorded = meta.pre_token_balances.iter().chain(&meta.post_token_balances).flatten();
        let read = tokens.before.iter().chain(&tokens.after);
        let usable = read.filter(|balance| usize::from(balance.account) < keys);
        meta.pre_balances.len() == keys
            && meta.post_balances.len() == keys
            && usable.count() == recorded.count()
    }
}

impl TokenBalances {
    /// Read once for all datasets, since base58 is slow.
    pub(crate) fn shared(transaction: &PreparedTransaction) -> Arc<Self> {
        transaction.derived(|| Self::of(transaction.metadata))
    }

    pub(crate) fn of(transaction: &TransactionMetadata) -> Self {
        let read =
            |list: &Option<Vec<_>>| list.iter().flatten().filter_map(TokenBalance::of).collect();
        let meta = &transaction.meta;
        Self { before: read(&meta.pre_token_balances), after: read(&meta.post_token_balances) }
    }
}

impl TokenBalance {
    fn of(recorded: &TransactionTokenBalance) -> Option<Self> {
        Some(Self {
            account: recorded.account_index,
            mint: recorded.mint.parse().ok()?,
            owner: recorded.owner.parse().ok(),
            decimals: recorded.ui_token_amount.decimals,
            amount: recorded.ui_token_amount.amount.parse().ok()?,
        })
    }

    /// The one of `list` with its account and its mint.
    fn among<'a>(&self, list: &'a [Self]) -> Option<&'a Self> {
        list.iter().find(|other| other.account == self.account && other.mint == self.mint)
    }
}
