//! What each pipe wants from one source, worked out before the run.

use super::Pipeline;
use crate::{filter::Filter, interest::Interest, transaction::SharedTransaction};

/// One interest per pipe, in the pipes' order, with the source's defaults filled in.
pub(super) struct Plan {
    pub(super) accounts: Vec<Interest>,
    pub(super) instructions: Vec<Interest>,
    pub(super) transactions: Vec<Interest>,
    pub(super) records: Vec<Interest>,
    pub(super) updates: Vec<Interest>,
    /// That of the handler of whole blocks, if there is one.
    pub(super) blocks: Option<Interest>,
    /// What any pipe wants: the source may leave out the rest.
    pub(super) united: Interest,
}

impl Plan {
    pub(super) fn new(pipeline: &Pipeline, source_defaults: &Interest) -> Self {
        let of = |decoder: Option<Interest>, filters: &[Box<dyn Filter>]| {
            let filters = filters.iter().map(|filter| filter.interest());
            Interest::of_parts(filters.chain([decoder])).or_defaults(source_defaults)
        };
        let undecoded = |filters: &[Box<dyn Filter>]| of(Some(Interest::all()), filters);
        let Pipeline { account_pipes, instruction_pipes, transaction_pipes, .. } = pipeline;
        let record_pipes = &pipeline.additions.record_pipes;
        let block_handler = pipeline.additions.block_handler.as_ref();

        let mut plan = Self {
            accounts: account_pipes.iter().map(|p| of(p.interest(), p.filters())).collect(),
            instructions: instruction_pipes.iter().map(|p| of(p.interest(), p.filters())).collect(),
            transactions: transaction_pipes.iter().map(|p| undecoded(p.filters())).collect(),
            records: record_pipes.iter().map(|p| of(p.interest(), p.filters())).collect(),
            updates: vec![undecoded(&[]); pipeline.additions.update_pipes.len()],
            blocks: block_handler.map(|it| it.interest().or_defaults(source_defaults)),
            united: Interest::all(),
        };

        // Each kind of pipe counts only for the kind of update that it takes.
        let on_transactions = plan
            .instructions
            .iter()
            .chain(&plan.transactions)
            .chain(&plan.records)
            .chain(&plan.blocks);
        let deletions = pipeline.account_deletion_pipes.iter().map(|pipe| {
            let wanted = Interest::all().with_slots(undecoded(pipe.filters()).slots());
            match pipe.watched_owners() {
                Some(owners) => wanted.with_owners(owners),
                None => wanted,
            }
        });
        let blocks = pipeline.block_details_pipes.iter().map(|p| undecoded(p.filters()));
        let on_the_rest = (plan.accounts.iter().cloned())
            .chain(deletions)
            .chain(blocks.map(|wanted| wanted.with_owners([])));
        plan.united = on_transactions
            .map(|wanted| wanted.clone().with_owners([]))
            .chain(on_the_rest.map(Interest::without_transactions))
            .chain(plan.updates.iter().cloned())
            .reduce(|all, one| all.unite(&one))
            .unwrap_or_else(|| Interest::all().without_transactions().with_owners([]));
        plan
    }
}

impl Interest {
    /// Whether its slot, its outcome and its being a vote or not let `transaction` pass.
    pub fn admits(&self, transaction: &SharedTransaction) -> bool {
        let metadata = transaction.metadata();
        self.wants_slot(metadata.slot)
            && (self.wants_failed() || metadata.meta.status.is_ok())
            && (self.wants_votes() || !transaction.is_vote())
    }
}
