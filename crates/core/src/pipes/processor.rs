//! What a program does with decoded data.

use crate::error::CarbonResult;

/// Receives one pipe's data, one call at a time and in order.
pub trait Processor<T>
where
    T: Sync,
{
    /// Handles one value.
    ///
    /// # Errors
    ///
    /// An error goes to the [error switch](crate::failure). With none, it is logged and counted,
    /// and the other pipes and instructions still run; in a pipeline with a store it halts the run,
    /// so that no block is stored in part.
    fn process(&mut self, data: &T) -> impl Future<Output = CarbonResult<()>> + Send;

    /// Finishes the work that `process` buffered or handed to tasks.
    ///
    /// Awaited before each commit and when the run ends.
    ///
    /// # Errors
    ///
    /// An error fails the run, and nothing more is committed.
    fn flush(&mut self) -> impl Future<Output = CarbonResult<()>> + Send {
        async { Ok(()) }
    }

    /// Forgets what it keeps in memory of the blocks above `last_kept_slot`, which lost a fork. The
    /// store has already undone them.
    ///
    /// # Errors
    ///
    /// An error fails the run.
    fn rollback(&mut self, _last_kept_slot: u64) -> impl Future<Output = CarbonResult<()>> + Send {
        async { Ok(()) }
    }
}
