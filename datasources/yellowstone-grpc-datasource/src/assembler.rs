//! Gathering a stream's messages into whole slots. It does no I/O.
//!
//! A block's *header* does not end its slot: a validator sends headers and transactions from
//! different threads, and some servers keep that order. A *seal* is a `blocks` message with no
//! contents, which a server sends once it has counted all of the slot's transactions. Not every
//! server offers seals, and a few send them without counting. So a slot is whole when it has its
//! header and any seal, and the stream has moved on.

use std::collections::{BTreeMap, HashMap, HashSet};

use carbon_core::datasource::TransactionUpdate;
use solana_signature::Signature;
use yellowstone_grpc_proto::geyser::{
    SubscribeUpdateAccountInfo as Write, SubscribeUpdateBlockMeta as Header,
};

use crate::session::Start;

/// Boxed, as an update holds it.
type Transaction = Box<TransactionUpdate>;

/// A server sends one slot at a time, so more than a few means that it sends no headers.
const MAX_OPEN_SLOTS: usize = 64;
/// How many finished slots are remembered, to tell a late message from a repeat.
const REMEMBERED_SLOTS: usize = 64;

#[derive(Default)]
pub(crate) struct Assembler {
    open: BTreeMap<u64, OpenSlot>,
    finished: BTreeMap<u64, Finished>,
    /// Writes that came after their slot was sent. They go with the next.
    late_writes: Vec<SlotWrite>,
    connection: Connection,
}

/// What is known of the current connection.
#[derive(Default)]
struct Connection {
    /// How it started, until its first slot is finished.
    start: Option<Start>,
    /// Of a transaction, a header or a seal. Account writes run ahead of those.
    newest_slot: u64,
    newest_seal: Option<u64>,
}

#[derive(Default)]
struct OpenSlot {
    header: Option<Header>,
    /// The server's finalized slot when the header came.
    finalized_slot: u64,
    is_sealed: bool,
    /// In order of arrival.
    transactions: Vec<Transaction>,
    signatures: HashSet<Signature>,
    /// The last write of each account.
    writes: BTreeMap<Vec<u8>, Write>,
}

enum Finished {
    Sent {
        signatures: HashSet<Signature>,
        write_versions: HashMap<Vec<u8>, u64>,
    },
    /// It may have been partial. Its child shows the gap, and a replay may bring it again.
    LeftOut,
}

/// All that the filters select of one block.
pub(crate) struct WholeSlot {
    pub(crate) header: Header,
    /// The server's finalized slot when the header came.
    pub(crate) finalized_slot: u64,
    pub(crate) transactions: Vec<Transaction>,
    pub(crate) writes: Vec<SlotWrite>,
}

pub(crate) struct SlotWrite {
    pub(crate) slot: u64,
    pub(crate) write: Write,
}

/// A transaction that is new to a slot which has been sent.
pub(crate) struct TooLate;

impl Assembler {
    pub(crate) fn connected(&mut self, start: Start) {
        self.open.clear();
        self.finished.retain(|_, finished| match finished {
            Finished::Sent { write_versions, .. } => {
                // Versions differ from node to node.
                write_versions.values_mut().for_each(|version| *version = u64::MAX);
                true
            }
            Finished::LeftOut => false,
        });
        self.connection = Connection { start: Some(start), ..Connection::default() };
    }

    pub(crate) fn transaction(&mut self, transaction: Transaction) -> Result<(), TooLate> {
        let slot = transaction.slot;
        self.note_slot(slot);
        if let Some(Finished::Sent { signatures, .. }) = self.finished.get(&slot)
            && !signatures.contains(&transaction.signature)
        {
            return Err(TooLate);
        }
        if let Some(open) = self.open_slot(slot)
            && open.signatures.insert(transaction.signature)
        {
            open.transactions.push(transaction);
        }
        Ok(())
    }

