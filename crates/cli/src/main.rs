//! The `carbon` command.

mod commands;
mod settings;
mod terminal;

use std::{
    io::{self, Write},
    process::ExitCode,
    time::Duration,
};

use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    commands::{
        backfill, compact, decode, dev, diff, export, index, init, parse, programs, publish,
        redecode, scaffold, serve, status, upgrades, worker,
    },
    terminal::{errors::tell, progress, secrets},
};

/// How long blocking work is given to end, once nobody waits for it.
const LAST_WORK: Duration = Duration::from_secs(2);

/// Indexes Solana programs from their IDLs.
#[derive(Parser)]
#[command(name = "carbon", version)]
#[command(after_help = "Example:\n  carbon init pumpfun && carbon index")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Index(index::Args),
    Dev(dev::Args),
    Programs(programs::Args),
    Decode(decode::Args),
    Status(status::Args),
    Serve(serve::Args),
    Export(export::Args),
    Redecode(redecode::Args),
    Backfill(backfill::Args),
    Worker(worker::Args),
    Publish(publish::Args),
    Parse(parse::Args),
    Scaffold(scaffold::Args),
    /// Look into IDLs
    #[command(subcommand, after_help = "Example:\n  carbon idl diff dex-v1.json dex-v2.json")]
    Idl(IdlCommand),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(carbon completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
enum IdlCommand {
    Diff(diff::Args),
    Upgrades(upgrades::Args),
    Compact(compact::Args),
}

fn main() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return refuse(&error),
    };
    progress::init_logging();
    match run(command) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all that it wants.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            tell(&format!("error: {}", secrets::hide_in(&format!("{error:#}"))));
            ExitCode::FAILURE
        }
    }
}

/// Prints the help, or what is wrong with the arguments.
fn refuse(error: &clap::Error) -> ExitCode {
    let message = error.to_string();
    let without_keys = secrets::hide_in(&message);
    if !error.use_stderr() || without_keys == message {
        error.exit();
    }
    tell(without_keys.trim_end());
    ExitCode::from(2)
}

fn run(command: Command) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Init(args) => init::run(args).await,
            Command::Index(args) => index::run(args).await,
            Command::Dev(args) => dev::run(args).await,
            Command::Programs(args) => programs::run(&args),
            Command::Decode(args) => decode::run(args).await,
            Command::Status(args) => status::run(&args).await,
            Command::Export(args) => export::run(args).await,
            Command::Serve(args) => serve::run(args).await,
            Command::Redecode(args) => redecode::run(args).await,
            Command::Backfill(args) => backfill::run(args).await,
            Command::Worker(args) => worker::run(args).await,
            Command::Publish(args) => publish::run(args).await,
            Command::Parse(args) => parse::run(args).await,
            Command::Scaffold(args) => scaffold::run(args).await,
            Command::Completions { shell } => {
                // `generate` panics if it cannot write.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "carbon", &mut script);
                Ok(io::stdout().write_all(&script)?)
            }
            Command::Idl(IdlCommand::Diff(args)) => diff::run(args).await,
            Command::Idl(IdlCommand::Compact(args)) => compact::run(args).await,
            Command::Idl(IdlCommand::Upgrades(args)) => upgrades::run(args).await,
        }
    });
    // An abandoned statement is cancelled on the server by then. A read from a pipe may never end.
    runtime.shutdown_timeout(LAST_WORK);
    outcome
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}
