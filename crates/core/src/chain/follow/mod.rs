//! History and a live stream, as one source of blocks.

mod choice;
mod open;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use tokio::{
    sync::mpsc::Sender,
    time::{Instant, sleep, sleep_until},
};

pub use self::open::OpenSource;
use self::{
    choice::{Action, Choice, Event, History},
    open::next_of,
};
use crate::{
    block::{Block, BlockRequest, BlockSource, Chain},
    error::{CarbonResult, Error},
    interest::Interest,
    monitor::SourceMonitor,
};

/// How often history is asked whether the live source lags.
const PROBE_EVERY: Duration = Duration::from_secs(10);
/// How long a live source that has given up is left alone.
const REOPEN_LIVE_AFTER: Duration = Duration::from_secs(60);
const MAX_PATIENCE: Duration = Duration::from_secs(60);

/// Backfills from history, hands over to the live source, and goes back to history whenever that
/// leaves a gap, falls silent, lags or gives a block with parts missing. It fails if either does.
///
/// Both must give linked blocks at the same commitment. History sets the start, and has no end.
#[derive(Clone)]
pub struct Follow {
    history: Arc<dyn BlockSource>,
    live: Arc<dyn BlockSource>,
    patience: Duration,
    after_history: Option<Arc<dyn Fn() + Send + Sync>>,
    on_missed_writes: Option<Arc<dyn Fn(u64) + Send + Sync>>,
    on_history_closed: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl Follow {
    /// Joins the two.
    pub fn new(history: impl BlockSource + 'static, live: impl BlockSource + 'static) -> Self {
        Self {
            history: Arc::new(history),
            live: Arc::new(live),
            patience: Duration::from_secs(3),
            after_history: None,
            on_missed_writes: None,
            on_history_closed: None,
        }
    }

    /// Calls `hook` at each handover, and at each block from history after the first handover.
    ///
    /// It is never called if the live source never delivers. To keep accounts fresh, use
    /// [`on_missed_writes`](Self::on_missed_writes).
    #[must_use]
    pub fn after_history(self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self { after_history: Some(Arc::new(hook)), ..self }
    }

    /// Calls `hook` with a slot up to which account writes have been missed: that of each block from
    /// history, which holds none, and the slot before a first block that came live.
    #[must_use]
    pub fn on_missed_writes(self, hook: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { on_missed_writes: Some(Arc::new(hook)), ..self }
    }

    /// Calls `hook` whenever the live source becomes the only one that is read. Until then the two
    /// race, so history may still give a block after the first live one.
    #[must_use]
    pub fn on_history_closed(self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self { on_history_closed: Some(Arc::new(hook)), ..self }
    }

    /// Turns to history after this long with no live block; 3 s by default.
    #[must_use]
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience: patience.min(MAX_PATIENCE), ..self }
    }
}

#[async_trait]
impl BlockSource for Follow {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let mut choice = Choice::new(request.from_slot.or(self.history.chain().first_slot()));
        let mut sources = Sources::new(self, request.interest);
        let mut hooks = Hooks { follow: self, previous: None, has_been_live: false };
        loop {
            sources.read_history_as(choice.history());
            let (side, block) = match sources.next().await? {
                Arrival::Block(side, block) => (side, block),
                Arrival::Event(event) => {
                    choice.step(event);
                    continue;
                }
                Arrival::HistoryEnded => return Ok(()),
            };
            match choice.step(side.event_of(&block)) {
                Action::Skip => {}
                Action::Hold => sources.hold(block),
                Action::Send => {
                    hooks.before_sending(side, &block);
                    sender.send(block).await.map_err(Error::receiver_closed)?;
                }
            }
        }
    }

    fn chain(&self) -> Chain {
        self.history.chain()
    }

    fn defaults(&self) -> Interest {
        self.history.defaults()
    }
}

crate::datasource_of_blocks!(Follow, Transaction, BlockDetails, AccountUpdate, AccountDeletion);

#[derive(Clone, Copy, PartialEq)]
enum Side {
    History,
    Live,
}

impl Side {
    fn event_of(self, block: &Block) -> Event {
        let slot = block.slot();
        match self {
            Self::History => Event::HistoryBlock { slot },
            Self::Live if block.incomplete_transactions() > 0 => Event::LiveFellShort,
            Self::Live => {
                Event::LiveBlock { slot, parent_slot: block.lineage().map(|it| it.parent.slot) }
            }
        }
    }
}

