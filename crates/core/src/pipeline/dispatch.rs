//! Running one update through every pipe that wants it.

use std::sync::Arc;

use smallvec::SmallVec;
use solana_pubkey::Pubkey;

use super::{
    Additions, Pipeline, meters,
    plan::Plan,
    switch::{Outcome, READER, Switch},
};
use crate::{
    account::AccountMetadata,
    call::{Call, Origin, PipeName, Subject},
    datasource::Update,
    error::{CarbonResult, Error},
    filter::{Filter, FilterContext, FilterResult},
    instruction::{InstructionsWithMetadata, NestedInstructions},
    interest::Interest,
    trace,
    transaction::{SharedTransaction, TransactionMetadata},
};

const ACCOUNT: &str = "account";
const DELETION: &str = "deletion";
const BLOCK: &str = "block";
const INSTRUCTION: &str = "instruction";
const TRANSACTION: &str = "transaction";
const RECORDS: &str = "records";
const UPDATES: &str = "updates";

impl Pipeline {
    /// One pipe's error does not keep the update from the others.
    pub(super) async fn dispatch(&mut self, origin: &Arc<Origin>, plan: &Plan) -> Outcome {
        let update = match &origin.subject {
            Subject::Transaction(shared, _) => {
                return self.dispatch_transaction(origin, shared, plan).await;
            }
            Subject::Other(update) => update,
        };
        let context = &FilterContext { datasource_id: &origin.source };
        let Additions { routes, store, update_pipes, .. } = &mut self.additions;
        let mut switch = Switch::new(routes, store);
        let call = |kind, at| Call::new(origin, PipeName(kind, at), &[]);
        match update {
            Update::Transaction(_) => {
                switch.malformed(origin, &[], Error::MissingFeePayer).await;
                return switch.finish();
            }
            Update::Account(write) => {
                let (slot, account) = (write.slot, &write.account);
                let metadata = AccountMetadata {
                    slot,
                    pubkey: write.pubkey,
                    transaction_signature: write.transaction_signature,
                };
                for (at, (pipe, wanted)) in
                    self.account_pipes.iter_mut().zip(&plan.accounts).enumerate()
                {
                    if wanted.wants_slot(slot)
                        && wanted.wants_owner(&account.owner)
                        && accept(pipe.filters(), |f| f.filter_account(context, &metadata, account))
                    {
                        while switch
                            .again(call(ACCOUNT, at), pipe.run_borrowed(&metadata, account))
                            .await
                        {}
                    }
                }
            }
            Update::AccountDeletion(deletion) => {
                for (at, pipe) in self.account_deletion_pipes.iter_mut().enumerate() {
                    if accept(pipe.filters(), |f| f.filter_account_deletion(context, deletion)) {
                        while switch.again(call(DELETION, at), pipe.run(deletion.clone())).await {}
                    }
                }
            }
            Update::BlockDetails(details) => {
                for (at, pipe) in self.block_details_pipes.iter_mut().enumerate() {
                    if accept(pipe.filters(), |f| f.filter_block_details(context, details)) {
                        while switch.again(call(BLOCK, at), pipe.run(details.clone())).await {}
                    }
                }
            }
        }
        for (at, pipe) in update_pipes.iter_mut().enumerate() {
            while switch.again(call(UPDATES, at), pipe.run(update)).await {}
        }
        switch.finish()
    }

