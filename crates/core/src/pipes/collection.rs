//! Several programs' instructions as one type.

use std::{fmt::Debug, hash::Hash};

use solana_instruction::Instruction;

/// The instructions that a transaction pipe recognises.
///
/// `instruction_decoder_collection!` implements this from a list of decoders.
pub trait InstructionDecoderCollection:
    Clone + Debug + Send + Sync + Eq + Hash + serde::Serialize + 'static
{
    /// Names an instruction without its data.
    type InstructionType: Clone + Debug + PartialEq + Eq + Send + Sync + 'static;

    /// The decoded instruction, or `None` if no decoder of the collection reads it.
    fn parse_instruction(instruction: &Instruction) -> Option<Self>;

    /// Which instruction this is.
    fn get_type(&self) -> Self::InstructionType;
}
