//! Running one update through every pipe that wants it.

use std::sync::Arc;

use smallvec::SmallVec;
use solana_pubkey::Pubkey;

use super::{
    Additions, Pipeline, meters,
    plan::Plan,
    switch::{Outcome, Place, Switch},
};
use crate::{
    account::AccountMetadata,
    call::{Origin, PipeKind, Subject},
    datasource::Update,
    error::Error,
    filter::{Filter, FilterContext, FilterResult},
    instruction::{InstructionsWithMetadata, NestedInstructions},
    interest::Interest,
    trace,
    transaction::{SharedTransaction, TransactionMetadata},
};

/// The instructions of one transaction that some pipe may want.
#[derive(Default)]
struct Built {
    instructions: InstructionsWithMetadata,
    malformed: Vec<Malformed>,
}

/// An instruction that names a key which its transaction lacks.
struct Malformed {
    path: Vec<u8>,
    error: Error,
}

impl Pipeline {
    /// One pipe's error does not keep the update from the others.
    pub(super) async fn dispatch(&mut self, origin: &Arc<Origin>, plan: &Plan) -> Outcome {
        match &origin.subject {
            Subject::Transaction(shared, _) => {
                self.dispatch_transaction(origin, shared, plan).await
            }
            Subject::Other(update) => self.dispatch_other(origin, update, plan).await,
        }
    }

    async fn dispatch_other(
        &mut self,
        origin: &Arc<Origin>,
        update: &Update,
        plan: &Plan,
    ) -> Outcome {
        let context = &FilterContext { datasource_id: &origin.source };
        let Additions { routes, store, update_pipes, .. } = &mut self.additions;
        let mut switch = Switch::new(routes, store);
        let place = |kind: PipeKind, at| Place { origin, pipe: kind.at(at), path: &[] };
        match update {
            Update::Transaction(_) => {
                switch.malformed(origin, &[], Error::MissingFeePayer).await;
                return switch.finish();
            }
            Update::Account(write) => {
                let account = &write.account;
                let metadata = &AccountMetadata {
                    slot: write.slot,
                    pubkey: write.pubkey,
                    transaction_signature: write.transaction_signature,
                };
                let judge = |filter: &dyn Filter| filter.filter_account(context, metadata, account);
                for (at, pipe) in self.account_pipes.iter_mut().enumerate() {
                    let wanted = &plan.accounts[at];
                    if wanted.wants_slot(write.slot)
                        && wanted.wants_owner(&account.owner)
                        && accept(pipe.filters(), judge)
                    {
                        let place = place(PipeKind::Account, at);
                        switch
                            .call(place, pipe, &(metadata, account), |pipe, (metadata, account)| {
                                pipe.run_borrowed(metadata, account)
                            })
                            .await;
                    }
                }
            }
            Update::AccountDeletion(deletion) => {
                for (at, pipe) in self.account_deletion_pipes.iter_mut().enumerate() {
                    if accept(pipe.filters(), |f| f.filter_account_deletion(context, deletion)) {
                        let place = place(PipeKind::Deletion, at);
                        switch.call(place, pipe, deletion, |pipe, it| pipe.run(it.clone())).await;
                    }
                }
            }
            Update::BlockDetails(details) => {
                for (at, pipe) in self.block_details_pipes.iter_mut().enumerate() {
                    if accept(pipe.filters(), |f| f.filter_block_details(context, details)) {
                        let place = place(PipeKind::Block, at);
                        switch.call(place, pipe, details, |pipe, it| pipe.run(it.clone())).await;
                    }
                }
            }
        }
        for (at, pipe) in update_pipes.iter_mut().enumerate() {
            switch.call(place(PipeKind::Updates, at), pipe, update, |pipe, it| pipe.run(it)).await;
        }
        switch.finish()
    }

