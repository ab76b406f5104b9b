//! `carbon scaffold`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::ensure;
use carbon_codegen::{Project, ProjectMetrics, ProjectSource};

use crate::settings::typed_decoder::{ALWAYS_SO, TypedDecoder};

/// Write a small Rust project that indexes a program: decoder, source, store and metrics
#[derive(clap::Args)]
#[command(after_help = "Example:
  carbon scaffold --name dex --idl dex.json --data-source yellowstone-grpc")]
pub(crate) struct Args {
    /// The project's name, and its folder's
    #[arg(short, long)]
    name: String,
    /// Where that folder goes
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    out_dir: PathBuf,
    /// Where its updates come from
    #[arg(short = 's', long, value_name = "SOURCE", default_value = "rpc-block-crawler")]
    data_source: Source,
    /// The name of the decoder and its types [default: the IDL's]
    #[arg(short, long, value_name = "NAME")]
    decoder: Option<String>,
    /// Where its metrics go
    #[arg(short, long, default_value = "log")]
    metrics: Metrics,
    /// Write into a folder that is not empty, over any files of the same names
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    typed: TypedDecoder,
    /// The same as --url
    #[arg(long, value_name = "URL", conflicts_with = "url", help_heading = ALWAYS_SO)]
    idl_url: Option<String>,
    /// The dialect is told from the content
    #[arg(long, value_name = "STANDARD", value_parser = ["anchor", "codama"], help_heading = ALWAYS_SO)]
    idl_standard: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Source {
    RpcBlockCrawler,
    RpcBlockSubscribe,
    RpcProgramSubscribe,
    RpcTransactionCrawler,
    YellowstoneGrpc,
    HeliusLaserstream,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Metrics {
    Log,
    Prometheus,
}

pub(crate) async fn run(mut args: Args) -> anyhow::Result<()> {
    let folder = args.out_dir.join(&args.name);
    args.typed.connection.url = args.typed.connection.url.or(args.idl_url);
    let mut package = args.typed.package();
    package.carbon = args.typed.carbon()?;
    let decoder = args.typed.generator(&folder.join("decoder"), args.decoder.as_deref()).await?;
    let project = Project::new(&args.name, decoder.package(package))
        .source(match args.data_source {
            Source::RpcBlockCrawler => ProjectSource::RpcBlockCrawler,
            Source::RpcBlockSubscribe => ProjectSource::RpcBlockSubscribe,
            Source::RpcProgramSubscribe => ProjectSource::RpcProgramSubscribe,
            Source::RpcTransactionCrawler => ProjectSource::RpcTransactionCrawler,
            Source::YellowstoneGrpc => ProjectSource::YellowstoneGrpc,
            Source::HeliusLaserstream => ProjectSource::HeliusLaserstream,
        })
        .metrics(match args.metrics {
            Metrics::Log => ProjectMetrics::Log,
            Metrics::Prometheus => ProjectMetrics::Prometheus,
        })
        .generate()?;

    ensure!(
        args.force || !folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()),
        "{} is not empty; --force writes over the project's files in it",
        folder.display()
    );
    project.overwrite(&folder)?;
    project.warnings().iter().for_each(|warning| log::warn!("{warning}"));
    Ok(writeln!(
        io::stdout(),
        "Wrote {}. There, copy .env.example to .env, fill it in, and `cargo run --release`.",
        folder.display()
    )?)
}
