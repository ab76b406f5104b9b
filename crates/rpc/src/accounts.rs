//! A program's accounts, from a reply that may be far larger than memory.
//!
//! The reply goes to a temporary file as it arrives, and is read from there one account at a time.
//! So a cut reply is retried without repeats, and a slow pipeline holds no connection open.

use std::{
    fmt,
    io::{BufReader, Seek},
};

use carbon_core::{
    datasource::{AccountUpdate, Update},
    error::CarbonResult,
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::json;
use solana_account::Account;
use solana_account_decoder_client_types::UiAccountEncoding;
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use solana_rpc_client_types::config::RpcProgramAccountsConfig;
use tempfile::SpooledTempFile;
use tokio::sync::mpsc::{self, Sender};

use crate::{
    AccountPages, Outbox, Rpc, RpcError,
    reader::text::{Base64, Parsed},
    transport::{Answer, Buffers, Class, Envelope, Failure},
};

const REPLY_BYTES_IN_MEMORY: usize = 4 << 20;
const ACCOUNTS_IN_FLIGHT: usize = 16;
/// The most that `getMultipleAccounts` takes.
const ADDRESSES_PER_REQUEST: usize = 100;

/// An account with its address, in `base64` encoding.
#[derive(Deserialize)]
pub struct KeyedAccount {
    pubkey: Parsed<Pubkey>,
    account: AccountJson,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AccountJson {
    lamports: u64,
    data: (Parsed<Base64>, IgnoredAny),
    owner: Parsed<Pubkey>,
    executable: bool,
    /// Some proxies turn `u64::MAX` into a float.
    rent_epoch: serde_json::Number,
}

impl From<AccountJson> for Account {
    fn from(json: AccountJson) -> Self {
        let AccountJson {
            lamports,
            data: (Parsed(Base64(data)), _),
            owner: Parsed(owner),
            executable,
            rent_epoch,
        } = json;
        Self {
            lamports,
            data,
            owner,
            executable,
            rent_epoch: rent_epoch.as_u64().unwrap_or(u64::MAX),
        }
    }
}

impl KeyedAccount {
    /// The account in `json`, which does not name its own address.
    ///
    /// # Errors
    ///
    /// Fails if it is malformed.
    pub fn at(address: Pubkey, json: &str) -> serde_json::Result<Self> {
        Ok(Self { pubkey: Parsed(address), account: serde_json::from_str(json)? })
    }

    /// Its state as of `slot`: a deletion if it has no lamports.
    pub fn into_update(self, slot: u64) -> Update {
        AccountUpdate {
            pubkey: self.pubkey.0,
            account: self.account.into(),
            slot,
            transaction_signature: None,
        }
        .into_update()
    }
}

/// One `getProgramAccounts` reply, fetched whole and not yet read.
#[derive(Debug)]
pub struct ProgramAccounts {
    slot: u64,
    reply: SpooledTempFile,
}

#[derive(Deserialize)]
pub(crate) struct WithContext<T> {
    pub(crate) context: Context,
    pub(crate) value: T,
}

#[derive(Deserialize)]
pub(crate) struct Context {
    pub(crate) slot: u64,
}

/// A reply, less its accounts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outline {
    context: Context,
    #[serde(rename = "value")]
    _accounts: IgnoredAny,
    page_key: Option<IgnoredAny>,
}

struct Spool;

impl Answer for Spool {
    type Body = SpooledTempFile;
    type Value = ProgramAccounts;
    const ROOM: u64 = 256;
    /// A node builds the whole reply before it sends a byte.
    const PATIENCE: u32 = 10;

    fn body(&self, _: &Buffers) -> SpooledTempFile {
        SpooledTempFile::new(REPLY_BYTES_IN_MEMORY)
    }

    fn read(&self, mut reply: SpooledTempFile) -> Result<ProgramAccounts, Failure> {
        reply.rewind().map_err(|error| Failure::new(Class::Refused, RpcError::from(error)))?;
        let outline: Outline = Envelope::open(serde_json::from_reader(BufReader::new(&mut reply)))?;
        if outline.page_key.is_some() {
            return Err(Failure::of_partial_reply());
        }
        Ok(ProgramAccounts { slot: outline.context.slot, reply })
    }
}

impl ProgramAccounts {
    /// Fetches the accounts of `program` that `config` selects, whatever encoding it names.
    ///
    /// # Errors
    ///
    /// As [`Rpc::call`].
    pub async fn fetch(
        rpc: &Rpc,
        program: &Pubkey,
        config: &RpcProgramAccountsConfig,
    ) -> Result<Self, RpcError> {
        rpc.ask("getProgramAccounts", Self::params(program, config), Spool).await
    }

    /// Sends every account of `program` that `config` selects, and returns a slot that none of them
    /// is older than. If the node refuses to give them in one reply, they are read in pages.
    ///
    /// # Errors
    ///
    /// As [`fetch`](Self::fetch) and [`send`](Self::send).
    pub async fn send_whole_or_in_pages(
        rpc: &Rpc,
        program: &Pubkey,
        config: &RpcProgramAccountsConfig,
        outbox: &Outbox,
    ) -> CarbonResult<u64> {
        let refusal = match Self::fetch(rpc, program, config).await {
            Ok(reply) => {
                let slot = reply.slot();
                return reply.send(outbox).await.map(|_| slot);
            }
            Err(error) if error.code().is_some() => error,
            Err(error) => return Err(error.into()),
        };
        let mut pages = AccountPages::new(rpc.clone(), program, config);
        let mut oldest_slot = u64::MAX;
        while let Some(page) = pages.next().await.map_err(|error| error.context(&refusal))? {
            oldest_slot = oldest_slot.min(page.slot);
            for account in page.accounts {
                outbox.send(account).await?;
            }
        }
        Ok(oldest_slot)
    }

    /// The parameters of `getProgramAccounts` or `programSubscribe`, for [`KeyedAccount`]s.
    pub fn params(program: &Pubkey, config: &RpcProgramAccountsConfig) -> serde_json::Value {
        let mut config = config.clone();
        (config.with_context, config.account_config.encoding) =
            (Some(true), Some(UiAccountEncoding::Base64));
        json!([program.to_string(), config])
    }

    /// The slot that the reply is as of.
    pub fn slot(&self) -> u64 {
        self.slot
    }

    /// Sends each account as of the reply's slot, and returns how many there were.
    ///
    /// # Errors
    ///
    /// Fails on a malformed account, or if the receiver closes.
    pub async fn send(mut self, outbox: &Outbox) -> CarbonResult<u64> {
        let (sender, mut accounts) = mpsc::channel(ACCOUNTS_IN_FLIGHT);
        let reading = tokio::task::spawn_blocking(move || {
            self.reply.rewind()?;
            let mut json = serde_json::Deserializer::from_reader(BufReader::new(self.reply));
            let read =
                Descend { keys: &["result", "value"], sender: &sender }.deserialize(&mut json);
            read.map_err(|error| {
                RpcError::new(format!("getProgramAccounts gave a malformed account: {error}"))
            })
        });
        let mut count = 0;
        while let Some(account) = accounts.recv().await {
            outbox.send(account.into_update(self.slot)).await?;
            count += 1;
        }
        reading.await.map_err(|panic| RpcError::new(panic.to_string()))??;
        Ok(count)
    }
}

impl Rpc {
    /// The finalized state of each of `addresses`, from a node that has finalized `least_slot`. One
    /// that does not exist has no lamports.
    ///
    /// # Errors
    ///
    /// As [`call`](Self::call).
    pub async fn finalized_accounts(
        &self,
        addresses: &[Pubkey],
        least_slot: u64,
    ) -> Result<Vec<AccountUpdate>, RpcError> {
        let options = json!({
            "encoding": "base64",
            "commitment": CommitmentConfig::finalized().commitment,
            "minContextSlot": least_slot,
        });
        let mut updates = Vec::new();
        for addresses in addresses.chunks(ADDRESSES_PER_REQUEST) {
            let texts: Vec<_> = addresses.iter().map(ToString::to_string).collect();
            let reply: WithContext<Vec<Option<AccountJson>>> =
                self.call("getMultipleAccounts", json!([texts, options])).await?;
            if reply.value.len() != addresses.len() || reply.context.slot < least_slot {
                return Err(RpcError::new("getMultipleAccounts did not answer what was asked"));
            }
            updates.extend(addresses.iter().zip(reply.value).map(|(&pubkey, json)| {
                AccountUpdate {
                    pubkey,
                    account: json.map(Into::into).unwrap_or_default(),
                    slot: reply.context.slot,
                    transaction_signature: None,
                }
            }));
        }
        Ok(updates)
    }
}

/// Follows `keys` down through objects, and sends each item of the array that it finds.
#[derive(Clone, Copy)]
struct Descend<'a> {
    keys: &'a [&'a str],
    sender: &'a Sender<KeyedAccount>,
}

impl<'de> DeserializeSeed<'de> for Descend<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        if self.keys.is_empty() { json.deserialize_seq(self) } else { json.deserialize_map(self) }
    }
}

impl<'de> Visitor<'de> for Descend<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of accounts")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            match self.keys {
                [wanted, keys @ ..] if *wanted == key => {
                    object.next_value_seed(Self { keys, ..self })?
                }
                _ => object.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut accounts: A) -> Result<(), A::Error> {
        while let Some(account) = accounts.next_element()? {
            self.sender.blocking_send(account).map_err(Error::custom)?;
        }
        Ok(())
    }
}