    async fn dispatch_transaction(
        &mut self,
        origin: &Arc<Origin>,
        shared: &SharedTransaction,
        plan: &Plan,
    ) -> Outcome {
        let context = &FilterContext { datasource_id: &origin.source };
        let Additions { routes, store, record_pipes, update_pipes, .. } = &mut self.additions;
        let mut switch = Switch::new(routes, store);
        let call = |kind, at, path: &[u8]| Call::new(origin, PipeName(kind, at), path);
        let metadata = shared.metadata();
        let admits = |wanted: &Interest| {
            wanted.wants_slot(metadata.slot)
                && (wanted.wants_failed() || metadata.meta.status.is_ok())
                && (wanted.wants_votes() || !shared.is_vote())
        };

        let for_transaction_pipes = plan.transactions.iter().any(admits);
        let whole_tree = for_transaction_pipes
            || record_pipes.iter().zip(&plan.records).any(|(pipe, wanted)| {
                admits(wanted) && pipe.filters().iter().any(|it| it.reads_instructions())
            });
        let wants_program = |program: &Pubkey| {
            whole_tree || plan.instructions.iter().any(|i| admits(i) && i.wants_program(program))
        };
        let (mut flat, mut malformed) = (Vec::new(), Vec::new());
        if whole_tree || plan.instructions.iter().any(admits) {
            flat = build_wanted(metadata, wants_program, &mut malformed);
        }
        for (path, error) in malformed {
            switch.malformed(origin, &path, error).await;
        }
        let is_wanted = !flat.is_empty() || plan.records.iter().any(admits);
        if is_wanted && metadata.logs_are_truncated() {
            meters::TRUNCATED_LOGS.inc();
        }
        let nested = if for_transaction_pipes { flat.clone() } else { std::mem::take(&mut flat) };
        // By path, not height: the list has holes where instructions were not wanted.
        let tree = NestedInstructions::nest(nested, |outer, inner| {
            inner.absolute_path.starts_with(&outer.absolute_path)
        });

        let in_order: SmallVec<[_; 32]> = tree.depth_first().collect();
        for (at, (pipe, wanted)) in
            self.instruction_pipes.iter_mut().zip(&plan.instructions).enumerate()
        {
            for &nested in if admits(wanted) { in_order.as_slice() } else { &[] } {
                if wanted.wants_program(&nested.instruction.program_id)
                    && accept(pipe.filters(), |f| f.filter_instruction(context, nested))
                    && pipe.takes(nested)
                {
                    let path = &nested.metadata.absolute_path;
                    while switch.again(call(INSTRUCTION, at, path), pipe.run(nested)).await {}
                }
            }
        }
        let judge = |filter: &dyn Filter| filter.filter_transaction(context, metadata, &tree);
        for (at, (pipe, wanted)) in
            self.transaction_pipes.iter_mut().zip(&plan.transactions).enumerate()
        {
            if admits(wanted) && accept(pipe.filters(), judge) {
                while switch
                    .again(call(TRANSACTION, at, &[]), pipe.run(Arc::clone(metadata), &flat))
                    .await
                {}
            }
        }
        for (at, (pipe, wanted)) in record_pipes.iter_mut().zip(&plan.records).enumerate() {
            if admits(wanted) && accept(pipe.filters(), judge) {
                while switch.again(call(RECORDS, at, &[]), pipe.run(metadata)).await {}
            }
        }
        for (at, (pipe, wanted)) in update_pipes.iter_mut().zip(&plan.updates).enumerate() {
            while admits(wanted)
                && switch.again(call(UPDATES, at, &[]), pipe.run(origin.update())).await
            {
            }
        }
        switch.finish()
    }

    pub(super) fn pipe_names(&self) -> impl Iterator<Item = PipeName> {
        let counts = [
            (ACCOUNT, self.account_pipes.len()),
            (DELETION, self.account_deletion_pipes.len()),
            (BLOCK, self.block_details_pipes.len()),
            (INSTRUCTION, self.instruction_pipes.len()),
            (TRANSACTION, self.transaction_pipes.len()),
            (RECORDS, self.additions.record_pipes.len()),
            (UPDATES, self.additions.update_pipes.len()),
        ];
        let named = counts
            .into_iter()
            .flat_map(|(kind, count)| (0..count).map(move |at| PipeName(kind, at)));
        named.chain([READER])
    }

