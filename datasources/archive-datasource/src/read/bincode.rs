//! The metadata and rewards of epochs before 157, read into the messages that later ones use.
//!
//! Their layout changed several times, with no version. So the forms are tried in turn, and the one that
//! ends where the bytes do is taken.

use solana_transaction::InstructionError;
use solana_transaction_error::TransactionError;
use yellowstone_grpc_proto::prelude as proto;

use crate::car::Damage;

#[derive(Clone, Copy)]
enum AmountForm {
    /// A float, the decimals and the raw amount.
    First,
    /// The float is optional, and its text follows.
    Second,
}

#[derive(Clone, Copy, PartialEq)]
enum RewardForm {
    Lamports,
    WithType,
    WithCommission,
}

const REWARD_FORMS: [RewardForm; 3] =
    [RewardForm::WithCommission, RewardForm::WithType, RewardForm::Lamports];

/// What is left to read.
struct Input<'a>(&'a [u8]);

pub(super) fn meta(bytes: &[u8]) -> Result<proto::TransactionStatusMeta, Damage> {
    let with_amounts = |amounts| {
        let with_rewards = |rewards| Input(bytes).whole(|input| input.meta(amounts, rewards));
        REWARD_FORMS.into_iter().find_map(with_rewards)
    };
    let meta = [AmountForm::First, AmountForm::Second].into_iter().find_map(with_amounts);
    meta.ok_or_else(|| Damage::new("its metadata is in no known form of bincode"))
}

pub(super) fn block_rewards(bytes: &[u8]) -> Result<proto::Rewards, Damage> {
    let in_form = |form| Input(bytes).whole(|input| input.list(|it| it.reward(form)));
    let rewards = REWARD_FORMS.into_iter().find_map(in_form);
    let rewards =
        rewards.ok_or_else(|| Damage::new("its rewards are in no known form of bincode"))?;
    Ok(proto::Rewards { rewards, num_partitions: None })
}

impl<'a> Input<'a> {
    fn meta(
        &mut self,
        amounts: AmountForm,
        rewards: RewardForm,
    ) -> Option<proto::TransactionStatusMeta> {
        let err = self.status()?;
        let fee = self.u64()?;
        let pre_balances = self.list(Self::u64)?;
        let post_balances = self.list(Self::u64)?;
        let inner_instructions = self.later(|it| it.list(Self::inner_instructions))?;
        let log_messages = self.later(|it| it.list(Self::text))?;
        let token_balances = |it: &mut Self| it.list(|it| it.token_balance(amounts));
        Some(proto::TransactionStatusMeta {
            err,
            fee,
            pre_balances,
            post_balances,
            inner_instructions_none: inner_instructions.is_none(),
            inner_instructions: inner_instructions.unwrap_or_default(),
            log_messages_none: log_messages.is_none(),
            log_messages: log_messages.unwrap_or_default(),
            pre_token_balances: self.later(token_balances)?.unwrap_or_default(),
            post_token_balances: self.later(token_balances)?.unwrap_or_default(),
            rewards: self.later(|it| it.list(|it| it.reward(rewards)))?.unwrap_or_default(),
            return_data: self.later(Self::return_data)?,
            compute_units_consumed: self.later(Self::u64)?,
            cost_units: self.later(Self::u64)?,
            ..Default::default()
        })
    }

    fn status(&mut self) -> Option<Option<proto::TransactionError>> {
        if u32::from_le_bytes(self.array()?) == 0 {
            return Some(None);
        }
        let error: TransactionError = wincode::deserialize(self.0).ok()?;
        let err = self.take(wincode::serialized_size(&error).ok()?)?.to_vec();
        if matches!(error, TransactionError::InstructionError(_, InstructionError::BorshIoError)) {
            // It had a message then.
            self.text()?;
        }
        Some(Some(proto::TransactionError { err }))
    }

    fn inner_instructions(&mut self) -> Option<proto::InnerInstructions> {
        let index = self.u8()?.into();
        let instructions = self.list(|input| {
            Some(proto::InnerInstruction {
                program_id_index: input.u8()?.into(),
                accounts: input.short_bytes()?,
                data: input.short_bytes()?,
                stack_height: None,
            })
        })?;
        Some(proto::InnerInstructions { index, instructions })
    }

    fn token_balance(&mut self, form: AmountForm) -> Option<proto::TokenBalance> {
        let account_index = self.u8()?.into();
        let mint = self.text()?;
        let float = |input: &mut Self| input.array().map(f64::from_le_bytes);
        let ui_amount = match form {
            AmountForm::First => float(self)?,
            AmountForm::Second => self.option(float)?.unwrap_or_default(),
        };
        let decimals = self.u8()?.into();
        let amount = self.text().filter(|digits| digits.parse::<u64>().is_ok())?;
        let ui_amount_string = match form {
            AmountForm::First => ui_amount.to_string(),
            AmountForm::Second => self.text()?,
        };
        let amount = proto::UiTokenAmount { ui_amount, decimals, amount, ui_amount_string };
        Some(proto::TokenBalance {
            account_index,
            mint,
            ui_token_amount: Some(amount),
            ..Default::default()
        })
    }

    fn reward(&mut self, form: RewardForm) -> Option<proto::Reward> {
        let mut reward = proto::Reward {
            pubkey: self.text()?,
            lamports: self.u64()?.cast_signed(),
            ..Default::default()
        };
        if form != RewardForm::Lamports {
            reward.post_balance = self.u64()?;
            // Protobuf keeps 0 for none.
            let kind = self.option(|input| input.array().map(i32::from_le_bytes))?;
            reward.reward_type = kind.map_or(0, |kind| kind.saturating_add(1));
        }
        if form == RewardForm::WithCommission {
            reward.commission = self.option(Self::u8)?.map(|it| it.to_string()).unwrap_or_default();
        }
        Some(reward)
    }

    fn return_data(&mut self) -> Option<proto::ReturnData> {
        Some(proto::ReturnData { program_id: self.take(32)?.into(), data: self.bytes()?.into() })
    }

    fn whole<T>(mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        read(&mut self).filter(|_| self.0.is_empty())
    }

    /// An option that older writers did not have.
    fn later<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.0.is_empty() { Some(None) } else { self.option(read) }
    }

    fn option<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        match self.u8()? {
            0 => Some(None),
            1 => read(self).map(Some),
            _ => None,
        }
    }

    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.u64()?).map(|_| read(self)).collect()
    }

    fn text(&mut self) -> Option<String> {
        self.bytes().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.u64()?;
        self.take(length)
    }

    /// Bytes after a length in groups of seven bits.
    fn short_bytes(&mut self) -> Option<Vec<u8>> {
        let length = prost::decode_length_delimiter(&mut self.0).ok()?;
        self.take(length as u64).map(Into::into)
    }

    fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N as u64)?.try_into().ok()
    }

    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }
}
