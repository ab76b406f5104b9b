//! Carbon's settings for the query.

use serde::Serialize;
use solana_commitment_config::CommitmentConfig;

/// Which of an address's transactions to take, and how.
#[derive(Debug, Clone)]
pub struct HeliusGtfaConfig {
    /// Oldest first if none.
    pub sort_order: Option<SortOrder>,
    /// Transactions a page: 100 if none, and at most that.
    pub limit: Option<u32>,
    /// `confirmed` if none.
    pub commitment: Option<CommitmentConfig>,
    /// All if none.
    pub filters: Option<HeliusGtfaFilters>,
    /// Takes no answer from a node that has not reached this slot.
    pub min_context_slot: Option<u64>,
}

impl HeliusGtfaConfig {
    /// A config of these fields.
    pub const fn new(
        sort_order: Option<SortOrder>,
        limit: Option<u32>,
        commitment: Option<CommitmentConfig>,
        filters: Option<HeliusGtfaFilters>,
        min_context_slot: Option<u64>,
    ) -> Self {
        Self { sort_order, limit, commitment, filters, min_context_slot }
    }
}

impl Default for HeliusGtfaConfig {
    fn default() -> Self {
        Self::new(Some(SortOrder::Asc), Some(100), Some(CommitmentConfig::confirmed()), None, None)
    }
}

/// Conditions that a transaction must all meet.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HeliusGtfaFilters {
    /// On its slot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<SlotFilter>,
    /// On its block's time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_time: Option<BlockTimeFilter>,
    /// On its place among signatures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<SignatureFilter>,
    /// If none, failed ones reach only the pipes that ask for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<TransactionStatusFilter>,
}

/// Bounds on a value.
#[derive(Debug, Clone, Default, Serialize)]
pub struct RangeFilter<T> {
    /// At least this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gte: Option<T>,
    /// More than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gt: Option<T>,
    /// At most this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lte: Option<T>,
    /// Less than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lt: Option<T>,
}

/// Bounds on a Unix time.
#[derive(Debug, Clone, Default, Serialize)]
pub struct BlockTimeFilter {
    /// At least this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gte: Option<i64>,
    /// More than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gt: Option<i64>,
    /// At most this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lte: Option<i64>,
    /// Less than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lt: Option<i64>,
    /// Exactly this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eq: Option<i64>,
}

/// Bounds on a slot.
pub type SlotFilter = RangeFilter<u64>;
/// Bounds given by signatures.
pub type SignatureFilter = RangeFilter<String>;

/// Which outcomes to take.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TransactionStatusFilter {
    /// The successful ones.
    Succeeded,
    /// The failed ones.
    Failed,
    /// Both.
    Any,
}

/// Which way to go.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SortOrder {
    /// Oldest first.
    Asc,
    /// Newest first.
    Desc,
}
