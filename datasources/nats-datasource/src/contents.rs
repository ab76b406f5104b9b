//! A block's updates, as Borsh under zstd. Transactions are in the chain's own wire format.

use std::io::{self, Read};

use borsh::{BorshDeserialize, BorshSerialize};
use carbon_core::{
    datasource::{BlockDetails, TransactionUpdate, Update},
    interest::Interest,
};
use solana_account_decoder_client_types::token::UiTokenAmount;
use solana_message::{compiled_instruction::CompiledInstruction, v0::LoadedAddresses};
use solana_pubkey::Pubkey;
use solana_transaction_context::transaction::TransactionReturnData;
use solana_transaction_status::{
    InnerInstruction, InnerInstructions, TransactionStatusMeta, TransactionTokenBalance,
};

/// For one block, packed or not. Real ones take a few MiB.
pub(crate) const MAX_BYTES: usize = 256 << 20;

#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Contents {
    /// What the publisher asked its source for. `None` is every program.
    programs: Option<Vec<Pubkey>>,
    has_failed: bool,
    has_votes: bool,
    entries: Vec<Entry>,
}

/// Errors and rewards are rare, and their types gain variants, so they go by name, as JSON.
#[derive(BorshSerialize, BorshDeserialize)]
enum Entry {
    Details(Details),
    Transaction(Box<Transaction>),
}

type Hash = [u8; 32];

#[derive(BorshSerialize, BorshDeserialize)]
struct Details {
    hash: Option<Hash>,
    previous_hash: Option<Hash>,
    rewards: String,
    reward_partitions: Option<u64>,
    time: Option<i64>,
    height: Option<u64>,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
struct Transaction {
    signature: [u8; 64],
    wire: Vec<u8>,
    is_vote: bool,
    index: Option<u64>,
    block_time: Option<i64>,
    block_hash: Option<Hash>,
    status: String,
    fee: u64,
    balances: [Vec<u64>; 2],
    inner: Option<Vec<(u8, Vec<Inner>)>>,
    logs: Option<Vec<String>>,
    token_balances: [Option<Vec<TokenBalance>>; 2],
    rewards: String,
    loaded: [Vec<Pubkey>; 2],
    return_data: Option<(Pubkey, Vec<u8>)>,
    compute_units: Option<u64>,
    cost_units: Option<u64>,
}

/// The program's index, the accounts' indexes, the data and the stack height.
type Inner = (u8, Vec<u8>, Vec<u8>, Option<u32>);

#[derive(Clone, BorshSerialize, BorshDeserialize)]
struct TokenBalance {
    account_index: u8,
    mint: String,
    owner: String,
    program: String,
    amount: String,
    decimals: u8,
    ui_amount_bits: Option<u64>,
    ui_amount_text: String,
}

impl Contents {
    pub(crate) fn pack(updates: Vec<Update>, interest: &Interest) -> io::Result<Vec<u8>> {
        let entries = updates.into_iter().filter_map(|update| match update {
            Update::BlockDetails(details) => Some(Details::of(details).map(Entry::Details)),
            Update::Transaction(update) => {
                Some(Transaction::of(*update).map(|it| Entry::Transaction(it.into())))
            }
            Update::Account(_) | Update::AccountDeletion(_) => None,
        });
        let plain = borsh::to_vec(&Self {
            programs: interest.programs().map(|programs| programs.iter().copied().collect()),
            has_failed: interest.wants_failed(),
            has_votes: interest.wants_votes(),
            entries: entries.collect::<io::Result<_>>()?,
        })?;
        zstd::bulk::compress(within_limit(&plain)?, 1)
    }

    pub(crate) fn unpack(packed: &[u8]) -> io::Result<Self> {
        let mut plain = Vec::new();
        zstd::Decoder::new(packed)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut plain)?;
        borsh::from_slice(within_limit(&plain)?)
    }

    /// Fails if the publisher left out something that `interest` wants.
    pub(crate) fn into_updates(self, slot: u64, interest: &Interest) -> io::Result<Vec<Update>> {
        let lacking = match (&self.programs, interest.programs()) {
            _ if interest.wants_failed() && !self.has_failed => Some("failed transactions".into()),
            _ if interest.wants_votes() && !self.has_votes => Some("votes".into()),
            (None, _) => None,
            (Some(_), None) => Some("most programs".into()),
            (Some(held), Some(wanted)) => {
                wanted.iter().find(|it| !held.contains(it)).map(|it| format!("the program {it}"))
            }
        };
        if let Some(lacking) = lacking {
            return Err(io::Error::other(format!(
                "it was published without {lacking}, which this pipeline needs"
            )));
        }
        let updates = self.entries.into_iter().map(|entry| match entry {
            Entry::Details(details) => details.into_update(slot),
            Entry::Transaction(transaction) => transaction.into_update(slot),
        });
        updates.collect()
    }
}

pub(crate) fn within_limit(bytes: &[u8]) -> io::Result<&[u8]> {
    (bytes.len() <= MAX_BYTES)
        .then_some(bytes)
        .ok_or_else(|| io::Error::other("it is over the limit of 256 MiB"))
}

