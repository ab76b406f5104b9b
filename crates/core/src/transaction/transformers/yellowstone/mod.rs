//! From Yellowstone gRPC's messages to the Solana crates' types, and to updates.

pub mod bytes;

use std::sync::Once;

use solana_account::Account;
use solana_account_decoder_client_types::token::UiTokenAmount;
use solana_hash::Hash;
use solana_message::{
    MessageHeader, VersionedMessage,
    compiled_instruction::CompiledInstruction,
    legacy,
    v0::{self, LoadedAddresses, MessageAddressTableLookup},
    v1,
};
use solana_pubkey::Pubkey;
use solana_transaction::versioned::VersionedTransaction;
use solana_transaction_context::transaction::TransactionReturnData;
use solana_transaction_error::TransactionError;
use solana_transaction_status::{
    InnerInstruction, InnerInstructions, Reward, RewardType, TransactionStatusMeta,
    TransactionTokenBalance,
};
use yellowstone_grpc_proto::prelude as proto;

use crate::datasource::{AccountUpdate, BlockDetails, TransactionUpdate};

/// The result of a conversion.
pub type ConversionResult<T> = Result<T, ConversionError>;

/// What is wrong with a message, and in which field.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it all")]
pub enum ConversionError {
    #[error("`{0}` is missing")]
    MissingField(&'static str),
    #[error("`{field}` has {actual} bytes, not {expected}")]
    InvalidByteLength { field: &'static str, expected: usize, actual: usize },
    #[error("`{field}` is {value}, which is out of range")]
    IntegerOutOfRange { field: &'static str, value: u32 },
    #[error("`{field}` is {value}, which names nothing")]
    InvalidEnum { field: &'static str, value: i32 },
    #[error("`{field}` is {value:?}, which cannot be read")]
    InvalidNumber { field: &'static str, value: String },
    #[error("the transaction's error cannot be read: {0}")]
    InvalidTransactionError(wincode::ReadError),
}

/// The signed transaction.
///
/// # Errors
///
/// Fails on a missing part, or a value that does not fit.
pub fn create_tx_versioned(
    transaction: proto::Transaction,
) -> ConversionResult<VersionedTransaction> {
    let message = need("message", transaction.message)?;
    let header = need("header", message.header)?;
    let header = MessageHeader {
        num_required_signatures: small("num_required_signatures", header.num_required_signatures)?,
        num_readonly_signed_accounts: small(
            "num_readonly_signed_accounts",
            header.num_readonly_signed_accounts,
        )?,
        num_readonly_unsigned_accounts: small(
            "num_readonly_unsigned_accounts",
            header.num_readonly_unsigned_accounts,
        )?,
    };
    let account_keys = keys("account_keys", message.account_keys)?;
    let recent_blockhash = sized::<32, _>("recent_blockhash", &message.recent_blockhash)?;
    let instructions =
        each(message.instructions, |it| compiled(it.program_id_index, it.accounts, it.data))?;
    let lookup = |it: proto::MessageAddressTableLookup| {
        Ok(MessageAddressTableLookup {
            account_key: sized::<32, _>("account_key", &it.account_key)?,
            writable_indexes: it.writable_indexes,
            readonly_indexes: it.readonly_indexes,
        })
    };
    let lookups = message.versioned.then(|| each(message.address_table_lookups, lookup));
    let config = message.config.map(|config| v1::TransactionConfig {
        priority_fee: config.priority_fee,
        compute_unit_limit: config.compute_unit_limit,
        loaded_accounts_data_size_limit: config.loaded_accounts_data_size_limit,
        heap_size: config.heap_size,
    });
    let lookups = lookups.transpose()?;
    let parts =
        MessageParts { header, account_keys, recent_blockhash, instructions, lookups, config };
    Ok(VersionedTransaction {
        signatures: each(transaction.signatures, |it| sized::<64, _>("signatures", &it))?,
        message: parts.into_message(),
    })
}

/// What a message of any version is made of.
struct MessageParts {
    header: MessageHeader,
    account_keys: Vec<Pubkey>,
    recent_blockhash: Hash,
    instructions: Vec<CompiledInstruction>,
    /// A legacy message has no such list.
    lookups: Option<Vec<MessageAddressTableLookup>>,
    /// Only version 1 has this.
    config: Option<v1::TransactionConfig>,
}

impl MessageParts {
    fn into_message(self) -> VersionedMessage {
        let Self { header, account_keys, recent_blockhash, instructions, lookups, config } = self;
        match (config, lookups) {
            (Some(config), _) => VersionedMessage::V1(v1::Message {
                header,
                config,
                lifetime_specifier: recent_blockhash,
                account_keys,
                instructions,
            }),
            (None, Some(address_table_lookups)) => VersionedMessage::V0(v0::Message {
                header,
                account_keys,
                recent_blockhash,
                instructions,
                address_table_lookups,
            }),
            (None, None) => VersionedMessage::Legacy(legacy::Message {
                header,
                account_keys,
                recent_blockhash,
                instructions,
            }),
        }
    }
}

/// The result of running a transaction.
///
/// # Errors
///
/// Fails on a value that does not fit, or on an error or reward type that the Solana crates lack.
pub fn create_tx_meta(
    meta: proto::TransactionStatusMeta,
) -> ConversionResult<TransactionStatusMeta> {
    let error = meta.err.map(|it| wincode::deserialize(&it.err)).transpose();
    let inner_instructions = each(meta.inner_instructions, |group| {
        let instructions = each(group.instructions, |it| {
            let instruction = compiled(it.program_id_index, it.accounts, it.data)?;
            Ok(InnerInstruction { instruction, stack_height: it.stack_height })
        })?;
        Ok(InnerInstructions { index: small("index", group.index)?, instructions })
    })?;
    let return_data = meta.return_data.filter(|_| !meta.return_data_none).map(|it| {
        Ok(TransactionReturnData {
            program_id: sized::<32, _>("program_id", &it.program_id)?,
            data: it.data,
        })
    });
    Ok(TransactionStatusMeta {
        status: error.map_err(ConversionError::InvalidTransactionError)?.map_or(Ok(()), Err),
        fee: meta.fee,
        pre_balances: meta.pre_balances,
        post_balances: meta.post_balances,
        inner_instructions: (!meta.inner_instructions_none).then_some(inner_instructions),
        log_messages: (!meta.log_messages_none).then_some(meta.log_messages),
        pre_token_balances: Some(each(meta.pre_token_balances, token_balance)?),
        post_token_balances: Some(each(meta.post_token_balances, token_balance)?),
        rewards: Some(each(meta.rewards, reward)?),
        loaded_addresses: LoadedAddresses {
            writable: keys("loaded_writable_addresses", meta.loaded_writable_addresses)?,
            readonly: keys("loaded_readonly_addresses", meta.loaded_readonly_addresses)?,
        },
        return_data: return_data.transpose()?,
        compute_units_consumed: meta.compute_units_consumed,
        cost_units: meta.cost_units,
    })
}

/// A whole transaction, with its meta as [`lenient_tx_meta`] reads it.
///
/// # Errors
///
/// Fails on a missing part, or a value that does not fit.
pub fn transaction_update(
    info: proto::SubscribeUpdateTransactionInfo,
    slot: u64,
) -> ConversionResult<TransactionUpdate> {
    Ok(TransactionUpdate {
        signature: sized::<64, _>("signature", &info.signature)?,
        transaction: create_tx_versioned(need("transaction", info.transaction)?)?,
        meta: lenient_tx_meta(need("meta", info.meta)?, slot)?,
        is_vote: info.is_vote,
        slot,
        index: Some(info.index),
        block_time: None,
        block_hash: None,
    })
}

/// The meta of a transaction in `slot`. An error that a newer node has added is read as
/// `SanitizeFailure`, and a new kind of reward as none, so that neither stops a source.
///
/// # Errors
///
/// Fails on a value that does not fit.
pub fn lenient_tx_meta(
    mut meta: proto::TransactionStatusMeta,
    slot: u64,
) -> ConversionResult<TransactionStatusMeta> {
    meta.rewards.iter_mut().for_each(forget_unknown_type);
    let error = meta.err.take().map(|it| lenient_error(&it.err, slot));
    Ok(TransactionStatusMeta { status: error.map_or(Ok(()), Err), ..create_tx_meta(meta)? })
}

fn lenient_error(bytes: &[u8], slot: u64) -> TransactionError {
    wincode::deserialize(bytes).unwrap_or_else(|_| {
        static WARNING: Once = Once::new();
        WARNING.call_once(|| {
            log::warn!(
                "a transaction error of slot {slot} is unknown, and is read as SanitizeFailure"
            )
        });
        TransactionError::SanitizeFailure
    })
}

/// A block's rewards. A new kind is read as none.
///
/// # Errors
///
/// Fails on a malformed commission.
pub fn lenient_rewards(mut rewards: Vec<proto::Reward>) -> ConversionResult<Vec<Reward>> {
    rewards.iter_mut().for_each(forget_unknown_type);
    each(rewards, reward)
}

/// An account's write.
///
/// # Errors
///
/// Fails on an address or signature of the wrong length.
pub fn account_update(
    info: proto::SubscribeUpdateAccountInfo,
    slot: u64,
) -> ConversionResult<AccountUpdate> {
    Ok(AccountUpdate {
        pubkey: sized::<32, _>("pubkey", &info.pubkey)?,
        account: Account {
            lamports: info.lamports,
            #[allow(
                clippy::useless_conversion,
                reason = "a feature of the proto crate makes it `Bytes`"
            )]
            data: info.data.into(),
            owner: sized::<32, _>("owner", &info.owner)?,
            executable: info.executable,
            rent_epoch: info.rent_epoch,
        },
        slot,
        transaction_signature: info
            .txn_signature
            .map(|it| sized::<64, _>("txn_signature", &it))
            .transpose()?,
    })
}

/// A block's header. A new kind of reward is read as none.
///
/// # Errors
///
/// Fails on a malformed hash or reward.
pub fn block_details(meta: proto::SubscribeUpdateBlockMeta) -> ConversionResult<BlockDetails> {
    let partitions = meta.rewards.as_ref().and_then(|it| it.num_partitions);
    Ok(BlockDetails {
        slot: meta.slot,
        block_hash: parsed("blockhash", meta.blockhash)?,
        previous_block_hash: parsed("parent_blockhash", meta.parent_blockhash)?,
        rewards: meta.rewards.map(|it| lenient_rewards(it.rewards)).transpose()?,
        num_reward_partitions: partitions.map(|it| it.num_partitions),
        block_time: meta.block_time.map(|it| it.timestamp),
        block_height: meta.block_height.map(|it| it.block_height),
    })
}

fn compiled(
    program: u32,
    accounts: Vec<u8>,
    data: Vec<u8>,
) -> ConversionResult<CompiledInstruction> {
    Ok(CompiledInstruction {
        program_id_index: small("program_id_index", program)?,
        accounts,
        data,
    })
}

fn token_balance(balance: proto::TokenBalance) -> ConversionResult<TransactionTokenBalance> {
    let amount = need("ui_token_amount", balance.ui_token_amount)?;
    Ok(TransactionTokenBalance {
        account_index: small("account_index", balance.account_index)?,
        mint: balance.mint,
        ui_token_amount: UiTokenAmount {
            ui_amount: Some(amount.ui_amount),
            decimals: small("decimals", amount.decimals)?,
            amount: amount.amount,
            ui_amount_string: amount.ui_amount_string,
        },
        owner: balance.owner,
        program_id: balance.program_id,
    })
}

fn forget_unknown_type(reward: &mut proto::Reward) {
    reward.reward_type = reward.reward_type().into();
}

fn reward(reward: proto::Reward) -> ConversionResult<Reward> {
    let unknown =
        |_| ConversionError::InvalidEnum { field: "reward_type", value: reward.reward_type };
    Ok(Reward {
        reward_type: match proto::RewardType::try_from(reward.reward_type).map_err(unknown)? {
            proto::RewardType::Unspecified => None,
            proto::RewardType::Fee => Some(RewardType::Fee),
            proto::RewardType::Rent => Some(RewardType::Rent),
            proto::RewardType::Staking => Some(RewardType::Staking),
            proto::RewardType::Voting => Some(RewardType::Voting),
            proto::RewardType::DeactivatedStake => Some(RewardType::DeactivatedStake),
        },
        pubkey: reward.pubkey,
        lamports: reward.lamports,
        post_balance: reward.post_balance,
        commission: parsed("commission", reward.commission)?,
        commission_bps: parsed("commission_bps", reward.commission_bps)?,
    })
}

fn need<T>(field: &'static str, value: Option<T>) -> ConversionResult<T> {
    value.ok_or(ConversionError::MissingField(field))
}

fn small(field: &'static str, value: u32) -> ConversionResult<u8> {
    value.try_into().map_err(|_| ConversionError::IntegerOutOfRange { field, value })
}

fn sized<const N: usize, T: From<[u8; N]>>(
    field: &'static str,
    bytes: &[u8],
) -> ConversionResult<T> {
    let wrong = |_| ConversionError::InvalidByteLength { field, expected: N, actual: bytes.len() };
    <[u8; N]>::try_from(bytes).map(T::from).map_err(wrong)
}

fn keys(field: &'static str, keys: Vec<Vec<u8>>) -> ConversionResult<Vec<Pubkey>> {
    each(keys, |key| sized::<32, _>(field, &key))
}

/// Protobuf spells an absent string as an empty one.
fn parsed<T: std::str::FromStr>(field: &'static str, value: String) -> ConversionResult<Option<T>> {
    if value.is_empty() {
        return Ok(None);
    }
    value.parse().map(Some).map_err(|_| ConversionError::InvalidNumber { field, value })
}

fn each<T, U>(
    items: Vec<T>,
    convert: impl FnMut(T) -> ConversionResult<U>,
) -> ConversionResult<Vec<U>> {
    items.into_iter().map(convert).collect()
}
