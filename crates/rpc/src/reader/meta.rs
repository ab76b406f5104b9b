//! The result half of a transaction: status, balances, inner instructions and logs.

use std::sync::Once;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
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
    message::InstructionJson,
    text::{Base64, Parsed, unwrap_all},
};

/// A `meta` object whose costly parts are still text.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a transaction's meta")]
pub(super) struct MetaOutline<'a> {
    #[serde(borrow)]
    err: Option<&'a RawValue>,
    fee: u64,
    pre_balances: &'a RawValue,
    post_balances: &'a RawValue,
    inner_instructions: Option<&'a RawValue>,
    log_messages: Option<&'a RawValue>,
    pre_token_balances: Option<&'a RawValue>,
    post_token_balances: Option<&'a RawValue>,
    rewards: Option<&'a RawValue>,
    loaded_addresses: Option<&'a RawValue>,
    return_data: Option<&'a RawValue>,
    compute_units_consumed: Option<u64>,
    cost_units: Option<u64>,
}

#[derive(Deserialize)]
struct LoadedJson {
    writable: Vec<Parsed<Pubkey>>,
    readonly: Vec<Parsed<Pubkey>>,
}

#[derive(Deserialize)]
struct InnerJson {
    index: u8,
    instructions: Vec<InstructionJson>,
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
    pub(super) fn failed(&self) -> bool {
        self.err.is_some()
    }

    pub(super) fn loaded(&self) -> Result<LoadedAddresses, Fault<'a>> {
        let Some(json) = self.loaded_addresses else { return Ok(LoadedAddresses::default()) };
        let LoadedJson { writable, readonly } = parse(json)?;
        Ok(LoadedAddresses { writable: unwrap_all(writable), readonly: unwrap_all(readonly) })
    }

    /// As over gRPC, only inner instructions and logs tell "not recorded" from "none".
    pub(super) fn finish(
        &self,
        loaded_addresses: LoadedAddresses,
    ) -> Result<TransactionStatusMeta, Fault<'a>> {
        let return_data = self.return_data.map(parse::<ReturnDataJson>).transpose()?;
        Ok(TransactionStatusMeta {
            status: self.err.map_or(Ok(()), |json| Err(transaction_error(json))),
            fee: self.fee,
            pre_balances: parse(self.pre_balances)?,
            post_balances: parse(self.post_balances)?,
            inner_instructions: list::<InnerJson, _>(self.inner_instructions)?,
            log_messages: self.log_messages.map(parse).transpose()?,
            pre_token_balances: list::<TokenBalanceJson, _>(self.pre_token_balances)?
                .or(Some(vec![])),
            post_token_balances: list::<TokenBalanceJson, _>(self.post_token_balances)?
                .or(Some(vec![])),
            rewards: list::<RewardJson, _>(self.rewards)?.or(Some(vec![])),
            loaded_addresses,
            return_data: return_data.map(|json| TransactionReturnData {
                program_id: json.program_id.0,
                data: json.data.0.0.0,
            }),
            compute_units_consumed: self.compute_units_consumed,
            cost_units: self.cost_units,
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

fn list<'a, J: Deserialize<'a> + Into<T>, T>(
    json: Option<&'a RawValue>,
) -> Result<Option<Vec<T>>, Fault<'a>> {
    let items: Option<Vec<J>> = json.map(parse).transpose()?;
    Ok(items.map(|items| items.into_iter().map(Into::into).collect()))
}

/// A failure stays a failure even when the Solana crates have no name for it.
fn transaction_error(json: &RawValue) -> TransactionError {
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
        let unknown: String = json.get().chars().take(200).collect();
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
        Self { index: json.index, instructions: json.instructions.into_iter().map(inner).collect() }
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
