//! The columns that every row has. Each is named `__` and then the field's name.

use serde::{Deserialize, Serialize};

use super::primitives::{Pubkey, U32, U64};
use crate::{account::AccountMetadata, instruction::InstructionMetadata};

/// Which account a row is of.
#[derive(Debug, Clone, PartialEq, sqlx::FromRow, Serialize, Deserialize)]
pub struct AccountRowMetadata {
    /// The account's address, which is the row's key.
    #[sqlx(rename = "__pubkey")]
    pub pubkey: Pubkey,
    /// The slot of the write.
    #[sqlx(rename = "__slot")]
    pub slot: Option<U64>,
}

impl From<AccountMetadata> for AccountRowMetadata {
    fn from(account: AccountMetadata) -> Self {
        Self { pubkey: account.pubkey.into(), slot: Some(account.slot.into()) }
    }
}

/// Which call a row is of. All but the slot is the row's key, which inner calls may share.
#[derive(Debug, Clone, PartialEq, sqlx::FromRow, Serialize, Deserialize)]
pub struct InstructionRowMetadata {
    /// The transaction's signature.
    #[sqlx(rename = "__signature")]
    pub signature: String,
    /// The position of the enclosing top-level instruction.
    #[sqlx(rename = "__instruction_index")]
    pub instruction_index: U32,
    /// The call's depth: 1 at top level.
    #[sqlx(rename = "__stack_height")]
    pub stack_height: U32,
    /// The transaction's slot.
    #[sqlx(rename = "__slot")]
    pub slot: Option<U64>,
}

impl From<InstructionMetadata> for InstructionRowMetadata {
    fn from(call: InstructionMetadata) -> Self {
        Self {
            signature: call.transaction_metadata.signature.to_string(),
            instruction_index: call.index.into(),
            stack_height: call.stack_height.into(),
            slot: Some(call.transaction_metadata.slot.into()),
        }
    }
}