    pub(crate) fn write(&mut self, slot: u64, write: Write) {
        if let Some(Finished::Sent { write_versions, .. }) = self.finished.get_mut(&slot) {
            if write_versions.get(&write.pubkey).is_none_or(|&sent| sent < write.write_version) {
                write_versions.insert(write.pubkey.clone(), write.write_version);
                self.late_writes.push(SlotWrite { slot, write });
            }
        } else if let Some(open) = self.open_slot(slot)
            && open
                .writes
                .get(&write.pubkey)
                .is_none_or(|it| it.write_version <= write.write_version)
        {
            open.writes.insert(write.pubkey.clone(), write);
        }
    }

    pub(crate) fn header(&mut self, header: Header, finalized_slot: u64) {
        self.note_slot(header.slot);
        match self.open_slot(header.slot) {
            Some(open) => {
                open.header = Some(header);
                open.finalized_slot = finalized_slot;
            }
            // A repeat shows that the connection began before the slots that are new.
            None => self.connection.start = None,
        }
    }

    pub(crate) fn seal(&mut self, slot: u64) {
        self.note_slot(slot);
        self.connection.newest_seal = self.connection.newest_seal.max(Some(slot));
        if let Some(open) = self.open_slot(slot) {
            open.is_sealed = true;
        }
    }

    /// Whether a pause in the stream would make a slot whole.
    pub(crate) fn awaits_a_pause(&self) -> bool {
        self.oldest_with_header().is_some_and(|(_, open)| open.is_sealed)
    }

    /// The stream has paused, which after a seal is as good as moving on.
    pub(crate) fn paused(&mut self) {
        if let Some(sealed) = self.connection.newest_seal {
            self.note_slot(sealed.saturating_add(1));
        }
    }

    /// Whether slots pile up and none is ever whole.
    pub(crate) fn is_stuck(&self) -> bool {
        self.open.len() > MAX_OPEN_SLOTS
    }

    /// The oldest slot, if it is whole.
    pub(crate) fn take_whole(&mut self) -> Option<WholeSlot> {
        loop {
            let (slot, open) = self.oldest_with_header()?;
            let Connection { newest_slot, newest_seal, .. } = self.connection;
            let lacks_its_seal = newest_seal.is_some() && !open.is_sealed;
            let awaits_its_seal = lacks_its_seal && newest_seal < Some(slot);
            if newest_slot <= slot || awaits_its_seal {
                return None;
            }
            let open = self.open.remove(&slot)?;
            self.open.retain(|&other, _| other > slot);
            let may_have_joined_in_it =
                self.connection.start.take().is_some_and(|it| !it.covers(slot));
            if lacks_its_seal || may_have_joined_in_it {
                self.finish(slot, Finished::LeftOut);
                continue;
            }
            return self.send(slot, open);
        }
    }

    fn send(&mut self, slot: u64, open: OpenSlot) -> Option<WholeSlot> {
        let versions = open.writes.iter().map(|(key, write)| (key.clone(), write.write_version));
        let sent =
            Finished::Sent { signatures: open.signatures, write_versions: versions.collect() };
        self.finish(slot, sent);
        let mut writes = std::mem::take(&mut self.late_writes);
        writes.extend(open.writes.into_values().map(|write| SlotWrite { slot, write }));
        let OpenSlot { header, finalized_slot, transactions, .. } = open;
        Some(WholeSlot { header: header?, finalized_slot, transactions, writes })
    }

    fn finish(&mut self, slot: u64, finished: Finished) {
        self.finished.insert(slot, finished);
        if self.finished.len() > REMEMBERED_SLOTS {
            self.finished.pop_first();
        }
    }

    fn note_slot(&mut self, slot: u64) {
        self.connection.newest_slot = self.connection.newest_slot.max(slot);
    }

    /// `None` if it is finished, or older than all that are remembered.
    fn open_slot(&mut self, slot: u64) -> Option<&mut OpenSlot> {
        let is_forgotten = self.finished.len() == REMEMBERED_SLOTS
            && self.finished.first_key_value().is_some_and(|(&oldest, _)| slot < oldest);
        let is_open = !is_forgotten && !self.finished.contains_key(&slot);
        is_open.then(|| self.open.entry(slot).or_default())
    }

