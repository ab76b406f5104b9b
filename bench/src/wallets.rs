//! What following many wallets costs, and how fast one's history is found.

use std::{fs, path::Path, process::Command, time::Instant};

use anyhow::{Context, ensure};
use carbon_test_utils::{TestDatabase, key};

use crate::{
    builds::Build,
    measure::{Cost, in_turn, once},
    works::{Bench, line, rows},
};

const FEW: usize = 100;
const MANY: usize = 100_000;
const QUERIES: u32 = 20;

impl Bench {
    /// Both lists have the same wallets that are at work, so that both runs store the same rows.
    pub(crate) fn wallets(&self) -> anyhow::Result<()> {
        let carbon = Build::Cli.make()?;
        let index = |database: &TestDatabase, flag: String| {
            let mut command = Command::new(&carbon);
            command.args(["index", "--source", &self.node.url, "--db", &database.target()]);
            let cost = once(command.args(self.range()).arg(flag))?;
            anyhow::Ok(Cost { decoded: vec![rows(database)?], ..cost })
        };
        let everyone = TestDatabase::sqlite();
        index(&everyone, "--dataset=transfers".into())?;
        let active = everyone.lines(&format!(
            "SELECT DISTINCT source_owner FROM solana_transfers WHERE source_owner IS NOT NULL
             ORDER BY 1 LIMIT {FEW}"
        ));
        let idle = (active.len()..MANY).map(|number| key(&number.to_string()).to_string());

        let folder = tempfile::tempdir()?;
        let few_file = folder.path().join("few");
        let many_file = folder.path().join("many");
        fs::write(&few_file, active.join("\n"))?;
        fs::write(&many_file, Vec::from_iter(active.iter().cloned().chain(idle)).join("\n"))?;
        let follow = |database: &TestDatabase, list: &Path| {
            index(database, format!("--wallet={}", list.display()))
        };
        let [few, many] = in_turn(
            self.rounds,
            [&|| follow(&TestDatabase::sqlite(), &few_file), &|| {
                follow(&TestDatabase::sqlite(), &many_file)
            }],
        )?;
        ensure!(few.decoded == many.decoded, "idle wallets changed the rows");
        self.compare(&format!("{FEW} wallets, against {MANY}"), &few, &many);

        let followed = TestDatabase::sqlite();
        follow(&followed, &many_file)?;
        history(&followed, active.first().context("these blocks have no transfer")?)
    }
}

fn history(database: &TestDatabase, wallet: &str) -> anyhow::Result<()> {
    let connection = rusqlite::Connection::open(database.target())?;
    let query = |hint: &str| {
        format!(
            "SELECT * FROM solana_transfers {hint} WHERE source_owner = '{wallet}' OR destination_owner = '{wallet}'
             ORDER BY slot DESC LIMIT 100"
        )
    };
    let milliseconds = |sql: String| {
        let mut statement = connection.prepare(&sql)?;
        let started = Instant::now();
        for _ in 0..QUERIES {
            ensure!(statement.query_map([], |_| Ok(()))?.count() > 0, "the wallet has no history");
        }
        Ok((started.elapsed() / QUERIES).as_secs_f64() * 1e3)
    };
    let plan = database.lines(&format!("EXPLAIN QUERY PLAN {}", query(""))).concat();
    ensure!(plan.contains("carbon_index_"), "a wallet's history uses no index: {plan}");
    let transfers = database.lines("SELECT count(*) FROM solana_transfers").concat();
    println!("a wallet's last 100 transfers of {transfers}, by index and by a scan");
    line("wall, ms", milliseconds(query(""))?, milliseconds(query("NOT INDEXED"))?);
    Ok(())
}
