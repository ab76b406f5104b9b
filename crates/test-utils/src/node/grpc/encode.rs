//! Transactions and accounts as Yellowstone's messages.

use carbon_core::datasource::TransactionUpdate;
use solana_account::Account;
use solana_message::VersionedMessage;
use solana_pubkey::Pubkey;
use solana_transaction_status::{RewardType, TransactionStatusMeta, TransactionTokenBalance};
use yellowstone_grpc_proto::prelude as proto;

pub(super) fn transaction(update: &TransactionUpdate) -> proto::SubscribeUpdateTransactionInfo {
    let (signatures, message) =
        (bytes(&update.transaction.signatures), Some(message(&update.transaction.message)));
    proto::SubscribeUpdateTransactionInfo {
        signature: update.signature.as_ref().into(),
        is_vote: update.is_vote,
        transaction: Some(proto::Transaction { signatures, message }),
        meta: Some(meta(&update.meta)),
        index: update.index.unwrap_or(0),
    }
}

pub(super) fn account(address: &Pubkey, account: &Account) -> proto::SubscribeUpdateAccountInfo {
    proto::SubscribeUpdateAccountInfo {
        pubkey: address.as_ref().into(),
        lamports: account.lamports,
        owner: account.owner.as_ref().into(),
        executable: account.executable,
        rent_epoch: account.rent_epoch,
        #[allow(
            clippy::useless_conversion,
            reason = "a feature of the proto crate makes it `Bytes`"
        )]
        data: account.data.clone().into(),
        ..Default::default()
    }
}

fn message(message: &VersionedMessage) -> proto::Message {
    let header = message.header();
    let instructions = message.instructions().iter().map(|it| proto::CompiledInstruction {
        program_id_index: it.program_id_index.into(),
        accounts: it.accounts.clone(),
        data: it.data.clone(),
    });
    let lookups = message.address_table_lookups().into_iter().flatten().map(|it| {
        proto::MessageAddressTableLookup {
            account_key: it.account_key.as_ref().into(),
            writable_indexes: it.writable_indexes.clone(),
            readonly_indexes: it.readonly_indexes.clone(),
        }
    });
    proto::Message {
        header: Some(proto::MessageHeader {
            num_required_signatures: header.num_required_signatures.into(),
            num_readonly_signed_accounts: header.num_readonly_signed_accounts.into(),
            num_readonly_unsigned_accounts: header.num_readonly_unsigned_accounts.into(),
        }),
        account_keys: bytes(message.static_account_keys()),
        recent_blockhash: message.recent_blockhash().as_ref().into(),
        instructions: instructions.collect(),
        versioned: !matches!(message, VersionedMessage::Legacy(_)),
        address_table_lookups: lookups.collect(),
        config: match message {
            VersionedMessage::V1(it) => Some(proto::TransactionConfig {
                priority_fee: it.config.priority_fee,
                compute_unit_limit: it.config.compute_unit_limit,
                loaded_accounts_data_size_limit: it.config.loaded_accounts_data_size_limit,
                heap_size: it.config.heap_size,
            }),
            _ => None,
        },
    }
}

pub(crate) fn meta(meta: &TransactionStatusMeta) -> proto::TransactionStatusMeta {
    let groups = meta.inner_instructions.iter().flatten().map(|group| {
        let instructions = group.instructions.iter().map(|it| proto::InnerInstruction {
            program_id_index: it.instruction.program_id_index.into(),
            accounts: it.instruction.accounts.clone(),
            data: it.instruction.data.clone(),
            stack_height: it.stack_height,
        });
        proto::InnerInstructions { index: group.index.into(), instructions: instructions.collect() }
    });
    let error = meta
        .status
        .as_ref()
        .err()
        .map(|it| wincode::serialize(it).expect("any error can be written"));
    proto::TransactionStatusMeta {
        err: error.map(|err| proto::TransactionError { err }),
        fee: meta.fee,
        pre_balances: meta.pre_balances.clone(),
        post_balances: meta.post_balances.clone(),
        inner_instructions: groups.collect(),
        inner_instructions_none: meta.inner_instructions.is_none(),
        log_messages: meta.log_messages.clone().unwrap_or_default(),
        log_messages_none: meta.log_messages.is_none(),
        pre_token_balances: meta.pre_token_balances.iter().flatten().map(token_balance).collect(),
        post_token_balances: meta.post_token_balances.iter().flatten().map(token_balance).collect(),
        rewards: meta.rewards.iter().flatten().map(reward).collect(),
        loaded_writable_addresses: bytes(&meta.loaded_addresses.writable),
        loaded_readonly_addresses: bytes(&meta.loaded_addresses.readonly),
        return_data: meta.return_data.as_ref().map(|it| proto::ReturnData {
            program_id: it.program_id.as_ref().into(),
            data: it.data.clone(),
        }),
        return_data_none: meta.return_data.is_none(),
        compute_units_consumed: meta.compute_units_consumed,
        cost_units: meta.cost_units,
    }
}

fn token_balance(balance: &TransactionTokenBalance) -> proto::TokenBalance {
    let TransactionTokenBalance { account_index, mint, ui_token_amount: amount, owner, program_id } =
        balance.clone();
    let ui_token_amount = Some(proto::UiTokenAmount {
        ui_amount: amount.ui_amount.unwrap_or(0.0),
        decimals: amount.decimals.into(),
        amount: amount.amount,
        ui_amount_string: amount.ui_amount_string,
    });
    proto::TokenBalance {
        account_index: account_index.into(),
        mint,
        ui_token_amount,
        owner,
        program_id,
    }
}

fn reward(reward: &solana_transaction_status::Reward) -> proto::Reward {
    let kind = match reward.reward_type {
        None => proto::RewardType::Unspecified,
        Some(RewardType::Fee) => proto::RewardType::Fee,
        Some(RewardType::Rent) => proto::RewardType::Rent,
        Some(RewardType::Staking) => proto::RewardType::Staking,
        Some(RewardType::Voting) => proto::RewardType::Voting,
        Some(RewardType::DeactivatedStake) => proto::RewardType::DeactivatedStake,
    };
    proto::Reward {
        pubkey: reward.pubkey.clone(),
        lamports: reward.lamports,
        post_balance: reward.post_balance,
        reward_type: kind.into(),
        commission: reward.commission.map_or_else(String::new, |it| it.to_string()),
        commission_bps: reward.commission_bps.map_or_else(String::new, |it| it.to_string()),
    }
}

fn bytes(items: &[impl AsRef<[u8]>]) -> Vec<Vec<u8>> {
    items.iter().map(|item| item.as_ref().into()).collect()
}
