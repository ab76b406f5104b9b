//! The call tree as instruction processors see it.

use std::ops::{Deref, DerefMut};

use solana_instruction::Instruction;

use crate::{
    instruction::{InstructionMetadata, InstructionsWithMetadata},
    trace::MAX_DEPTH,
};

/// An instruction and the calls that it made.
#[derive(Debug, Clone)]
pub struct NestedInstruction {
    /// Where it ran.
    pub metadata: InstructionMetadata,
    /// The instruction itself.
    pub instruction: Instruction,
    /// The calls that it made, in order.
    pub inner_instructions: NestedInstructions,
}

/// Sibling instructions, in order.
#[derive(Debug, Clone, Default)]
pub struct NestedInstructions(pub Vec<NestedInstruction>);

impl NestedInstructions {
    /// How many siblings there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a last sibling.
    pub fn push(&mut self, instruction: NestedInstruction) {
        self.0.push(instruction);
    }

    /// These instructions and all beneath them, in execution order.
    pub fn depth_first(&self) -> impl Iterator<Item = &NestedInstruction> {
        let mut levels = smallvec::SmallVec::<[_; 8]>::from_iter([self.0.iter()]);
        std::iter::from_fn(move || {
            loop {
                if let Some(next) = levels.last_mut()?.next() {
                    levels.push(next.inner_instructions.0.iter());
                    return Some(next);
                }
                levels.pop();
            }
        })
    }

    /// Hangs each instruction from the deepest open one that `encloses` it.
    pub(crate) fn nest(
        instructions: InstructionsWithMetadata,
        encloses: fn(&InstructionMetadata, &InstructionMetadata) -> bool,
    ) -> Self {
        let mut roots = Self::default();
        for (metadata, instruction) in instructions {
            let mut siblings = &mut roots;
            for _ in 1..MAX_DEPTH {
                if !siblings.last().is_some_and(|open| encloses(&open.metadata, &metadata)) {
                    break;
                }
                let last = siblings.len() - 1;
                siblings = &mut siblings.0[last].inner_instructions;
            }
            let inner_instructions = Self::default();
            siblings.push(NestedInstruction { metadata, instruction, inner_instructions });
        }
        roots
    }
}

/// Nests a depth-first list by stack height. An instruction with no caller becomes a root.
impl From<InstructionsWithMetadata> for NestedInstructions {
    fn from(instructions: InstructionsWithMetadata) -> Self {
        Self::nest(instructions, |outer, inner| outer.stack_height.max(1) < inner.stack_height)
    }
}

impl Deref for NestedInstructions {
    type Target = [NestedInstruction];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for NestedInstructions {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl IntoIterator for NestedInstructions {
    type Item = NestedInstruction;
    type IntoIter = std::vec::IntoIter<NestedInstruction>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Carbon's name for [`NestedInstructions::from`]. It holds no unsafe code.
#[derive(Debug)]
pub struct UnsafeNestedBuilder(());

impl UnsafeNestedBuilder {
    /// A builder. The capacity is not needed.
    pub fn new(_capacity: usize) -> Self {
        Self(())
    }

    /// Nests a depth-first list by stack height.
    pub fn build(self, instructions: InstructionsWithMetadata) -> NestedInstructions {
        instructions.into()
    }
}