enum Arrival {
    Block(Side, Block),
    Event(Event),
    HistoryEnded,
}

/// The two sources and the timers of one stream.
struct Sources<'a> {
    follow: &'a Follow,
    interest: Interest,
    history: Option<OpenSource<'a>>,
    history_is_read_as: History,
    live: Option<OpenSource<'a>>,
    /// A live block that waits for history. The live source is not read meanwhile.
    held: Option<Block>,
    /// Whether history has given a block since the held one was last offered.
    history_has_moved: bool,
    next_probe: Instant,
    reopen_live_at: Instant,
}

impl<'a> Sources<'a> {
    fn new(follow: &'a Follow, interest: Interest) -> Self {
        Self {
            follow,
            interest,
            history: None,
            history_is_read_as: History::Closed,
            live: None,
            held: None,
            history_has_moved: false,
            next_probe: Instant::now(),
            reopen_live_at: Instant::now(),
        }
    }

    fn read_history_as(&mut self, wanted: History) {
        let before = std::mem::replace(&mut self.history_is_read_as, wanted);
        if before == wanted {
            return;
        }
        let from_slot = match wanted {
            History::Read { from_slot } => from_slot,
            History::Probe { from_slot } => Some(from_slot),
            History::Closed => {
                self.history = None;
                self.next_probe = Instant::now() + PROBE_EVERY;
                if let Some(hook) = &self.follow.on_history_closed {
                    hook();
                }
                return;
            }
        };
        let request = BlockRequest { from_slot, ..BlockRequest::new(self.interest.clone()) };
        self.history = Some(OpenSource::new(&*self.follow.history, request));
    }

    fn hold(&mut self, block: Block) {
        self.held = Some(block);
        self.history_has_moved = false;
    }

    async fn next(&mut self) -> CarbonResult<Arrival> {
        if let Some(block) = self.held.take_if(|_| self.history_has_moved) {
            return Ok(Arrival::Block(Side::Live, block));
        }
        if self.live.is_none() && self.reopen_live_at <= Instant::now() {
            let request =
                BlockRequest { has_fallback: true, ..BlockRequest::new(self.interest.clone()) };
            self.live = Some(OpenSource::new(&*self.follow.live, request));
        }
        let is_racing = matches!(self.history_is_read_as, History::Read { .. });
        let may_probe = self.history_is_read_as == History::Closed;
        Ok(tokio::select! {
            biased;
            () = sleep_until(self.next_probe), if may_probe => Arrival::Event(Event::ProbeIsDue),
            block = next_of(self.live.as_mut()), if self.held.is_none() => match block? {
                Some(block) => Arrival::Block(Side::Live, block),
                None => {
                    self.live = None;
                    self.reopen_live_at = Instant::now() + REOPEN_LIVE_AFTER;
                    Arrival::Event(Event::LiveFellShort)
                }
            },
            block = next_of(self.history.as_mut()) => match block? {
                Some(block) => {
                    self.history_has_moved = true;
                    Arrival::Block(Side::History, block)
                }
                None if is_racing => Arrival::HistoryEnded,
                None => Arrival::Event(Event::LiveFellShort),
            },
            () = sleep(self.follow.patience), if !is_racing => Arrival::Event(Event::LiveFellShort),
        })
    }
}

/// Tells the log, the metrics and the user's hooks where blocks come from.
struct Hooks<'a> {
    follow: &'a Follow,
    previous: Option<Side>,
    has_been_live: bool,
}

impl Hooks<'_> {
    fn before_sending(&mut self, side: Side, block: &Block) {
        let previous = self.previous.replace(side);
        if (previous, side) == (Some(Side::Live), Side::History) {
            log::info!("reading history from slot {}, which has not come live", block.slot());
            SourceMonitor::current().repaired_gap();
        }
        let follows_history = match side {
            Side::Live => previous != Some(Side::Live),
            Side::History => self.has_been_live,
        };
        self.has_been_live |= side == Side::Live;
        if let Some(hook) = self.follow.after_history.as_ref().filter(|_| follows_history) {
            hook();
        }
        let missed_up_to = match (side, previous) {
            (Side::History, _) => Some(block.slot()),
            (Side::Live, None) => block.lineage().map(|it| it.parent.slot),
            (Side::Live, Some(_)) => None,
        };
        if let (Some(hook), Some(slot)) = (&self.follow.on_missed_writes, missed_up_to) {
            hook(slot);
        }
    }
}
