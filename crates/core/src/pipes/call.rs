//! The call of a pipe that is running now, for stores and decoders that need to know.

use std::{
    fmt,
    panic::AssertUnwindSafe,
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use futures::FutureExt;
use smallvec::SmallVec;
use solana_pubkey::Pubkey;
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    datasource::{DatasourceId, Update},
    error::{CarbonResult, Error},
    failure::Failure,
    monitor::PipelineMonitor,
    transaction::SharedTransaction,
};

tokio::task_local! {
    static CURRENT: Call;
    /// The pipeline whose whole block is being read, outside any call.
    pub(crate) static READING_FOR: Arc<PipelineMonitor>;
}

/// Tells one call of a processor from every other of its run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CallId(u64);

impl CallId {
    /// The call that this code runs in. A store notes it beside each row that is staged.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(|call| call.id).ok()
    }
}

/// Counts something of `program` that the running pipe's decoder could not read. An instruction
/// decoder must have declared an interest for this to count.
pub fn count_undecoded(program: &Pubkey, reason: &'static str) {
    let in_a_call = |call: &Call| call.origin.run.monitor.undecoded(call.pipe, program, reason);
    let in_a_block = |monitor: &Arc<PipelineMonitor>| {
        monitor.undecoded(PipeKind::Records.at(0), program, reason)
    };
    // Outside a pipeline there is nothing to count it under.
    let _ = CURRENT.try_with(in_a_call).or_else(|_| READING_FOR.try_with(in_a_block));
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PipeKind {
    Account,
    Block,
    Deletion,
    Instruction,
    /// Stands for the pipe when a transaction cannot be read at all.
    Reader,
    Records,
    Transaction,
    Updates,
}

/// A pipe, as logs and metrics name it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PipeName {
    kind: PipeKind,
    /// Among the pipes of that kind.
    position: usize,
}

impl PipeKind {
    pub(crate) const fn at(self, position: usize) -> PipeName {
        PipeName { kind: self, position }
    }
}

impl fmt::Display for PipeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", format!("{:?}", self.kind).to_lowercase(), self.position)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub(crate) id: CallId,
    pub(crate) origin: Arc<Origin>,
    pub(crate) pipe: PipeName,
    /// Of the instruction, if the call is for one.
    pub(crate) path: SmallVec<[u8; 16]>,
}

/// What the calls of one run share.
#[derive(Debug)]
pub(crate) struct RunScope {
    pub(crate) monitor: Arc<PipelineMonitor>,
    /// The work that calls left running. It ends when `ended` is cancelled.
    pub(crate) jobs: TaskTracker,
    pub(crate) ended: CancellationToken,
    /// Emptied between blocks, so it holds no more than a block's jobs and those before it.
    late_failures: Mutex<Vec<Failure>>,
    pub(crate) job_failed: Notify,
    calls: AtomicU64,
}

/// The update that some calls are made for.
#[derive(Debug)]
pub(crate) struct Origin {
    pub(crate) run: Arc<RunScope>,
    pub(crate) source: DatasourceId,
    pub(crate) subject: Subject,
    /// The links that have had it as a failure, which it can be more than once.
    pub(crate) fed_to: Mutex<Vec<usize>>,
}

#[derive(Debug)]
pub(crate) enum Subject {
    /// With the whole update, if anyone has needed it.
    Transaction(SharedTransaction, OnceLock<Update>),
    Other(Update),
}

/// How a call went wrong.
#[derive(Debug)]
pub(crate) enum Fault {
    Error(Error),
    Panic(Box<dyn std::any::Any + Send>),
}

impl Call {
    pub(crate) fn new(origin: &Arc<Origin>, pipe: PipeName, path: &[u8]) -> Self {
        let id = CallId(origin.run.calls.fetch_add(1, Relaxed));
        Self { id, origin: Arc::clone(origin), pipe, path: SmallVec::from_slice(path) }
    }

    /// Another call for the same update and pipe as the running one.
    pub(crate) fn sibling() -> Option<Self> {
        CURRENT.try_with(|call| Self::new(&call.origin, call.pipe, &call.path)).ok()
    }

    /// Runs `work` as this call.
    pub(crate) async fn make(
        self,
        work: impl Future<Output = CarbonResult<()>>,
    ) -> Result<(), (Self, Fault)> {
        let mut scope = std::pin::pin!(CURRENT.scope(self, AssertUnwindSafe(work).catch_unwind()));
        let fault = match scope.as_mut().await {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => Fault::Error(error),
            Err(panic) => Fault::Panic(panic),
        };
        Err((scope.take_value().expect("nothing else takes it"), fault))
    }
}

impl Origin {
    pub(crate) fn update(&self) -> &Update {
        match &self.subject {
            Subject::Transaction(shared, whole) => {
                whole.get_or_init(|| Update::Transaction(shared.clone().into_update().into()))
            }
            Subject::Other(update) => update,
        }
    }
}

impl From<Update> for Subject {
    fn from(update: Update) -> Self {
        match update {
            Update::Transaction(update) => match SharedTransaction::share(update) {
                Ok(shared) => Self::Transaction(shared, OnceLock::new()),
                Err(update) => Self::Other(Update::Transaction(update)),
            },
            other => Self::Other(other),
        }
    }
}

impl RunScope {
    pub(crate) fn new(monitor: Arc<PipelineMonitor>) -> Self {
        let jobs = TaskTracker::new();
        // A closed tracker still takes tasks, and can be waited for at any time.
        jobs.close();
        Self {
            monitor,
            jobs,
            ended: CancellationToken::new(),
            late_failures: Mutex::default(),
            job_failed: Notify::new(),
            calls: AtomicU64::new(0),
        }
    }

    pub(crate) fn report_late(&self, failure: Failure) {
        self.late_failures.lock().unwrap_or_else(PoisonError::into_inner).push(failure);
        self.job_failed.notify_one();
    }

    pub(crate) fn take_late(&self) -> Vec<Failure> {
        std::mem::take(&mut self.late_failures.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
