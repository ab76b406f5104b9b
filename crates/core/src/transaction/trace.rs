//! A transaction's instructions in execution order, each placed in the call tree.

use std::{fmt, ops::Deref, sync::Arc};

use smallvec::SmallVec;
use solana_instruction::Instruction;
use solana_message::compiled_instruction::CompiledInstruction;
use solana_transaction_status::InnerInstruction;

use crate::{
    error::{CarbonResult, Error},
    instruction::InstructionMetadata,
    logs::{Entry, LogCursor},
    transaction::TransactionMetadata,
};

/// The runtime allows 9. Calls claimed to be deeper than this become siblings at this depth, which
/// bounds recursion over the tree.
pub(crate) const MAX_DEPTH: usize = 128;

/// One 0-based sibling position per level: the second call of instruction 3 is `3.1`.
///
/// Paths sort in execution order.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallPath(SmallVec<[u32; 6]>);

impl CallPath {
    pub(crate) fn push(&mut self, position: u32) {
        self.0.push(position);
    }

    pub(crate) fn truncate(&mut self, depth: usize) {
        self.0.truncate(depth);
    }
}

impl Deref for CallPath {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.0
    }
}

impl FromIterator<u32> for CallPath {
    fn from_iter<I: IntoIterator<Item = u32>>(positions: I) -> Self {
        Self(positions.into_iter().collect())
    }
}

impl fmt::Display for CallPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (level, position) in self.iter().enumerate() {
            write!(f, "{}{position}", if level == 0 { "" } else { "." })?;
        }
        Ok(())
    }
}

/// One instruction, top-level or inner, still borrowed from its transaction.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Call<'a> {
    /// Its place in the call tree.
    pub path: CallPath,
    /// Its data, and its program and accounts as indexes into the transaction's keys.
    pub instruction: &'a CompiledInstruction,
    /// Whether neither the node nor the logs gave its depth, so that its true caller may be any
    /// earlier call of the same top-level instruction.
    pub depth_is_assumed: bool,
}

impl Call<'_> {
    /// Copies the instruction out, with its keys resolved.
    pub(crate) fn build(
        &self,
        transaction: &Arc<TransactionMetadata>,
    ) -> CarbonResult<(InstructionMetadata, Instruction)> {
        let CompiledInstruction { program_id_index, accounts, data } = self.instruction;
        let missing = || Error::MissingAccountInTransaction;
        let mut metas = Vec::with_capacity(accounts.len());
        for &index in accounts {
            metas.push(transaction.account_meta(index).ok_or_else(missing)?);
        }
        let program_id = *transaction.account_key(*program_id_index).ok_or_else(missing)?;
        if self.path.iter().any(|&at| at > u8::MAX.into()) {
            return Err(Error::Custom("`absolute_path` cannot hold a position above 255".into()));
        }
        let metadata = InstructionMetadata {
            transaction_metadata: Arc::clone(transaction),
            stack_height: self.path.len() as u32,
            index: self.path[0],
            absolute_path: self.path.iter().map(|&at| at as u8).collect(),
        };
        Ok((metadata, Instruction { program_id, accounts: metas, data: data.clone() }))
    }
}

/// Every instruction of `transaction`, in execution order and with distinct paths.
///
/// An inner instruction hangs from the nearest earlier one with a lower stack height. Without a
/// recorded height it takes the one in the logs, as far as they agree with the instructions, and
/// is otherwise a child of its top-level instruction.
pub fn calls(transaction: &TransactionMetadata) -> Vec<Call<'_>> {
    let top_level = transaction.message.instructions();
    let groups = transaction.meta.inner_instructions.as_deref().unwrap_or_default();
    let inner_count: usize = groups.iter().map(|group| group.instructions.len()).sum();
    let positions = groups.iter().map(|group| usize::from(group.index) + 1);

    let mut calls = Vec::with_capacity(top_level.len() + inner_count);
    for position in 0..positions.fold(top_level.len(), usize::max) {
        let path = CallPath::from_iter([position as u32]);
        if let Some(instruction) = top_level.get(position) {
            calls.push(Call { path: path.clone(), instruction, depth_is_assumed: false });
        }
        let own_groups = groups.iter().filter(|group| usize::from(group.index) == position);
        push_inner(transaction, path, own_groups.flat_map(|group| &group.instructions), &mut calls);
    }
    calls
}

fn push_inner<'a>(
    transaction: &TransactionMetadata,
    mut path: CallPath,
    inner: impl Iterator<Item = &'a InnerInstruction> + Clone,
    calls: &mut Vec<Call<'a>>,
) {
    let recorded = |inner: &InnerInstruction| inner.stack_height.filter(|&height| height >= 2);
    let logged = if inner.clone().all(|inner| recorded(inner).is_some()) {
        Vec::new()
    } else {
        logged_heights(transaction, path[0], inner.clone())
    };
    // The claimed height of each inner call on `path`.
    let mut heights = SmallVec::<[u32; 8]>::new();
    for (number, inner) in inner.enumerate() {
        let known = recorded(inner).or(logged.get(number).copied());
        let height = known.unwrap_or(2);
        let callers = heights.partition_point(|&open| open < height).min(MAX_DEPTH - 2);
        let position = path.get(callers + 1).map_or(0, |sibling| sibling + 1);
        heights.truncate(callers);
        heights.push(height);
        path.truncate(callers + 1);
        path.push(position);
        calls.push(Call {
            path: path.clone(),
            instruction: &inner.instruction,
            depth_is_assumed: known.is_none(),
        });
    }
}

/// The heights that the logs give to the first of these calls; none if a program differs.
fn logged_heights<'a>(
    transaction: &TransactionMetadata,
    top_level: u32,
    mut inner: impl Iterator<Item = &'a InnerInstruction>,
) -> Vec<u32> {
    let mut heights = Vec::new();
    let mut cursor = LogCursor::new(transaction);
    while let Some(entry) = cursor.next() {
        let path = cursor.path();
        if entry != Entry::Invoke || path.len() < 2 || path[0] != top_level {
            continue;
        }
        let called = inner
            .next()
            .and_then(|inner| transaction.account_key(inner.instruction.program_id_index));
        if called != cursor.program().as_ref() {
            return Vec::new();
        }
        heights.push(path.len() as u32);
    }
    heights
}
