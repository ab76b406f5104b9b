//! A transaction's calls and log events as one list, in execution order.

use std::sync::{Once, PoisonError};

use carbon_core::{
    error::{CarbonResult, Error},
    interest::Interest,
    logs::{Entry, LogCursor},
    metrics::{Counter, MetricsRegistry},
    record::RecordDecoder,
    trace::{self, Call, CallPath},
    transaction::TransactionMetadata,
};
use solana_pubkey::Pubkey;

use super::{Decoded, Decoder, Fit, Reason, Undecoded};
use crate::model::Kind;

/// Shorter base64 in a `Program log:` line is too likely to be a plain word or number.
const MIN_TEXT_EVENT_BYTES: usize = 8;

static UNDECODED: Counter =
    Counter::new("carbon_records_undecoded_total", "Instructions and events that no IDL reads");

/// One call of a known program, or one thing that it logged.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// The program.
    pub program: Pubkey,
    /// The call, or the call that logged it.
    pub path: CallPath,
    /// 0 for a call, and 1 and up for what it logged, decoded or not.
    pub ordinal: u32,
    /// How it reached the ledger.
    pub origin: Origin,
    /// What it says.
    pub content: Content,
    /// Its bytes, unless they fit exactly.
    pub raw: Option<Raw>,
    /// Whether this log event repeats one that the same call sent by self-call.
    pub is_duplicate: bool,
    /// The place of the call at `path` in its transaction's order of execution, if that is known.
    pub call_index: Option<u32>,
}

/// How a [`Record`] reached the ledger.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// As an instruction.
    Call,
    /// As an event in the data of a program's call to itself.
    Cpi,
    /// As an event in the logs.
    Log,
}

impl Origin {
    /// `cpi` or `log` for an event, and `None` for an instruction.
    pub fn via(self) -> Option<&'static str> {
        match self {
            Self::Call => None,
            Self::Cpi => Some("cpi"),
            Self::Log => Some("log"),
        }
    }
}

/// What a [`Record`] says.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// An instruction or event.
    Decoded(Decoded),
    /// Bytes that no layout reads.
    Undecoded(Undecoded),
    /// The node's record of this call is incomplete: its logs are cut or absent, so events may be
    /// lost, or the call itself shows only in the logs.
    ///
    /// With an empty path, the node gave neither inner instructions nor whole logs, so any call
    /// that another program made of this one may be lost.
    LogsCutShort,
}

/// What a better IDL would need to read a record again.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Raw {
    /// An instruction's data, or an event's discriminator and body.
    pub data: Vec<u8>,
    /// An instruction's accounts. `None` for an event, or if one was not in the transaction.
    pub accounts: Option<Vec<Pubkey>>,
}

impl Decoder {
    /// Reads a stored record's bytes again. `None` unless they now decode.
    ///
    /// `accounts` is empty for an event.
    pub fn reread(
        &self,
        (program, slot): (Pubkey, u64),
        (path, ordinal): (CallPath, u32),
        origin: Origin,
        data: &[u8],
        accounts: &[Pubkey],
    ) -> Option<Record> {
        let is_call = origin == Origin::Call;
        let kind = if is_call { Kind::Instruction } else { Kind::Event };
        let decoded = self.decode(kind, &program, slot, data, accounts)?.ok()?;
        let raw = (decoded.fit() != Fit::Exact)
            .then(|| Raw { data: data.to_vec(), accounts: is_call.then(|| accounts.to_vec()) });
        let content = Content::Decoded(decoded);
        Some(Record {
            program,
            path,
            ordinal,
            origin,
            content,
            raw,
            is_duplicate: false,
            call_index: None,
        })
    }
}

/// A kind of trouble that is warned of once. `None` is logs cut short.
pub(super) type Trouble = (Pubkey, Option<Undecoded>);

impl RecordDecoder for Decoder {
    type Record = Record;

    fn decode_records(
        &self,
        transaction: &TransactionMetadata,
        records: &mut Vec<Record>,
    ) -> CarbonResult<()> {
        self.decode_calls(transaction, &trace::calls(transaction), records)
    }

    fn interest(&self) -> Option<Interest> {
        Some(self.declared_interest())
    }
}

impl Decoder {
    /// As [`RecordDecoder::decode_records`], for a transaction whose `calls` are at hand.
    ///
    /// # Errors
    ///
    /// Fails if a call names a program that the transaction does not have.
    pub fn decode_calls(
        &self,
        transaction: &TransactionMetadata,
        calls: &[Call],
        records: &mut Vec<Record>,
    ) -> CarbonResult<()> {
        let mut walk =
            Walk { decoder: self, transaction, calls, next_call: 0, events: Vec::new(), records };
        walk.run();
        match calls.iter().find(|call| walk.program_of(call).is_none()) {
            None => Ok(()),
            Some(call) => Err(Error::Custom(format!(
                "instruction {} names a program that the transaction does not have",
                call.path
            ))),
        }
    }
}

