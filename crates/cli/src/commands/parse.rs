//! `carbon parse`.

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
};

use clap::ArgAction::Set;

use crate::{
    settings::typed_decoder::{ALWAYS_SO, TypedDecoder},
    terminal::report::count,
};

/// Their values are places on one machine, and may hold a key.
const UNRECORDED_FLAGS: [&str; 8] =
    ["-o", "--out-dir", "-u", "--url", "--header", "--carbon", "--description", "--license"];

/// Generate a typed decoder crate from a program's IDL
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon parse --idl dex.json --out-dir decoders/dex")]
pub(crate) struct Args {
    /// The crate's folder. Only files that an earlier run generated are replaced
    #[arg(short, long, value_name = "DIR")]
    out_dir: PathBuf,
    /// Keep the files that an earlier run generated and this one does not
    #[arg(long)]
    no_clean: bool,
    /// The name of the package and its types [default: the IDL's]
    #[arg(short, long)]
    name: Option<String>,
    /// Whether the crate is a workspace of its own, or takes its dependencies from yours
    #[arg(long, value_name = "BOOL", action = Set, default_value_t = true)]
    standalone: bool,
    /// The package's description
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The package's licence
    #[arg(long, value_name = "SPDX")]
    license: Option<String>,
    /// The package's keywords
    #[arg(long, value_name = "CSV", value_delimiter = ',')]
    keywords: Vec<String>,
    /// The package's categories
    #[arg(long, value_name = "CSV", value_delimiter = ',')]
    categories: Vec<String>,
    #[command(flatten)]
    decoder: TypedDecoder,
    /// The dialect is told from the content
    #[arg(short, long, value_parser = ["anchor", "codama"], help_heading = ALWAYS_SO)]
    standard: Option<String>,
    /// The output is always a crate
    #[arg(short = 'c', long, help_heading = ALWAYS_SO)]
    as_crate: bool,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let generator = args.decoder.generator(&args.out_dir, args.name.as_deref()).await?;
    let mut package = args.decoder.package();
    (package.description, package.license) = (args.description, args.license);
    (package.keywords, package.categories) = (args.keywords, args.categories);
    if args.standalone {
        package.carbon = args.decoder.carbon()?;
    }
    let generated = generator.package(package).command(command_line()).generate()?;

    generated.write(&args.out_dir)?;
    if !args.no_clean {
        generated.remove_stale(&args.out_dir)?;
    }
    generated.warnings().iter().for_each(|warning| log::warn!("{warning}"));
    let files = count(generated.files().len() as u64, "file");
    Ok(writeln!(io::stdout(), "Generated {files} in {}", args.out_dir.display())?)
}

/// This run's command line, with files cut to their names, so that it is the same on any machine.
fn command_line() -> String {
    let mut words = vec!["carbon".to_owned()];
    let mut arguments = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = arguments.next() {
        if UNRECORDED_FLAGS.contains(&word.as_str()) {
            arguments.next();
        } else if !word.contains("://")
            && !UNRECORDED_FLAGS.iter().any(|flag| word.starts_with(flag))
        {
            let (flag, value) = word.split_at(word.rfind('=').map_or(0, |at| at + 1));
            words.push(format!("{flag}{}", value.rsplit(['/', '\\']).next().unwrap_or(value)));
        }
    }
    words.join(" ")
}
