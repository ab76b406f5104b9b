//! `carbon decode`.

use std::{
    io::{self, Write},
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, ensure};
use carbon_core::{
    datasource::DatasourceId,
    error::CarbonResult,
    interest::{Interest, Wanted},
    metrics::MetricsRegistry,
    pipeline::{Pipeline, Signals},
    processor::Processor,
    record::{RecordDecoder, RecordProcessorInputType},
    trace,
    transaction::TransactionMetadata,
};
use carbon_datasets::CallCounts;
use carbon_idl::{Decoder, Record};
use carbon_rpc::RpcTransactions;
use solana_signature::Signature;
use tokio_util::sync::CancellationToken;

use crate::{
    settings::{
        connection::{Connection, is_url},
        selection::Selection,
    },
    terminal::{
        errors::plain,
        report::{self, count},
    },
};

/// Print programs' instructions and events as JSON Lines
#[derive(clap::Args)]
#[command(after_help = "Examples:
  carbon decode --program pumpfun blocks/361774429.json | jq .data
  carbon decode --idl dex.json --source $RPC_URL $SIGNATURE")]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Files of getBlock or getTransaction results, or folders of such files. With --source,
    /// transactions' signatures
    #[arg(value_name = "FILE|SIGNATURE", required = true)]
    inputs: Vec<PathBuf>,
    /// The node to fetch the transactions from. Further ones are fallbacks
    #[arg(long, value_name = "URL")]
    source: Vec<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    ensure!(args.source.iter().all(|it| is_url(it)), "--source must be a URL; files need no flag");
    let rpc = args.connection.of_sources(&args.source)?;
    let decoder = args.selection.decoder(args.connection.node(rpc.as_ref())?.as_ref()).await?;
    let (id, mut filters) = (DatasourceId::new_named("source"), args.selection.filters());
    let builder = if let Some(rpc) = rpc {
        let parse = |(at, input): (usize, &PathBuf)| {
            let signature = input.to_str().and_then(|text| text.parse::<Signature>().ok());
            signature.with_context(|| format!("argument {} is not a signature", at + 1))
        };
        let signatures = args.inputs.iter().enumerate().map(parse).collect::<Result<_, _>>()?;
        filters.push(Box::new(Interest::all().with_slots(args.selection.slots()?)));
        Pipeline::builder().datasource_with_id(RpcTransactions::new(rpc, signatures), id)
    } else {
        // Slot 0 prints as null.
        let files = args.selection.files(&args.inputs)?.default_transaction_slot(0);
        Pipeline::builder().datasource_with_id(files, id)
    };
    let printer = Printer::default();
    let failure = Arc::clone(&printer.failure);
    let builder = builder
        // Nothing here needs a clean stop, and a write to a full pipe must not outlive Ctrl-C.
        .signals(Signals::Ignore)
        .datasource_cancellation_token(printer.stop.clone());
    let counts = CallCounts::default();
    let builder = if args.selection.idls.are_all() {
        let counting = Counting { decoder: decoder.clone(), counts: counts.clone() };
        builder.records_with_filters(counting, printer, filters)
    } else {
        builder.records_with_filters(decoder.clone(), printer, filters)
    };
    builder.build().map_err(plain)?.run().await.map_err(plain)?;

    if let Some(error) = failure.get() {
        return Err(
            io::Error::new(error.kind(), format!("cannot write the output: {error}")).into()
        );
    }
    report::unread_programs(&mut io::stderr(), &counts, &decoder)?;
    let counters = MetricsRegistry::global().snapshot().counters;
    let failed = counters.iter().find(|(name, ..)| *name == "carbon_updates_failed_total");
    let failed = failed.map_or(0, |&(.., failed)| failed);
    ensure!(failed == 0, "{} could not be read in full", count(failed, "transaction"));
    Ok(())
}

/// A decoder that also counts the calls of every program.
struct Counting {
    decoder: Decoder,
    counts: CallCounts,
}

impl RecordDecoder for Counting {
    type Record = Record;

    fn decode_records(
        &self,
        transaction: &TransactionMetadata,
        records: &mut Vec<Record>,
    ) -> CarbonResult<()> {
        let calls = trace::calls(transaction);
        self.counts.add(transaction, &calls);
        self.decoder.decode_calls(transaction, &calls, records)
    }

    fn interest(&self) -> Option<Interest> {
        let own = RecordDecoder::interest(&self.decoder)?;
        let votes = if own.votes() == Wanted::Yes { Wanted::Yes } else { Wanted::No };
        Some(Interest::all().with_votes(votes))
    }
}

/// Writes to standard output, and stops the run if it cannot.
#[derive(Default)]
struct Printer {
    buffer: Vec<u8>,
    stop: CancellationToken,
    failure: Arc<OnceLock<io::Error>>,
}

impl Printer {
    fn print(&mut self, input: &RecordProcessorInputType<Record>) -> io::Result<()> {
        self.buffer.clear();
        for line in input.records.iter().filter_map(|record| record.line(input.metadata)) {
            serde_json::to_writer(&mut self.buffer, &line)?;
            self.buffer.push(b'\n');
        }
        io::stdout().write_all(&self.buffer)
    }
}

impl Processor<RecordProcessorInputType<'_, Record>> for Printer {
    async fn process(&mut self, input: &RecordProcessorInputType<'_, Record>) -> CarbonResult<()> {
        if self.failure.get().is_none()
            && let Err(error) = self.print(input)
        {
            self.failure.get_or_init(|| error);
            self.stop.cancel();
        }
        Ok(())
    }
}
