//! What is asked of every pipe, whatever its kind: to flush, and to hear of a fork.

use futures::future::BoxFuture;

use super::{
    Pipeline,
    switch::{AnyProcessor, READER},
};
use crate::{
    account::AccountPipes,
    account_deletion::AccountDeletionPipes,
    block_details::BlockDetailsPipes,
    call::{PipeKind, PipeName},
    error::CarbonResult,
    filter::Filter,
    instruction::InstructionPipes,
    record::RecordPipes,
    transaction::TransactionPipes,
};

/// Carbon's API gives each kind of pipe a trait of its own. This is what they have in common.
trait Hooks: Send {
    fn own_filters(&self) -> &[Box<dyn Filter>];
    fn on_flush(&mut self) -> BoxFuture<'_, CarbonResult<()>>;
    fn on_fork(&mut self, last_kept_slot: u64) -> BoxFuture<'_, CarbonResult<()>>;
}

macro_rules! hooks_of {
    ($($pipe:ty),*) => {$(
        impl Hooks for Box<$pipe> {
            fn own_filters(&self) -> &[Box<dyn Filter>] {
                self.filters()
            }

            fn on_flush(&mut self) -> BoxFuture<'_, CarbonResult<()>> {
                self.flush()
            }

            fn on_fork(&mut self, last_kept_slot: u64) -> BoxFuture<'_, CarbonResult<()>> {
                self.rollback(last_kept_slot)
            }
        }
    )*};
}

hooks_of!(
    dyn AccountPipes,
    dyn AccountDeletionPipes,
    dyn BlockDetailsPipes,
    dyn for<'a> InstructionPipes<'a>,
    dyn for<'a> TransactionPipes<'a>,
    dyn RecordPipes
);

impl<T> Hooks for Box<dyn AnyProcessor<T>> {
    fn own_filters(&self) -> &[Box<dyn Filter>] {
        &[]
    }

    fn on_flush(&mut self) -> BoxFuture<'_, CarbonResult<()>> {
        self.finish()
    }

    fn on_fork(&mut self, last_kept_slot: u64) -> BoxFuture<'_, CarbonResult<()>> {
        self.undo(last_kept_slot)
    }
}

/// A pipe, or a route for failures, which has no name.
struct Member<'a> {
    name: Option<PipeName>,
    hooks: &'a mut dyn Hooks,
}

impl Pipeline {
    pub(super) fn pipe_names(&mut self) -> Vec<PipeName> {
        self.members().into_iter().filter_map(|member| member.name).chain([READER]).collect()
    }

    /// One pipe's error does not keep the others from flushing.
    pub(super) async fn flush_pipes(&mut self) -> CarbonResult<()> {
        let mut outcome = Ok(());
        for member in self.members() {
            outcome = outcome.and(member.hooks.on_flush().await);
        }
        outcome
    }

    pub(super) async fn roll_back_pipes(&mut self, last_kept_slot: u64) -> CarbonResult<()> {
        for member in self.members() {
            member.hooks.on_fork(last_kept_slot).await?;
        }
        Ok(())
    }

    pub(super) fn roll_back_filters(&mut self, last_kept_slot: u64) {
        for member in self.members() {
            member.hooks.own_filters().iter().for_each(|filter| filter.rollback(last_kept_slot));
        }
    }

    fn members(&mut self) -> Vec<Member<'_>> {
        fn named(kind: PipeKind, pipes: &mut [impl Hooks]) -> impl Iterator<Item = Member<'_>> {
            let numbered = pipes.iter_mut().enumerate();
            numbered.map(move |(position, hooks)| Member { name: Some(kind.at(position)), hooks })
        }
        let routes = self.additions.routes.iter_mut();
        named(PipeKind::Account, &mut self.account_pipes)
            .chain(named(PipeKind::Deletion, &mut self.account_deletion_pipes))
            .chain(named(PipeKind::Block, &mut self.block_details_pipes))
            .chain(named(PipeKind::Instruction, &mut self.instruction_pipes))
            .chain(named(PipeKind::Transaction, &mut self.transaction_pipes))
            .chain(named(PipeKind::Records, &mut self.additions.record_pipes))
            .chain(named(PipeKind::Updates, &mut self.additions.update_pipes))
            .chain(routes.map(|route| Member { name: None, hooks: &mut route.processor }))
            .collect()
    }
}
