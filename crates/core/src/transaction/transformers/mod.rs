//! Conversions between the Solana crates' transaction types and ours.

#[cfg(feature = "yellowstone")]
pub mod yellowstone;

use std::sync::Arc;

use solana_instruction::AccountMeta;
use solana_message::{
    VersionedMessage, compiled_instruction::CompiledInstruction, v0::LoadedAddresses,
};
use solana_pubkey::Pubkey;
use solana_transaction::versioned::VersionedTransaction;
use solana_transaction_context::transaction::TransactionReturnData;
use solana_transaction_status::{
    InnerInstruction, InnerInstructions, TransactionStatusMeta, TransactionTokenBalance,
    UiInnerInstructions, UiInstruction, UiLoadedAddresses, UiTransactionReturnData,
    UiTransactionStatusMeta, UiTransactionTokenBalance, option_serializer::OptionSerializer,
};

use crate::{
    base58,
    datasource::TransactionUpdate,
    error::{CarbonResult, Error},
    instruction::InstructionsWithMetadata,
    trace,
    transaction::{TransactionMetadata, static_account_meta},
};

/// All of `update`'s instructions in execution order, each referring to `metadata`.
///
/// # Errors
///
/// Fails if an instruction names an account or program that the transaction does not have.
pub fn extract_instructions_with_metadata(
    metadata: &Arc<TransactionMetadata>,
    update: &TransactionUpdate,
) -> CarbonResult<InstructionsWithMetadata> {
    // Callers may pass any metadata, so the instructions are read from the update.
    let own = Arc::new(TransactionMetadata {
        message: update.transaction.message.clone(),
        meta: update.meta.clone(),
        ..TransactionMetadata::default()
    });
    let mut instructions = InstructionsWithMetadata::new();
    for call in trace::calls(&own) {
        let mut built = call.build(&own)?;
        built.0.transaction_metadata = Arc::clone(metadata);
        instructions.push(built);
    }
    Ok(instructions)
}

/// The accounts of `instruction`, with the roles that `message` gives them.
///
/// # Errors
///
/// Fails if one is not among the message's static keys.
pub fn extract_account_metas(
    instruction: &CompiledInstruction,
    message: &VersionedMessage,
) -> CarbonResult<Vec<AccountMeta>> {
    let meta =
        |&index| static_account_meta(message, index).ok_or(Error::MissingAccountInTransaction);
    instruction.accounts.iter().map(meta).collect()
}

/// The status that an RPC `meta` object describes. Absent lists become empty ones.
///
/// # Errors
///
/// Fails on malformed keys or data, and on `jsonParsed` instructions, which lack their bytes.
pub fn transaction_metadata_from_original_meta(
    meta: UiTransactionStatusMeta,
) -> CarbonResult<TransactionStatusMeta> {
    let inner = list(meta.inner_instructions).into_iter().map(inner_instructions);
    let balances = |balances| Some(list(balances).into_iter().map(token_balance).collect());
    let loaded = Option::<UiLoadedAddresses>::from(meta.loaded_addresses).unwrap_or_default();
    let keys = |keys: &[String]| keys.iter().map(|text| key(text)).collect::<CarbonResult<_>>();
    Ok(TransactionStatusMeta {
        status: meta.status.map_err(Into::into),
        fee: meta.fee,
        pre_balances: meta.pre_balances,
        post_balances: meta.post_balances,
        inner_instructions: Some(inner.collect::<CarbonResult<_>>()?),
        log_messages: Some(list(meta.log_messages)),
        pre_token_balances: balances(meta.pre_token_balances),
        post_token_balances: balances(meta.post_token_balances),
        rewards: Some(list(meta.rewards)),
        loaded_addresses: LoadedAddresses {
            writable: keys(&loaded.writable)?,
            readonly: keys(&loaded.readonly)?,
        },
        return_data: meta.return_data.map(return_data).transpose()?,
        compute_units_consumed: meta.compute_units_consumed.into(),
        cost_units: meta.cost_units.into(),
    })
}

fn list<T>(items: OptionSerializer<Vec<T>>) -> Vec<T> {
    items.unwrap_or(Vec::new())
}

fn key(text: &str) -> CarbonResult<Pubkey> {
    text.parse().map_err(|_| Error::Custom(format!("{text:?} is not an address")))
}

fn inner_instructions(group: UiInnerInstructions) -> CarbonResult<InnerInstructions> {
    let convert = |instruction| {
        let UiInstruction::Compiled(compiled) = instruction else {
            return Err(Error::Custom(
                "jsonParsed instructions lack their raw bytes; ask for base64".into(),
            ));
        };
        let instruction = CompiledInstruction {
            program_id_index: compiled.program_id_index,
            accounts: compiled.accounts,
            data: base58::decode(&compiled.data).ok_or(Error::MissingInstructionData)?,
        };
        Ok(InnerInstruction { instruction, stack_height: compiled.stack_height })
    };
    let instructions = group.instructions.into_iter().map(convert).collect::<CarbonResult<_>>()?;
    Ok(InnerInstructions { index: group.index, instructions })
}

fn token_balance(balance: UiTransactionTokenBalance) -> TransactionTokenBalance {
    TransactionTokenBalance {
        account_index: balance.account_index,
        mint: balance.mint,
        ui_token_amount: balance.ui_token_amount,
        owner: balance.owner.unwrap_or(String::new()),
        program_id: balance.program_id.unwrap_or(String::new()),
    }
}

fn return_data(returned: UiTransactionReturnData) -> CarbonResult<TransactionReturnData> {
    let data = base64_simd::STANDARD.decode_to_vec(&returned.data.0);
    Ok(TransactionReturnData {
        program_id: key(&returned.program_id)?,
        data: data.map_err(|_| Error::Custom("return data is not base64".into()))?,
    })
}

/// Whether it is a vote, by the validator's own rule, which is what Geyser's flag reports.
pub fn is_vote(transaction: &VersionedTransaction) -> bool {
    const VOTE_PROGRAM: Pubkey =
        Pubkey::from_str_const("Vote111111111111111111111111111111111111111");
    let VersionedMessage::Legacy(message) = &transaction.message else { return false };
    let [only] = message.instructions.as_slice() else { return false };
    transaction.signatures.len() < 3
        && message.account_keys.get(usize::from(only.program_id_index)) == Some(&VOTE_PROGRAM)
}
