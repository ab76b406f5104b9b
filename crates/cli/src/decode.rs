//! `carbon decode`.

use std::{
    io::{self, Write},
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::ensure;
use carbon_core::{
    datasource::DatasourceId, error::CarbonResult, metrics::MetricsRegistry, pipeline::Pipeline,
    processor::Processor, record::RecordProcessorInputType,
};
use carbon_idl::Record;
use tokio_util::sync::CancellationToken;

use crate::{plain, report::count, selection::Selection};

/// Print programs' instructions and events as JSON Lines
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  carbon decode --idl pumpfun.json blocks/361774429.json | jq .data"
)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Files of getBlock or getTransaction results, or folders of such files
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let decoder = args.selection.decoder()?;
    // Slot 0 prints as null.
    let files = args.selection.files(&args.files)?.default_transaction_slot(0);
    let printer = Printer::default();
    let failure = Arc::clone(&printer.failure);
    let mut pipeline = Pipeline::builder()
        .datasource_with_id(files, DatasourceId::new_named("source"))
        .datasource_cancellation_token(printer.stop.clone())
        .records_with_filters(decoder, printer, args.selection.filters())
        .build()
        .map_err(plain)?;
    pipeline.run().await.map_err(plain)?;

    if let Some(error) = failure.get() {
        return Err(
            io::Error::new(error.kind(), format!("cannot write the output: {error}")).into()
        );
    }
    let counters = MetricsRegistry::global().snapshot().counters;
    let failed = counters.iter().find(|(name, ..)| *name == "carbon_updates_failed_total");
    let failed = failed.map_or(0, |&(.., failed)| failed);
    ensure!(failed == 0, "{} could not be read in full", count(failed, "transaction"));
    Ok(())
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
