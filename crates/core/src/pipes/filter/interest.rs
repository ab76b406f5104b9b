//! An [`Interest`] as a filter.

use super::{Filter, FilterContext, Subject, hooks};
use crate::{interest::Interest, trace, transaction::TransactionMetadata};

impl Interest {
    /// Failed and vote transactions are the pipeline's to judge, since it knows the source.
    fn passes(&self, _: &FilterContext, subject: Subject) -> bool {
        self.wants_slot(subject.position().0)
            && match subject {
                Subject::Account(_, account) => self.wants_owner(&account.owner),
                Subject::Instruction(nested) => {
                    self.lists_program(&nested.instruction.program_id)
                        || self.wants_an_address_of(&nested.metadata.transaction_metadata)
                }
                Subject::Transaction(metadata) => {
                    self.lists_a_program_of(metadata) || self.wants_an_address_of(metadata)
                }
                // A closed account no longer names its owner.
                Subject::Deletion(_) | Subject::Block(_) => true,
            }
    }

    /// Whether `transaction` names one of its [addresses](Self::with_addresses), or may.
    pub fn wants_an_address_of(&self, transaction: &TransactionMetadata) -> bool {
        self.has_addresses()
            && (transaction.has_unknown_keys()
                || transaction.addresses().any(|address| self.wants_address(&address)))
    }

    fn lists_a_program_of(&self, transaction: &TransactionMetadata) -> bool {
        let Some(programs) = self.listed_programs() else { return true };
        if transaction.meta.inner_instructions.is_none() {
            // Any program that it names may have been called.
            return programs.iter().any(|program| transaction.may_name(program));
        }
        let calls = trace::calls(transaction);
        let indexes = calls.iter().map(|call| call.instruction.program_id_index);
        indexes.filter_map(|index| transaction.account_key(index)).any(|it| self.lists_program(it))
    }
}

impl Filter for Interest {
    hooks!();

    fn interest(&self) -> Option<Interest> {
        Some(self.clone())
    }
}