    pub(super) async fn flush_pipes(&mut self) -> CarbonResult<()> {
        let flushes: Vec<_> = (self.account_pipes.iter_mut().map(|pipe| pipe.flush()))
            .chain(self.account_deletion_pipes.iter_mut().map(|pipe| pipe.flush()))
            .chain(self.block_details_pipes.iter_mut().map(|pipe| pipe.flush()))
            .chain(self.instruction_pipes.iter_mut().map(|pipe| pipe.flush()))
            .chain(self.transaction_pipes.iter_mut().map(|pipe| pipe.flush()))
            .chain(self.additions.record_pipes.iter_mut().map(|pipe| pipe.flush()))
            .chain(self.additions.update_pipes.iter_mut().map(|pipe| pipe.finish()))
            .chain(self.additions.routes.iter_mut().map(|route| route.processor.finish()))
            .collect();
        let mut outcome = Ok(());
        for flush in flushes {
            outcome = outcome.and(flush.await);
        }
        outcome
    }

    pub(super) async fn roll_back_pipes(&mut self, slot: u64) -> CarbonResult<()> {
        let hooks: Vec<_> = (self.account_pipes.iter_mut().map(|pipe| pipe.rollback(slot)))
            .chain(self.account_deletion_pipes.iter_mut().map(|pipe| pipe.rollback(slot)))
            .chain(self.block_details_pipes.iter_mut().map(|pipe| pipe.rollback(slot)))
            .chain(self.instruction_pipes.iter_mut().map(|pipe| pipe.rollback(slot)))
            .chain(self.transaction_pipes.iter_mut().map(|pipe| pipe.rollback(slot)))
            .chain(self.additions.record_pipes.iter_mut().map(|pipe| pipe.rollback(slot)))
            .chain(self.additions.update_pipes.iter_mut().map(|pipe| pipe.undo(slot)))
            .chain(self.additions.routes.iter_mut().map(|route| route.processor.undo(slot)))
            .collect();
        for hook in hooks {
            hook.await?;
        }
        Ok(())
    }

    pub(super) fn roll_back_filters(&self, last_kept_slot: u64) {
        (self.account_pipes.iter().flat_map(|pipe| pipe.filters()))
            .chain(self.account_deletion_pipes.iter().flat_map(|pipe| pipe.filters()))
            .chain(self.block_details_pipes.iter().flat_map(|pipe| pipe.filters()))
            .chain(self.instruction_pipes.iter().flat_map(|pipe| pipe.filters()))
            .chain(self.transaction_pipes.iter().flat_map(|pipe| pipe.filters()))
            .chain(self.additions.record_pipes.iter().flat_map(|pipe| pipe.filters()))
            .for_each(|filter| filter.rollback(last_kept_slot));
    }
}

fn accept(filters: &[Box<dyn Filter>], judge: impl Fn(&dyn Filter) -> FilterResult) -> bool {
    filters.iter().all(|filter| judge(filter.as_ref()) == FilterResult::Accept)
}

/// Builds the instructions of wanted programs, each with its whole subtree, and no others.
fn build_wanted(
    metadata: &Arc<TransactionMetadata>,
    wants_program: impl Fn(&Pubkey) -> bool,
    malformed: &mut Vec<(Vec<u8>, Error)>,
) -> InstructionsWithMetadata {
    let calls = trace::calls(metadata);
    let mut built = Vec::new();
    let mut wanted_root: Option<&trace::Call> = None;
    for (at, call) in calls.iter().enumerate() {
        if !wanted_root.is_some_and(|root| call.path.starts_with(&root.path)) {
            // An unknown program may be a wanted one, so it goes on to fail below.
            if !metadata.account_key(call.instruction.program_id_index).is_none_or(&wants_program) {
                continue;
            }
            wanted_root = Some(call);
            built.reserve(calls.len() - at);
        }
        match call.build(metadata) {
            Ok(instruction) => built.push(instruction),
            Err(error) => {
                let path = call.path.iter().map(|&position| position.try_into().unwrap_or(u8::MAX));
                malformed.push((path.collect(), error));
            }
        }
    }
    built
}
