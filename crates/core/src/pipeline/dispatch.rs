//! Running one update through every pipe that wants it.

use std::{
    fmt::{self, Display},
    sync::Arc,
};

use solana_pubkey::Pubkey;

use super::{Pipeline, meters, plan::Plan};
use crate::{
    account::AccountMetadata,
    datasource::{AccountUpdate, DatasourceId, TransactionUpdate, Update},
    error::{CarbonResult, Error},
    filter::{Filter, FilterContext, FilterResult},
    instruction::{InstructionsWithMetadata, NestedInstructions},
    interest::Interest,
    trace::{self, Call},
    transaction::{SharedTransaction, TransactionMetadata},
};

/// Every error of one update, each with the place that it came from.
#[derive(Default)]
pub(super) struct Failures(Vec<String>);

impl Failures {
    fn add(&mut self, place: impl Display, error: &Error) {
        self.0.push(format!("{place}: {}", error.cause_text()));
    }
}

impl Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("; "))
    }
}

impl Pipeline {
    /// One pipe's error does not keep the update from the others.
    pub(super) async fn dispatch(
        &mut self,
        update: Update,
        datasource_id: &DatasourceId,
        plan: &Plan,
    ) -> Result<(), Failures> {
        let context = &FilterContext { datasource_id };
        let mut failures = Failures::default();
        match update {
            Update::Transaction(update) => {
                self.dispatch_transaction(*update, context, plan, &mut failures).await;
            }
            Update::Account(AccountUpdate { pubkey, account, slot, transaction_signature }) => {
                let metadata = AccountMetadata { slot, pubkey, transaction_signature };
                for (pipe, wanted) in self.account_pipes.iter_mut().zip(&plan.accounts) {
                    if wanted.wants_slot(slot)
                        && wanted.wants_owner(&account.owner)
                        && accept(pipe.filters(), |f| {
                            f.filter_account(context, &metadata, &account)
                        })
                        && let Err(error) = pipe.run_borrowed(&metadata, &account).await
                    {
                        failures.add(format_args!("account {pubkey}"), &error);
                    }
                }
            }
            Update::AccountDeletion(deletion) => {
                for pipe in &mut self.account_deletion_pipes {
                    if accept(pipe.filters(), |f| f.filter_account_deletion(context, &deletion))
                        && let Err(error) = pipe.run(deletion.clone()).await
                    {
                        failures.add(format_args!("deletion of {}", deletion.pubkey), &error);
                    }
                }
            }
            Update::BlockDetails(details) => {
                for pipe in &mut self.block_details_pipes {
                    if accept(pipe.filters(), |f| f.filter_block_details(context, &details))
                        && let Err(error) = pipe.run(details.clone()).await
                    {
                        failures.add("block details", &error);
                    }
                }
            }
        }
        if failures.0.is_empty() { Ok(()) } else { Err(failures) }
    }

    async fn dispatch_transaction(
        &mut self,
        update: TransactionUpdate,
        context: &FilterContext<'_>,
        plan: &Plan,
        failures: &mut Failures,
    ) {
        let signature = update.signature;
        let shared = match SharedTransaction::try_from(update) {
            Ok(shared) => shared,
            Err(error) => return failures.add(format_args!("transaction {signature}"), &error),
        };
        let metadata = shared.metadata();
        let admits = |wanted: &Interest| {
            wanted.wants_slot(metadata.slot)
                && (wanted.wants_failed() || metadata.meta.status.is_ok())
                && (wanted.wants_votes() || !shared.is_vote())
        };

        let for_transaction_pipes = plan.transactions.iter().any(admits);
        let mut record_pipes = self.additions.record_pipes.iter().zip(&plan.records);
        let whole_tree = for_transaction_pipes
            || record_pipes.any(|(pipe, wanted)| admits(wanted) && !pipe.filters().is_empty());
        let wants_program = |program: &Pubkey| {
            whole_tree || plan.instructions.iter().any(|i| admits(i) && i.wants_program(program))
        };
        let mut flat = Vec::new();
        if whole_tree || plan.instructions.iter().any(admits) {
            flat = build_wanted(metadata, wants_program, failures);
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

        let in_order: Vec<_> = tree.depth_first().collect();
        for (pipe, wanted) in self.instruction_pipes.iter_mut().zip(&plan.instructions) {
            for &nested in if admits(wanted) { in_order.as_slice() } else { &[] } {
                if wanted.wants_program(&nested.instruction.program_id)
                    && accept(pipe.filters(), |f| f.filter_instruction(context, nested))
                    && let Err(error) = pipe.run(nested).await
                {
                    let path = &nested.metadata.absolute_path;
                    failures.add(format_args!("instruction {path:?} of {signature}"), &error);
                }
            }
        }
        let judge = |filter: &dyn Filter| filter.filter_transaction(context, metadata, &tree);
        for (pipe, wanted) in self.transaction_pipes.iter_mut().zip(&plan.transactions) {
            if admits(wanted)
                && accept(pipe.filters(), judge)
                && let Err(error) = pipe.run(Arc::clone(metadata), &flat).await
            {
                failures.add(format_args!("transaction {signature}"), &error);
            }
        }
        for (pipe, wanted) in self.additions.record_pipes.iter_mut().zip(&plan.records) {
            if admits(wanted)
                && accept(pipe.filters(), judge)
                && let Err(error) = pipe.run(metadata).await
            {
                failures.add(format_args!("transaction {signature}"), &error);
            }
        }
    }

    pub(super) async fn flush_pipes(&mut self) -> CarbonResult<()> {
        let flushes: Vec<_> = (self.account_pipes.iter_mut().map(|pipe| pipe.flush()))
            .chain(self.account_deletion_pipes.iter_mut().map(|pipe| pipe.flush()))
            .chain(self.block_details_pipes.iter_mut().map(|pipe| pipe.flush()))
            .chain(self.instruction_pipes.iter_mut().map(|pipe| pipe.flush()))
            .chain(self.transaction_pipes.iter_mut().map(|pipe| pipe.flush()))
            .chain(self.additions.record_pipes.iter_mut().map(|pipe| pipe.flush()))
            .collect();
        let mut outcome = Ok(());
        for flush in flushes {
            outcome = outcome.and(flush.await);
        }
        outcome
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
    failures: &mut Failures,
) -> InstructionsWithMetadata {
    let mut built = Vec::new();
    let mut wanted_root: Option<&Call> = None;
    for call in &trace::calls(metadata) {
        if !wanted_root.is_some_and(|root| call.path.starts_with(&root.path)) {
            // An unknown program may be a wanted one, so it goes on to fail below.
            if !metadata.account_key(call.instruction.program_id_index).is_none_or(&wants_program) {
                continue;
            }
            wanted_root = Some(call);
        }
        match call.build(metadata) {
            Ok(instruction) => built.push(instruction),
            Err(error) => {
                let (path, signature) = (&*call.path, metadata.signature);
                failures.add(format_args!("instruction {path:?} of {signature}"), &error);
            }
        }
    }
    built
}
