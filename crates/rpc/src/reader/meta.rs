//! The result half of a transaction: status, balances, inner instructions and logs.

use std::{borrow::Cow, sync::Once};

use serde::{Deserialize, de::IgnoredAny};
use solana_account_decoder_client_types::token::UiTokenAmount;
use solana_message::v0::LoadedAddresses;
use solana_pubkey::Pubkey;
use solana_signature::Signature;
use solana_transaction::InstructionError;
use solana_transaction_context::transaction::TransactionReturnData;
use solana_transaction_error::TransactionError;
use solana_transaction_status::{
    InnerInstruction, InnerInstructions, Reward, RewardType, TransactionStatusMeta,
    TransactionTokenBalance,
};

use super::{
    error::{Fault, parse},
    list::List,
    message::InstructionJson,
    outline::Outliner,
    text::{Base64, FromText, Parsed},
};

/// A `meta` object whose parts are still text.
#[derive(Debug, Default)]
pub(super) struct MetaOutline<'a> {
    start: &'a [u8],
    err: Option<&'a [u8]>,
    fee: Option<&'a [u8]>,
    pre_balances: Option<&'a [u8]>,
    post_balances: Option<&'a [u8]>,
    inner_instructions: Option<&'a [u8]>,
    log_messages: Option<&'a [u8]>,
    pre_token_balances: Option<&'a [u8]>,
    post_token_balances: Option<&'a [u8]>,
    rewards: Option<&'a [u8]>,
    loaded_addresses: Option<&'a [u8]>,
    return_data: Option<&'a [u8]>,
    compute_units_consumed: Option<&'a [u8]>,
    cost_units: Option<&'a [u8]>,
}

/// The keys from lookup tables, in base58.
#[derive(Default)]
pub(super) struct LoadedJson<'a> {
    writable: Vec<Cow<'a, str>>,
    readonly: Vec<Cow<'a, str>>,
}

#[derive(Deserialize)]
struct KeyText<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> LoadedJson<'a> {
    fn read(json: &'a [u8]) -> Result<Self, Fault<'a>> {
        let mut writable = None;
        let mut readonly = None;
        Outliner(json).members("the loaded addresses", |key, json| {
            match key {
                b"writable" => writable = Some(json.list(Outliner::text)?),
                b"readonly" => readonly = Some(json.list(Outliner::text)?),
                _ => drop(json.value()?),
            }
            Ok(())
        })?;
        let missing = |key| Fault::new(json, format!("missing field `{key}`"));
        Ok(Self {
            writable: writable.ok_or_else(|| missing("writable"))?,
            readonly: readonly.ok_or_else(|| missing("readonly"))?,
        })
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.writable.iter().chain(&self.readonly).map(|key| &**key)
    }

    fn decode(&self) -> Option<LoadedAddresses> {
        let decode = |keys: &[Cow<str>]| {
            let mut decoded = Vec::with_capacity(keys.len());
            for key in keys {
                decoded.push(Pubkey::from_text(key)?);
            }
            Some(decoded)
        };
        Some(LoadedAddresses {
            writable: decode(&self.writable)?,
            readonly: decode(&self.readonly)?,
        })
    }
}

