//! The result half of a transaction: status, balances, inner instructions and logs.

use solana_account_decoder_client_types::token::UiTokenAmount;
use solana_message::v0::LoadedAddresses;
use solana_pubkey::Pubkey;
use solana_transaction_context::transaction::TransactionReturnData;
use solana_transaction_status::{
    InnerInstructions, TransactionStatusMeta, TransactionTokenBalance,
};
use yellowstone_grpc_proto::{prelude as proto, prost::Message};

use super::{ReadError, ReadResult, fields::Fields, transaction::instruction};
use crate::transformers::yellowstone::{lenient_error, lenient_rewards, need, sized, small};

const ERR: u64 = 1;
const FEE: u64 = 2;
const PRE_BALANCES: u64 = 3;
const POST_BALANCES: u64 = 4;
const INNER_INSTRUCTIONS: u64 = 5;
const LOG_MESSAGES: u64 = 6;
const PRE_TOKEN_BALANCES: u64 = 7;
const POST_TOKEN_BALANCES: u64 = 8;
const REWARDS: u64 = 9;
const INNER_INSTRUCTIONS_NONE: u64 = 10;
const LOG_MESSAGES_NONE: u64 = 11;
const LOADED_WRITABLE: u64 = 12;
const LOADED_READONLY: u64 = 13;
const RETURN_DATA: u64 = 14;
const RETURN_DATA_NONE: u64 = 15;
const COMPUTE_UNITS_CONSUMED: u64 = 16;
const COST_UNITS: u64 = 17;

/// What [`lenient_tx_meta`](super::super::lenient_tx_meta) makes of the bytes of a
/// `TransactionStatusMeta`.
///
/// # Errors
///
/// Fails on damaged bytes, or a value that does not fit.
pub fn read_meta(bytes: &[u8], slot: u64) -> Result<TransactionStatusMeta, ReadError> {
    let mut fields = Fields::of(bytes);
    let counts = fields.counts()?;
    let mut meta = TransactionStatusMeta::default();
    let mut inner = counts.list(INNER_INSTRUCTIONS);
    let mut has_inner = true;
    let mut logs = counts.list(LOG_MESSAGES);
    let mut has_logs = true;
    let mut tokens_before = counts.list(PRE_TOKEN_BALANCES);
    let mut tokens_after = counts.list(POST_TOKEN_BALANCES);
    let mut rewards = Vec::new();
    let mut writable = counts.list(LOADED_WRITABLE);
    let mut readonly = counts.list(LOADED_READONLY);
    let mut returned = None;
    let mut has_returned = true;
    while let Some(field) = fields.next()? {
        let key = |name| ReadResult::Ok(sized::<32, _>(name, field.bytes()?)?);
        match field.number {
            ERR => {
                let error: proto::TransactionError = rare(field.bytes()?)?;
                meta.status = Err(lenient_error(&error.err, slot));
            }
            FEE => meta.fee = field.u64()?,
            PRE_BALANCES => field.add_numbers_to(&mut meta.pre_balances)?,
            POST_BALANCES => field.add_numbers_to(&mut meta.post_balances)?,
            INNER_INSTRUCTIONS => inner.push(inner_instructions(field.message()?)?),
            INNER_INSTRUCTIONS_NONE => has_inner = !field.bool()?,
            LOG_MESSAGES => logs.push(field.string()?),
            LOG_MESSAGES_NONE => has_logs = !field.bool()?,
            PRE_TOKEN_BALANCES => tokens_before.push(token_balance(field.message()?)?),
            POST_TOKEN_BALANCES => tokens_after.push(token_balance(field.message()?)?),
            REWARDS => rewards.push(rare(field.bytes()?)?),
            LOADED_WRITABLE => writable.push(key("loaded_writable_addresses")?),
            LOADED_READONLY => readonly.push(key("loaded_readonly_addresses")?),
            RETURN_DATA => returned = Some(field.message()?),
            RETURN_DATA_NONE => has_returned = !field.bool()?,
            COMPUTE_UNITS_CONSUMED => meta.compute_units_consumed = Some(field.u64()?),
            COST_UNITS => meta.cost_units = Some(field.u64()?),
            _ => {}
        }
    }
    Ok(TransactionStatusMeta {
        inner_instructions: has_inner.then_some(inner),
        log_messages: has_logs.then_some(logs),
        pre_token_balances: Some(tokens_before),
        post_token_balances: Some(tokens_after),
        rewards: Some(lenient_rewards(rewards)?),
        loaded_addresses: LoadedAddresses { writable, readonly },
        return_data: returned.filter(|_| has_returned).map(return_data).transpose()?,
        ..meta
    })
}