impl Details {
    fn of(details: BlockDetails) -> io::Result<Self> {
        Ok(Self {
            hash: details.block_hash.map(|it| it.to_bytes()),
            previous_hash: details.previous_block_hash.map(|it| it.to_bytes()),
            rewards: serde_json::to_string(&details.rewards)?,
            reward_partitions: details.num_reward_partitions,
            time: details.block_time,
            height: details.block_height,
        })
    }

    fn into_update(self, slot: u64) -> io::Result<Update> {
        Ok(Update::BlockDetails(BlockDetails {
            slot,
            block_hash: self.hash.map(Into::into),
            previous_block_hash: self.previous_hash.map(Into::into),
            rewards: serde_json::from_str(&self.rewards)?,
            num_reward_partitions: self.reward_partitions,
            block_time: self.time,
            block_height: self.height,
        }))
    }
}

impl Transaction {
    fn of(update: TransactionUpdate) -> io::Result<Self> {
        let meta = update.meta;
        let inner = |InnerInstruction { instruction, stack_height }| {
            (instruction.program_id_index, instruction.accounts, instruction.data, stack_height)
        };
        let group =
            |it: InnerInstructions| (it.index, it.instructions.into_iter().map(inner).collect());
        Ok(Self {
            signature: update.signature.into(),
            wire: wincode::serialize(&update.transaction).map_err(io::Error::other)?,
            is_vote: update.is_vote,
            index: update.index,
            block_time: update.block_time,
            block_hash: update.block_hash.map(|it| it.to_bytes()),
            status: serde_json::to_string(&meta.status)?,
            fee: meta.fee,
            balances: [meta.pre_balances, meta.post_balances],
            inner: each(meta.inner_instructions, group),
            logs: meta.log_messages,
            token_balances: [meta.pre_token_balances, meta.post_token_balances]
                .map(|it| each(it, TokenBalance::of)),
            rewards: serde_json::to_string(&meta.rewards)?,
            loaded: [meta.loaded_addresses.writable, meta.loaded_addresses.readonly],
            return_data: meta.return_data.map(|it| (it.program_id, it.data)),
            compute_units: meta.compute_units_consumed,
            cost_units: meta.cost_units,
        })
    }

    fn into_update(self, slot: u64) -> io::Result<Update> {
        let inner = |(program_id_index, accounts, data, stack_height)| InnerInstruction {
            instruction: CompiledInstruction { program_id_index, accounts, data },
            stack_height,
        };
        let group = |(index, calls): (u8, Vec<Inner>)| InnerInstructions {
            index,
            instructions: calls.into_iter().map(inner).collect(),
        };
        let ([pre_balances, post_balances], [writable, readonly]) = (self.balances, self.loaded);
        let [pre_token_balances, post_token_balances] =
            self.token_balances.map(|it| each(it, TokenBalance::into_native));
        let meta = TransactionStatusMeta {
            status: serde_json::from_str(&self.status)?,
            fee: self.fee,
            pre_balances,
            post_balances,
            inner_instructions: each(self.inner, group),
            log_messages: self.logs,
            pre_token_balances,
            post_token_balances,
            rewards: serde_json::from_str(&self.rewards)?,
            loaded_addresses: LoadedAddresses { writable, readonly },
            return_data: self
                .return_data
                .map(|(program_id, data)| TransactionReturnData { program_id, data }),
            compute_units_consumed: self.compute_units,
            cost_units: self.cost_units,
        };
        Ok(Update::Transaction(Box::new(TransactionUpdate {
            signature: self.signature.into(),
            transaction: wincode::deserialize(&self.wire).map_err(io::Error::other)?,
            meta,
            is_vote: self.is_vote,
            slot,
            index: self.index,
            block_time: self.block_time,
            block_hash: self.block_hash.map(Into::into),
        })))
    }
}

impl TokenBalance {
    fn of(balance: TransactionTokenBalance) -> Self {
        let UiTokenAmount { ui_amount, decimals, amount, ui_amount_string } =
            balance.ui_token_amount;
        Self {
            account_index: balance.account_index,
            mint: balance.mint,
            owner: balance.owner,
            program: balance.program_id,
            amount,
            decimals,
            ui_amount_bits: ui_amount.map(f64::to_bits),
            ui_amount_text: ui_amount_string,
        }
    }

    fn into_native(self) -> TransactionTokenBalance {
        TransactionTokenBalance {
            account_index: self.account_index,
            mint: self.mint,
            owner: self.owner,
            program_id: self.program,
            ui_token_amount: UiTokenAmount {
                ui_amount: self.ui_amount_bits.map(f64::from_bits),
                decimals: self.decimals,
                amount: self.amount,
                ui_amount_string: self.ui_amount_text,
            },
        }
    }
}

fn each<A, B>(list: Option<Vec<A>>, convert: impl Fn(A) -> B) -> Option<Vec<B>> {
    list.map(|items| items.into_iter().map(convert).collect())
}
