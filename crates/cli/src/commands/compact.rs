//! `carbon idl compact`.

use std::io::{self, Write};

use carbon_idl::IdlSpec;

use crate::settings::{connection::Connection, idls::NamedIdl};

/// Print an IDL's layouts, one to a line, in the form that the built-in programs have
#[derive(clap::Args)]
#[command(after_help = "Example:\n  carbon idl compact pumpfun | grep '\"buy\"'")]
pub(crate) struct Args {
    /// The IDL: [ADDRESS=]FILE, a built-in program, or the address of one whose IDL is on chain
    idl: IdlSpec,
    /// The program's name [default: the IDL's]
    #[arg(short, long)]
    name: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let node = args.connection.node(None)?;
    let mut program = NamedIdl::of_spec(&args.idl)?.newest(node.as_ref()).await?;
    program.left_out.iter().for_each(|warning| log::warn!("{warning}"));
    program.address = args.idl.address.or(program.address);
    if let Some(name) = args.name {
        program.name = name.into();
    }
    Ok(io::stdout().write_all(program.to_compact_json().as_bytes())?)
}