#[derive(Deserialize)]
struct InnerJson {
    index: u8,
    instructions: List<InstructionJson>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TokenBalanceJson {
    account_index: u8,
    mint: String,
    ui_token_amount: UiTokenAmount,
    owner: Option<String>,
    program_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReturnDataJson {
    program_id: Parsed<Pubkey>,
    data: (Parsed<Base64>, IgnoredAny),
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RewardJson {
    pubkey: String,
    lamports: i64,
    post_balance: u64,
    reward_type: Option<Known<RewardType>>,
    commission: Option<u8>,
    commission_bps: Option<u16>,
}

/// An enum to which newer nodes may have added.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged)]
enum Known<T> {
    Yes(T),
    No(IgnoredAny),
}

impl<'a> MetaOutline<'a> {
    pub(super) fn read(json: &mut Outliner<'a>) -> Result<Self, Fault<'a>> {
        let mut meta = Self { start: json.0, ..Self::default() };
        json.members("a transaction's meta", |key, json| {
            let value = json.value()?;
            match key {
                b"err" => meta.err = value,
                b"fee" => meta.fee = value,
                b"preBalances" => meta.pre_balances = value,
                b"postBalances" => meta.post_balances = value,
                b"innerInstructions" => meta.inner_instructions = value,
                b"logMessages" => meta.log_messages = value,
                b"preTokenBalances" => meta.pre_token_balances = value,
                b"postTokenBalances" => meta.post_token_balances = value,
                b"rewards" => meta.rewards = value,
                b"loadedAddresses" => meta.loaded_addresses = value,
                b"returnData" => meta.return_data = value,
                b"computeUnitsConsumed" => meta.compute_units_consumed = value,
                b"costUnits" => meta.cost_units = value,
                _ => {}
            }
            Ok(())
        })?;
        // An error is an object or a name. Anything else must not pass for a failure, and be skipped.
        match meta.err {
            Some(err) if !matches!(err, [b'{' | b'"', ..]) => {
                Err(Fault::new(err, "expected an error or null"))
            }
            _ => Ok(meta),
        }
    }

    pub(super) fn failed(&self) -> bool {
        self.err.is_some()
    }

    pub(super) fn loaded(&self) -> Result<LoadedJson<'a>, Fault<'a>> {
        match self.loaded_addresses {
            None | Some(br#"{"readonly":[],"writable":[]}"#) => Ok(LoadedJson::default()),
            Some(json) => LoadedJson::read(json),
        }
    }

    /// Whether `is_it` accepts the owner or the mint of any token balance.
    pub(super) fn any_owner_or_mint(
        &self,
        is_it: impl Fn(&str) -> bool,
    ) -> Result<bool, Fault<'a>> {
        #[derive(Deserialize)]
        struct Named<'a> {
            #[serde(borrow)]
            mint: KeyText<'a>,
            #[serde(borrow)]
            owner: Option<KeyText<'a>>,
        }

        for json in [self.post_token_balances, self.pre_token_balances].into_iter().flatten() {
            let balances: Vec<Named> = parse(json)?;
            let mut names = balances.iter().flat_map(|it| it.owner.iter().chain([&it.mint]));
            if names.any(|name| is_it(&name.0)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// As over gRPC, only inner instructions and logs tell "not recorded" from "none".
    pub(super) fn finish(&self, loaded: LoadedJson) -> Result<TransactionStatusMeta, Fault<'a>> {
        let need = |part: Option<&'a [u8]>, key| {
            part.ok_or_else(|| Fault::new(self.start, format!("missing field `{key}`")))
        };
        let malformed =
            || Fault::new(self.loaded_addresses.unwrap_or(self.start), "expected base58 addresses");
        let return_data = self.return_data.map(parse::<ReturnDataJson>).transpose()?;
        Ok(TransactionStatusMeta {
            status: self.err.map_or(Ok(()), |json| Err(transaction_error(json))),
            fee: parse(need(self.fee, "fee")?)?,
            pre_balances: parse::<List<_>>(need(self.pre_balances, "preBalances")?)?.0,
            post_balances: parse::<List<_>>(need(self.post_balances, "postBalances")?)?.0,
            inner_instructions: list::<InnerJson, _>(self.inner_instructions)?,
            log_messages: self.log_messages.map(strings).transpose()?,
            pre_token_balances: list::<TokenBalanceJson, _>(self.pre_token_balances)?
                .or(Some(vec![])),
            post_token_balances: list::<TokenBalanceJson, _>(self.post_token_balances)?
                .or(Some(vec![])),
            rewards: list::<RewardJson, _>(self.rewards)?.or(Some(vec![])),
            loaded_addresses: loaded.decode().ok_or_else(malformed)?,
            return_data: return_data.map(|json| TransactionReturnData {
                program_id: json.program_id.0,
                data: json.data.0.0.0,
            }),
            compute_units_consumed: self.compute_units_consumed.map(parse).transpose()?,
            cost_units: self.cost_units.map(parse).transpose()?,
        })
    }
}

/// The meta of a transaction from the early history, for which nodes keep none.
pub(super) fn unrecorded(signature: &Signature) -> TransactionStatusMeta {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        log::warn!(
            "transaction {signature} has no meta; such transactions are read as successful, with \
             no inner instructions or logs"
        );
    });
    TransactionStatusMeta::default()
}

fn strings(json: &[u8]) -> Result<Vec<String>, Fault<'_>> {
    Outliner(json).list(|json| json.text().map(String::from))
}

fn list<'a, J: Deserialize<'a> + Into<T>, T>(
    json: Option<&'a [u8]>,
) -> Result<Option<Vec<T>>, Fault<'a>> {
    let items: Option<List<J>> = json.map(parse).transpose()?;
    Ok(items.map(|items| items.0.into_iter().map(Into::into).collect()))
}

/// A failure stays a failure even when the Solana crates have no name for it.
fn transaction_error(json: &[u8]) -> TransactionError {
    #[derive(Deserialize)]
    enum Loose {
        InstructionError(u8, Known<Older>),
    }
    /// Nodes before Agave 3 add a message to this one.
    #[derive(Deserialize)]
    enum Older {
        BorshIoError(IgnoredAny),
    }

    if let Ok(error) = parse(json) {
        return error;
    }
    let stand_in = match parse(json) {
        Ok(Loose::InstructionError(at, Known::Yes(Older::BorshIoError(_)))) => {
            return TransactionError::InstructionError(at, InstructionError::BorshIoError);
        }
        Ok(Loose::InstructionError(at, _)) => {
            TransactionError::InstructionError(at, InstructionError::GenericError)
        }
        Err(_) => TransactionError::SanitizeFailure,
    };
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        let unknown: String = String::from_utf8_lossy(json).chars().take(200).collect();
        log::warn!("the transaction error {unknown:?} is unknown, and is read as {stand_in:?}");
    });
    stand_in
}

impl From<InnerJson> for InnerInstructions {
    fn from(json: InnerJson) -> Self {
        let inner = |json: InstructionJson| InnerInstruction {
            stack_height: json.stack_height,
            instruction: json.into(),
        };
        Self {
            index: json.index,
            instructions: json.instructions.0.into_iter().map(inner).collect(),
        }
    }
}

impl From<TokenBalanceJson> for TransactionTokenBalance {
    fn from(json: TokenBalanceJson) -> Self {
        Self {
            account_index: json.account_index,
            mint: json.mint,
            // Nodes write a zero as null, which gRPC cannot.
            ui_token_amount: UiTokenAmount {
                ui_amount: json.ui_token_amount.ui_amount.or(Some(0.0)),
                ..json.ui_token_amount
            },
            owner: json.owner.unwrap_or_default(),
            program_id: json.program_id.unwrap_or_default(),
        }
    }
}

impl From<RewardJson> for Reward {
    fn from(json: RewardJson) -> Self {
        Self {
            pubkey: json.pubkey,
            lamports: json.lamports,
            post_balance: json.post_balance,
            reward_type: match json.reward_type {
                Some(Known::Yes(known)) => Some(known),
                _ => None,
            },
            commission: json.commission,
            commission_bps: json.commission_bps,
        }
    }
}
