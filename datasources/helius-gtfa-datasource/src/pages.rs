//! One query, page by page.

use carbon_core::{
    datasource::Update,
    error::{CarbonResult, Error},
    interest::Interest,
    metrics::MetricsRegistry,
};
use carbon_rpc::{Rpc, reader::Reply, timed};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;

use crate::{HeliusGtfaConfig, SortOrder, TransactionStatusFilter};

const MAX_PAGE: u32 = 100;

pub(crate) struct Pages<'a> {
    rpc: &'a Rpc,
    wanted: &'a Interest,
    /// `None` after the last page.
    params: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    data: Vec<Box<RawValue>>,
    pagination_token: Option<String>,
}

impl<'a> Pages<'a> {
    pub(crate) fn new(
        rpc: &'a Rpc,
        address: &Pubkey,
        config: HeliusGtfaConfig,
        wanted: &'a Interest,
    ) -> Self {
        let mut filters = config.filters.unwrap_or_default();
        let status = if wanted.wants_failed() {
            TransactionStatusFilter::Any
        } else {
            TransactionStatusFilter::Succeeded
        };
        filters.status.get_or_insert(status);
        let commitment = config
            .commitment
            .filter(CommitmentConfig::is_finalized)
            .unwrap_or_else(CommitmentConfig::confirmed);
        let mut options = json!({
            "transactionDetails": "full",
            "encoding": "base64",
            "maxSupportedTransactionVersion": 1,
            "sortOrder": config.sort_order.unwrap_or(SortOrder::Asc),
            "limit": config.limit.unwrap_or(MAX_PAGE).clamp(1, MAX_PAGE),
            "commitment": commitment.commitment,
            "filters": filters,
        });
        if let Some(slot) = config.min_context_slot {
            options["minContextSlot"] = slot.into();
        }
        Self { rpc, wanted, params: Some(json!([address.to_string(), options])) }
    }

    /// The wanted transactions of the next page, which may be none before the end.
    pub(crate) async fn next(&mut self) -> CarbonResult<Option<Vec<Update>>> {
        let Some(mut params) = self.params.take() else { return Ok(None) };
        let fetch = self.rpc.call::<Page>("getTransactionsForAddress", params.clone());
        let page = timed("helius_gtfa_fetch_duration_milliseconds", fetch).await?;
        let failure = |cause: String| {
            Error::FailedToConsumeDatasource(format!("getTransactionsForAddress gave {cause}"))
        };
        if let Some(token) = page.pagination_token {
            if params[1]["paginationToken"] == token {
                return Err(failure("the same page twice".into()));
            }
            params[1]["paginationToken"] = token.into();
            self.params = Some(params);
        }
        let mut updates = Vec::new();
        for json in page.data {
            let malformed = |error| failure(format!("a malformed transaction: {error}"));
            let reply = Reply::parse(json.get().as_bytes()).map_err(malformed)?;
            let slot = reply.slot().ok_or_else(|| failure("a transaction with no slot".into()))?;
            updates.extend(reply.updates(slot, self.wanted).map_err(malformed)?);
        }
        let counter = |name| {
            MetricsRegistry::global()
                .counter(&format!("helius_gtfa_{name}_total"), "Read from Helius")
        };
        counter("pages_fetched").inc();
        counter("transactions_processed").inc_by(updates.len() as u64);
        Ok(Some(updates))
    }
}