    async fn dispatch_transaction(
        &mut self,
        origin: &Arc<Origin>,
        shared: &SharedTransaction,
        plan: &Plan,
    ) -> Outcome {
        let metadata = shared.metadata();
        let admits = |wanted: &Interest| wanted.admits(shared);
        let Built { instructions: mut flat, malformed } = self.build_instructions(shared, plan);
        let is_wanted = !flat.is_empty() || plan.records.iter().chain(&plan.blocks).any(admits);
        if is_wanted && metadata.logs_are_truncated() {
            meters::TRUNCATED_LOGS.inc();
        }
        let needs_both = plan.transactions.iter().any(admits);
        let to_nest = if needs_both { flat.clone() } else { std::mem::take(&mut flat) };
        // By path, not height: the list has holes where instructions were not wanted.
        let tree = NestedInstructions::nest(to_nest, |outer, inner| {
            inner.absolute_path.starts_with(&outer.absolute_path)
        });

        let context = &FilterContext { datasource_id: &origin.source };
        let Additions { routes, store, record_pipes, update_pipes, .. } = &mut self.additions;
        let mut switch = Switch::new(routes, store);
        let place = |kind: PipeKind, at| Place { origin, pipe: kind.at(at), path: &[] };
        for Malformed { path, error } in malformed {
            switch.malformed(origin, &path, error).await;
        }

        let in_order: SmallVec<[_; 32]> = tree.depth_first().collect();
        for (at, pipe) in self.instruction_pipes.iter_mut().enumerate() {
            let wanted = &plan.instructions[at];
            if !admits(wanted) {
                continue;
            }
            for &nested in &in_order {
                if wanted.wants_program(&nested.instruction.program_id)
                    && accept(pipe.filters(), |f| f.filter_instruction(context, nested))
                    && pipe.takes(nested)
                {
                    let path = &nested.metadata.absolute_path;
                    let place = Place { path, ..place(PipeKind::Instruction, at) };
                    switch.call(place, pipe, nested, |pipe, it| pipe.run(it)).await;
                }
            }
        }
        let judge = |filter: &dyn Filter| filter.filter_transaction(context, metadata, &tree);
        for (at, pipe) in self.transaction_pipes.iter_mut().enumerate() {
            if admits(&plan.transactions[at]) && accept(pipe.filters(), judge) {
                let place = place(PipeKind::Transaction, at);
                switch
                    .call(place, pipe, &(metadata, &flat), |pipe, (metadata, flat)| {
                        pipe.run(Arc::clone(metadata), flat)
                    })
                    .await;
            }
        }
        for (at, pipe) in record_pipes.iter_mut().enumerate() {
            if admits(&plan.records[at]) && accept(pipe.filters(), judge) {
                let place = place(PipeKind::Records, at);
                switch.call(place, pipe, metadata, |pipe, it| pipe.run(it)).await;
            }
        }
        for (at, pipe) in update_pipes.iter_mut().enumerate() {
            if admits(&plan.updates[at]) {
                let place = place(PipeKind::Updates, at);
                switch.call(place, pipe, origin.update(), |pipe, it| pipe.run(it)).await;
            }
        }
        switch.finish()
    }

    /// Building an instruction copies it, so this builds no more than some pipe can be given.
    fn build_instructions(&self, shared: &SharedTransaction, plan: &Plan) -> Built {
        let admits = |wanted: &Interest| wanted.admits(shared);
        let mut record_pipes = self.additions.record_pipes.iter().zip(&plan.records);
        let a_filter_reads_them = record_pipes.any(|(pipe, wanted)| {
            admits(wanted) && pipe.filters().iter().any(|it| it.reads_instructions())
        });
        if a_filter_reads_them || plan.transactions.iter().any(admits) {
            return build_wanted(shared.metadata(), |_| true);
        }
        if !plan.instructions.iter().any(admits) {
            return Built::default();
        }
        build_wanted(shared.metadata(), |program| {
            plan.instructions.iter().any(|wanted| admits(wanted) && wanted.wants_program(program))
        })
    }
}

fn accept(filters: &[Box<dyn Filter>], judge: impl Fn(&dyn Filter) -> FilterResult) -> bool {
    filters.iter().all(|filter| judge(filter.as_ref()) == FilterResult::Accept)
}

/// Builds the instructions of wanted programs, each with its whole subtree, and no others.
fn build_wanted(
    metadata: &Arc<TransactionMetadata>,
    wants_program: impl Fn(&Pubkey) -> bool,
) -> Built {
    let calls = trace::calls(metadata);
    let mut built = Built::default();
    let mut wanted_root: Option<&trace::Call> = None;
    for (at, call) in calls.iter().enumerate() {
        if !wanted_root.is_some_and(|root| call.path.starts_with(&root.path)) {
            // An unknown program may be a wanted one, so it goes on to fail below.
            if !metadata.account_key(call.instruction.program_id_index).is_none_or(&wants_program) {
                continue;
            }
            wanted_root = Some(call);
            built.instructions.reserve(calls.len() - at);
        }
        match call.build(metadata) {
            Ok(instruction) => built.instructions.push(instruction),
            Err(error) => {
                let path = call.path.iter().map(|&position| position.try_into().unwrap_or(u8::MAX));
                built.malformed.push(Malformed { path: path.collect(), error });
            }
        }
    }
    built
}