struct Walk<'a> {
    decoder: &'a Decoder,
    transaction: &'a TransactionMetadata,
    calls: &'a [Call<'a>],
    next_call: usize,
    /// Each log event's position in `records`, and its bytes.
    events: Vec<(usize, Vec<u8>)>,
    records: &'a mut Vec<Record>,
}

impl<'a> Walk<'a> {
    fn run(&mut self) {
        let mut cursor = LogCursor::new(self.transaction);
        let mut buffer = Vec::new();
        // For each open invocation: its program if it is one of ours, and its payloads so far.
        let mut open: Vec<(Option<Pubkey>, u32)> = Vec::new();
        while let Some(entry) = cursor.next() {
            let path = cursor.path();
            if entry == Entry::Invoke {
                self.push_calls(|call| call <= path);
                open.truncate(path.len() - 1);
                open.push((
                    cursor.program().filter(|key| self.decoder.programs.contains_key(key)),
                    0,
                ));
                if let Some(&(Some(program), _)) = open.last()
                    && path.len() > 1
                    && self.transaction.meta.inner_instructions.is_none()
                {
                    self.push(program, path, 0, Origin::Call, Content::LogsCutShort, (&[], None));
                }
            } else if let Some((Some(program), ordinal)) = open.get_mut(path.len() - 1) {
                let is_text = matches!(entry, Entry::Text(_));
                entry.for_each_payload(&mut buffer, |payload| {
                    if !is_text || payload.len() >= MIN_TEXT_EVENT_BYTES {
                        *ordinal += 1;
                        self.push_log_event(*program, path, *ordinal, payload, is_text);
                    }
                });
            }
        }
        let first_unlogged = self.next_call;
        self.push_calls(|_| true);
        self.mark_duplicates();

        // Only a failure ends whole logs before the last call has ended.
        let meta = &self.transaction.meta;
        let cut_short = cursor.is_cut_short() || meta.log_messages.is_none() || meta.status.is_ok();
        for (position, call) in self.calls.iter().enumerate().filter(|_| cut_short) {
            let unfinished = position >= first_unlogged || cursor.path().starts_with(&call.path);
            if let Some(&program) = self.known_program_of(call)
                && unfinished
                && self.decoder.has_events(&program)
                && self.event_of(position).is_none()
            {
                self.push(program, &call.path, 0, Origin::Call, Content::LogsCutShort, (&[], None));
            }
        }
        let logs_show_every_call = meta.log_messages.is_some() && !cursor.is_cut_short();
        if meta.status.is_ok() && meta.inner_instructions.is_none() && !logs_show_every_call {
            self.push_programs_that_may_have_been_called();
        }
    }

    fn push_programs_that_may_have_been_called(&mut self) {
        for &program in self.decoder.programs.keys() {
            if self.transaction.may_name(&program) {
                // The address tells the rows of one transaction apart, whichever programs are read.
                let [first, second, third, fourth, ..] = program.to_bytes();
                let ordinal = u32::from_le_bytes([first, second, third, fourth]);
                let path = CallPath::default();
                self.push(
                    program,
                    &path,
                    ordinal,
                    Origin::Call,
                    Content::LogsCutShort,
                    (&[], None),
                );
            }
        }
    }

    fn push_calls(&mut self, is_due: impl Fn(&CallPath) -> bool) {
        while let Some(call) = self.calls.get(self.next_call).filter(|call| is_due(&call.path)) {
            if let Some(&program) = self.known_program_of(call) {
                self.push_call(program, call, self.event_of(self.next_call));
            }
            self.next_call += 1;
        }
    }

    fn push_call(&mut self, program: Pubkey, call: &Call, event: Option<&[u8]>) {
        let (slot, data) = (self.transaction.slot, call.instruction.data.as_slice());
        let as_event =
            event.and_then(|event| Some((event, self.decoder.event(&program, slot, event)?)));
        let keys =
            call.instruction.accounts.iter().map(|&at| self.transaction.account_key(at).copied());
        let keys: Option<Vec<_>> = keys.collect();
        let as_instruction = || {
            let reading =
                self.decoder.instruction(&program, slot, data, keys.as_deref().unwrap_or(&[]));
            match reading.unwrap_or(Err(Undecoded::UNKNOWN)) {
                Ok(decoded) if keys.is_none() => {
                    Err(Undecoded::of(&decoded.layout, Reason::BadData))
                }
                other => other,
            }
        };
        match as_event {
            // An IDL with no events may list the self-call as an instruction.
            Some((event, reading))
                if reading != Err(Undecoded::UNKNOWN) || as_instruction().is_err() =>
            {
                self.push(program, &call.path, 0, Origin::Cpi, reading.into(), (event, None));
            }
            _ => {
                let (content, raw) = (as_instruction().into(), (data, keys.as_deref()));
                self.push(program, &call.path, 0, Origin::Call, content, raw);
            }
        }
    }