    fn oldest_with_header(&self) -> Option<(u64, &OpenSlot)> {
        self.open.iter().find(|(_, open)| open.header.is_some()).map(|(&slot, open)| (slot, open))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn transaction(slot: u64, digit: u8) -> Transaction {
        Box::new(TransactionUpdate {
            signature: [digit; 64].into(),
            transaction: Default::default(),
            meta: Default::default(),
            is_vote: false,
            slot,
            index: None,
            block_time: None,
            block_hash: None,
        })
    }

    /// Each word is a letter, a slot, and for some a digit after a dot: `t5.1` is transaction 1 of
    /// slot 5, `w5.2` a write of version 2, `h5` a header, `s5` a seal, and `p0` a pause. `r5`
    /// connects with a replay while the server's tip is 5, and `c0` connects at the tip.
    ///
    /// Each slot that is sent reads `5:12w2`, for its transactions and the versions of its writes.
    #[track_caller]
    fn check(messages: &str, expected: &str) {
        let mut assembler = Assembler::default();
        let mut sent = Vec::new();
        for word in messages.split(' ') {
            let (kind, place) = word.split_at(1);
            let (slot, digit) = place.split_once('.').unwrap_or((place, "0"));
            let slot = slot.parse().unwrap();
            let digit: u8 = digit.parse().unwrap();
            match kind {
                "t" => {
                    let taken = assembler.transaction(transaction(slot, digit));
                    sent.extend(taken.err().map(|_| "late".into()));
                }
                "w" => assembler
                    .write(slot, Write { write_version: digit.into(), ..Default::default() }),
                "h" => assembler.header(Header { slot, ..Default::default() }, 0),
                "s" => assembler.seal(slot),
                "p" => assembler.paused(),
                "r" => assembler.connected(Start::Replay { whole_up_to: slot }),
                _ => assembler.connected(Start::Tip),
            }
            while let Some(whole) = assembler.take_whole() {
                let transactions =
                    whole.transactions.iter().map(|it| it.signature.as_array()[0].to_string());
                let writes = whole.writes.iter().map(|it| format!("w{}", it.write.write_version));
                sent.push(format!(
                    "{}:{}",
                    whole.header.slot,
                    String::from_iter(transactions.chain(writes))
                ));
            }
        }
        assert_eq!(sent.join(" "), expected);
    }

    #[test]
    fn a_header_that_comes_early_does_not_end_its_slot() {
        check("t5.1 h5 t5.2 p0 w6.1", "");
        check("t5.1 h5 t5.2 t6.1", "5:12");
        check("t5.1 s5 h5 t5.2 p0", "5:12");
    }

    #[test]
    fn with_seals_transactions_may_trail_by_several_slots() {
        check("h4 s4 h5 h6 h7 t5.1 s5 t6.1 s6 p0", "4: 5:1 6:1");
    }

    #[test]
    fn a_slot_that_the_server_could_not_seal_is_left_out() {
        check("h4 s4 t5.1 h5 h6 s6 p0", "4: 6:");
    }

    #[test]
    fn a_transaction_for_a_slot_that_was_sent_is_an_error_unless_it_is_a_repeat() {
        check("t5.1 h5 h6 t5.1 h5", "5:1");
        check("t5.1 h5 h6 t5.2", "5:1 late");
    }

    #[test]
    fn a_first_slot_is_kept_only_if_it_must_have_come_by_replay() {
        check("c0 t5.2 h5 t6.1 h6 t5.3 h5 h7", "6:1");
        check("r4 t5.2 h5 t6.1 h6 h7", "6:1");
        check("r5 t5.1 h5 h6", "5:1");
        check("h4 h5 r4 h4 t5.1 h5 h6", "4: 5:1");
        check("h4 h5 r4 t5.2 h5 h6 r6 t5.1 t5.2 h5 h6", "4: 5:12");
    }

    #[test]
    fn the_last_write_wins_in_any_order_and_even_after_its_slot() {
        check("w5.2 w5.1 h5 h6", "5:w2");
        check("w5.1 w5.2 h5 h6", "5:w2");
        check("w5.2 h5 h6 w5.1 w5.3 h7", "5:w2 6:w3");
    }
}
