//! `carbon idl upgrades`.

use std::io::{self, Write};

use anyhow::Context;
use solana_pubkey::Pubkey;

use crate::settings::connection::Connection;

/// List the slots at which each deployment of a program took effect
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  carbon idl upgrades whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc --url $RPC_URL"
)]
pub(crate) struct Args {
    /// The program
    address: Pubkey,
    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let node = args.connection.node(None)?.context("name a node with --url")?;
    let deployments = carbon_rpc::deployments(&node, &args.address).await?;
    if !deployments.first().is_some_and(|oldest| oldest.is_first) {
        log::warn!(
            "this node's history lacks the first deployment, and maybe later ones; use an archive endpoint"
        );
    }
    let mut out = io::stdout().lock();
    for deployment in deployments {
        let kind = if deployment.is_first { "deployed" } else { "upgraded" };
        writeln!(out, "{:>10}  {kind}  {}", deployment.first_slot, deployment.signature)?;
    }
    Ok(())
}