    fn push_log_event(
        &mut self,
        program: Pubkey,
        path: &CallPath,
        ordinal: u32,
        payload: &[u8],
        is_text: bool,
    ) {
        let Some(reading) = self.decoder.event(&program, self.transaction.slot, payload) else {
            return;
        };
        let announced = match &reading {
            Ok(decoded) => {
                decoded.layout.discriminators.iter().all(|d| d.len() >= MIN_TEXT_EVENT_BYTES)
            }
            Err(undecoded) => undecoded.name.is_some(),
        };
        // Text is an event only if its discriminator leaves no doubt.
        if announced || !is_text {
            self.events.push((self.records.len(), payload.to_vec()));
            self.push(program, path, ordinal, Origin::Log, reading.into(), (payload, None));
        }
    }

    /// Pairs each self-call event with at most one equal log event of its caller.
    fn mark_duplicates(&mut self) {
        for (position, call) in self.calls.iter().enumerate().filter(|_| !self.events.is_empty()) {
            let Some(event) = self.event_of(position) else { continue };
            let caller = &call.path[..call.path.len() - 1];
            let twin = self.events.iter().find(|(at, payload)| {
                let logged = &self.records[*at];
                !logged.is_duplicate
                    && (*logged.path == *caller
                        || (call.depth_is_assumed && logged.path[0] == caller[0]))
                    && Some(&logged.program) == self.program_of(call)
                    && payload == event
            });
            if let Some(&(at, _)) = twin {
                self.records[at].is_duplicate = true;
            }
        }
    }

    /// The event in the call at `position`, if the program sent it to itself. Anyone else's call
    /// with the same bytes is just an instruction.
    fn event_of(&self, position: usize) -> Option<&'a [u8]> {
        let call = &self.calls[position];
        let event = self.decoder.event_in(self.program_of(call)?, &call.instruction.data)?;
        let may_be_caller = |earlier: &&Call| {
            *earlier.path == call.path[..call.path.len() - 1]
                || (call.depth_is_assumed && earlier.path[0] == call.path[0])
        };
        let mut callers = self.calls[..position].iter().rev().filter(may_be_caller);
        callers.any(|caller| self.program_of(caller) == self.program_of(call)).then_some(event)
    }

    fn program_of(&self, call: &Call) -> Option<&'a Pubkey> {
        self.transaction.account_key(call.instruction.program_id_index)
    }

    fn known_program_of(&self, call: &Call) -> Option<&'a Pubkey> {
        self.program_of(call).filter(|program| self.decoder.programs.contains_key(program))
    }

    fn push(
        &mut self,
        program: Pubkey,
        path: &CallPath,
        ordinal: u32,
        origin: Origin,
        content: Content,
        (data, accounts): (&[u8], Option<&[Pubkey]>),
    ) {
        let keeps_raw = match &content {
            Content::Decoded(decoded) => decoded.fit() != Fit::Exact,
            Content::Undecoded(undecoded) => {
                self.warn_once(program, Some(undecoded));
                true
            }
            Content::LogsCutShort => {
                self.warn_once(program, None);
                false
            }
        };
        let raw =
            keeps_raw.then(|| Raw { data: data.to_vec(), accounts: accounts.map(<[_]>::to_vec) });
        let call_index = self.calls.binary_search_by(|call| call.path.cmp(path)).ok();
        let path = path.clone();
        self.records.push(Record {
            program,
            path,
            ordinal,
            origin,
            content,
            raw,
            is_duplicate: false,
            call_index: call_index.and_then(|index| index.try_into().ok()),
        });
    }

    fn warn_once(&self, program: Pubkey, undecoded: Option<&Undecoded>) {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| MetricsRegistry::global().register_counter(&UNDECODED));
        if let Some(undecoded) = undecoded {
            UNDECODED.inc();
            carbon_core::call::count_undecoded(&program, undecoded.reason.as_str());
        }

        let mut warned = self.decoder.warned.lock().unwrap_or_else(PoisonError::into_inner);
        if warned.insert((program, undecoded.cloned())) {
            let signature = self.transaction.signature;
            match undecoded {
                Some(undecoded) => {
                    log::warn!("{program}: undecoded, {undecoded}, first in {signature}")
                }
                None => log::warn!(
                    "{program}: the node's logs or inner instructions are incomplete, so records may be missing, first in {signature}"
                ),
            }
        }
    }
}

impl From<Result<Decoded, Undecoded>> for Content {
    fn from(reading: Result<Decoded, Undecoded>) -> Self {
        reading.map_or_else(Self::Undecoded, Self::Decoded)
    }
}
