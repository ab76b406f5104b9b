//! A program's accounts in pages, from `getProgramAccountsV2`, which some providers serve.

use carbon_core::datasource::Update;
use serde::Deserialize;
use serde_json::Value;
use solana_pubkey::Pubkey;
use solana_rpc_client_types::config::RpcProgramAccountsConfig;

use crate::{KeyedAccount, ProgramAccounts, Rpc, RpcError, accounts::WithContext};

const DEFAULT_PAGE: u32 = 1_000;
const MAX_PAGE: u32 = 10_000;

/// One pass through a program's accounts. Each page is as of a slot of its own.
#[derive(Debug)]
pub struct AccountPages {
    rpc: Rpc,
    params: Value,
    has_ended: bool,
}

/// Some accounts. A short or empty page is not the end.
#[derive(Debug)]
#[non_exhaustive]
pub struct AccountPage {
    /// The slot that they are as of.
    pub slot: u64,
    /// Their states.
    pub accounts: Vec<Update>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageJson {
    accounts: Vec<KeyedAccount>,
    pagination_key: Option<String>,
}

impl AccountPages {
    /// The accounts of `program` that `config` selects, a thousand at a time.
    pub fn new(rpc: Rpc, program: &Pubkey, config: &RpcProgramAccountsConfig) -> Self {
        let mut params = ProgramAccounts::params(program, config);
        if let Some(options) = params[1].as_object_mut() {
            options.retain(|_, value| !value.is_null());
        }
        Self { rpc, params, has_ended: false }.page_size(DEFAULT_PAGE)
    }

    /// Asks for this many at a time, up to 10,000.
    #[must_use]
    pub fn page_size(mut self, accounts: u32) -> Self {
        self.params[1]["limit"] = accounts.clamp(1, MAX_PAGE).into();
        self
    }

    /// Takes only those written since `slot`.
    #[must_use]
    pub fn changed_since(mut self, slot: u64) -> Self {
        self.params[1]["changedSinceSlot"] = slot.into();
        self
    }

    /// The next page, or `None` after the last.
    ///
    /// # Errors
    ///
    /// As [`Rpc::call`], or if the node gives one page twice.
    pub async fn next(&mut self) -> Result<Option<AccountPage>, RpcError> {
        if self.has_ended {
            return Ok(None);
        }
        let reply: WithContext<PageJson> =
            self.rpc.call("getProgramAccountsV2", self.params.clone()).await?;
        match reply.value.pagination_key {
            None => self.has_ended = true,
            Some(key) if self.params[1]["paginationKey"] == key => {
                return Err(RpcError::new("getProgramAccountsV2 gave the same page twice"));
            }
            Some(key) => self.params[1]["paginationKey"] = key.into(),
        }
        let slot = reply.context.slot;
        let accounts = reply.value.accounts.into_iter().map(|it| it.into_update(slot)).collect();
        Ok(Some(AccountPage { slot, accounts }))
    }
}
