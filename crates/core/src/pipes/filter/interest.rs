//! An [`Interest`] as a filter.

use super::{Filter, FilterContext, Subject, hooks};
use crate::{interest::Interest, trace};

impl Interest {
    /// Failed and vote transactions are the pipeline's to judge, since it knows the source.
    fn passes(&self, _: &FilterContext, subject: Subject) -> bool {
        self.wants_slot(subject.position().0)
            && match subject {
                Subject::Account(_, account) => self.wants_owner(&account.owner),
                Subject::Instruction(nested) => self.wants_program(&nested.instruction.program_id),
                // Any program that it names may have been called.
                Subject::Transaction(metadata) if metadata.meta.inner_instructions.is_none() => {
                    self.programs().is_none_or(|all| all.iter().any(|it| metadata.may_name(it)))
                }
                Subject::Transaction(metadata) => {
                    let calls = trace::calls(metadata);
                    let indexes = calls.iter().map(|call| call.instruction.program_id_index);
                    self.wants_any_program(indexes.filter_map(|index| metadata.account_key(index)))
                }
                // A closed account no longer names its owner.
                Subject::Deletion(_) | Subject::Block(_) => true,
            }
    }
}

impl Filter for Interest {
    hooks!();

    fn interest(&self) -> Option<Interest> {
        Some(self.clone())
    }
}