/// Only the keys from lookup tables, of the same bytes.
///
/// # Errors
///
/// Fails on damaged bytes, or a key of the wrong length.
pub fn read_loaded_keys(bytes: &[u8]) -> Result<Vec<Pubkey>, ReadError> {
    let mut keys = Vec::new();
    let mut fields = Fields::of(bytes);
    while let Some(field) = fields.next()? {
        if let LOADED_WRITABLE | LOADED_READONLY = field.number {
            keys.push(sized::<32, _>("loaded_addresses", field.bytes()?)?);
        }
    }
    Ok(keys)
}

/// A part that too few transactions have to be worth reading by hand.
fn rare<T: Message + Default>(bytes: &[u8]) -> ReadResult<T> {
    T::decode(bytes).map_err(|_| ReadError::NotProtobuf("an error or a reward is damaged"))
}

fn inner_instructions(mut fields: Fields) -> ReadResult<InnerInstructions> {
    const INDEX: u64 = 1;
    const INSTRUCTIONS: u64 = 2;

    let instructions = fields.counts()?.list(INSTRUCTIONS);
    let mut group = InnerInstructions { index: 0, instructions };
    while let Some(field) = fields.next()? {
        match field.number {
            INDEX => group.index = small("index", field.u32()?)?,
            INSTRUCTIONS => group.instructions.push(instruction(field.message()?)?),
            _ => {}
        }
    }
    Ok(group)
}

fn token_balance(mut fields: Fields) -> ReadResult<TransactionTokenBalance> {
    let mut account_index = 0;
    let mut mint = String::new();
    let mut amount = None;
    let mut owner = String::new();
    let mut program_id = String::new();
    while let Some(field) = fields.next()? {
        match field.number {
            1 => account_index = small("account_index", field.u32()?)?,
            2 => mint = field.string()?,
            3 => amount = Some(token_amount(field.message()?)?),
            4 => owner = field.string()?,
            5 => program_id = field.string()?,
            _ => {}
        }
    }
    let ui_token_amount = need("ui_token_amount", amount)?;
    Ok(TransactionTokenBalance { account_index, mint, ui_token_amount, owner, program_id })
}

fn token_amount(mut fields: Fields) -> ReadResult<UiTokenAmount> {
    let mut amount = UiTokenAmount {
        ui_amount: Some(0.0),
        decimals: 0,
        amount: String::new(),
        ui_amount_string: String::new(),
    };
    while let Some(field) = fields.next()? {
        match field.number {
            1 => amount.ui_amount = Some(field.f64()?),
            2 => amount.decimals = small("decimals", field.u32()?)?,
            3 => amount.amount = field.string()?,
            4 => amount.ui_amount_string = field.string()?,
            _ => {}
        }
    }
    Ok(amount)
}

fn return_data(mut fields: Fields) -> ReadResult<TransactionReturnData> {
    let mut program: &[u8] = &[];
    let mut data: &[u8] = &[];
    while let Some(field) = fields.next()? {
        match field.number {
            1 => program = field.bytes()?,
            2 => data = field.bytes()?,
            _ => {}
        }
    }
    Ok(TransactionReturnData {
        program_id: sized::<32, _>("program_id", program)?,
        data: data.to_vec(),
    })
}
