//! The signed half of a transaction.

use solana_message::{
    MessageHeader, VersionedMessage, v0::MessageAddressTableLookup, v1::TransactionConfig,
};
use solana_transaction::versioned::VersionedTransaction;
use solana_transaction_status::InnerInstruction;

use super::{ReadResult, fields::Fields};
use crate::transformers::yellowstone::{MessageParts, compiled, need, sized, small};

pub(super) fn read(mut fields: Fields) -> ReadResult<VersionedTransaction> {
    const SIGNATURES: u64 = 1;
    const MESSAGE: u64 = 2;

    let mut signatures = fields.counts()?.list(SIGNATURES);
    let mut signed = None;
    while let Some(field) = fields.next()? {
        match field.number {
            SIGNATURES => signatures.push(sized::<64, _>("signatures", field.bytes()?)?),
            MESSAGE => signed = Some(message(field.message()?)?),
            _ => {}
        }
    }
    Ok(VersionedTransaction { signatures, message: need("message", signed)? })
}

fn message(mut fields: Fields) -> ReadResult<VersionedMessage> {
    const HEADER: u64 = 1;
    const ACCOUNT_KEYS: u64 = 2;
    const RECENT_BLOCKHASH: u64 = 3;
    const INSTRUCTIONS: u64 = 4;
    const VERSIONED: u64 = 5;
    const LOOKUPS: u64 = 6;
    const CONFIG: u64 = 7;

    let counts = fields.counts()?;
    let mut header = None;
    let mut account_keys = counts.list(ACCOUNT_KEYS);
    let mut blockhash: &[u8] = &[];
    let mut instructions = counts.list(INSTRUCTIONS);
    let mut is_versioned = false;
    let mut lookups = counts.list(LOOKUPS);
    let mut config = None;
    while let Some(field) = fields.next()? {
        match field.number {
            HEADER => header = Some(read_header(field.message()?)?),
            ACCOUNT_KEYS => account_keys.push(sized::<32, _>("account_keys", field.bytes()?)?),
            RECENT_BLOCKHASH => blockhash = field.bytes()?,
            INSTRUCTIONS => instructions.push(instruction(field.message()?)?.instruction),
            VERSIONED => is_versioned = field.bool()?,
            LOOKUPS => lookups.push(lookup(field.message()?)?),
            CONFIG => config = Some(read_config(field.message()?)?),
            _ => {}
        }
    }
    let parts = MessageParts {
        header: need("header", header)?,
        account_keys,
        recent_blockhash: sized::<32, _>("recent_blockhash", blockhash)?,
        instructions,
        lookups: is_versioned.then_some(lookups),
        config,
    };
    Ok(parts.into_message())
}

/// A top-level instruction has the same fields, less the stack height.
pub(super) fn instruction(mut fields: Fields) -> ReadResult<InnerInstruction> {
    let mut program = 0;
    let mut accounts: &[u8] = &[];
    let mut data: &[u8] = &[];
    let mut stack_height = None;
    while let Some(field) = fields.next()? {
        match field.number {
            1 => program = field.u32()?,
            2 => accounts = field.bytes()?,
            3 => data = field.bytes()?,
            4 => stack_height = Some(field.u32()?),
            _ => {}
        }
    }
    let instruction = compiled(program, accounts.to_vec(), data.to_vec())?;
    Ok(InnerInstruction { instruction, stack_height })
}

fn read_header(mut fields: Fields) -> ReadResult<MessageHeader> {
    let mut header = MessageHeader::default();
    while let Some(field) = fields.next()? {
        let (name, count) = match field.number {
            1 => ("num_required_signatures", &mut header.num_required_signatures),
            2 => ("num_readonly_signed_accounts", &mut header.num_readonly_signed_accounts),
            3 => ("num_readonly_unsigned_accounts", &mut header.num_readonly_unsigned_accounts),
            _ => continue,
        };
        *count = small(name, field.u32()?)?;
    }
    Ok(header)
}

fn lookup(mut fields: Fields) -> ReadResult<MessageAddressTableLookup> {
    let mut table: &[u8] = &[];
    let mut writable: &[u8] = &[];
    let mut readonly: &[u8] = &[];
    while let Some(field) = fields.next()? {
        match field.number {
            1 => table = field.bytes()?,
            2 => writable = field.bytes()?,
            3 => readonly = field.bytes()?,
            _ => {}
        }
    }
    Ok(MessageAddressTableLookup {
        account_key: sized::<32, _>("account_key", table)?,
        writable_indexes: writable.to_vec(),
        readonly_indexes: readonly.to_vec(),
    })
}

fn read_config(mut fields: Fields) -> ReadResult<TransactionConfig> {
    let mut config = TransactionConfig::default();
    while let Some(field) = fields.next()? {
        match field.number {
            1 => config.priority_fee = Some(field.u64()?),
            2 => config.compute_unit_limit = Some(field.u32()?),
            3 => config.loaded_accounts_data_size_limit = Some(field.u32()?),
            4 => config.heap_size = Some(field.u32()?),
            _ => {}
        }
    }
    Ok(config)
}
