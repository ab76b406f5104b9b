//! Parquet in a folder and on S3, and ClickHouse, beside SQLite.

use std::{
    process::{Command, Stdio},
    thread::sleep,
    time::Instant,
};

use carbon_store::{Cell, ColumnType, reader::Reader};
use carbon_test_utils::{
    MockNode, TestDatabase, TestNats, TestWarehouse,
    WarehouseKind::{self, ClickHouse, Folder, Minio},
    real_data,
};
use serde_json::Value;

use crate::{
    Project, Running,
    runs::{MS, contents, index, swaps},
    stdout,
};

macro_rules! on_each {
    ($($test:ident: $needs:literal,)*) => {$(
        mod $test {
            #[test]
            #[ignore = $needs]
            fn folder() {
                super::$test(super::Folder);
            }

            #[test]
            #[ignore = $needs]
            fn minio() {
                super::$test(super::Minio);
            }

            #[test]
            #[ignore = $needs]
            fn clickhouse() {
                super::$test(super::ClickHouse);
            }
        }
    )*};
}

on_each! {
    thirty_kills_of_the_indexer_and_some_of_the_server_leave_sqlites_rows: "needs the warehouses",
    so_does_a_full_disk: "needs the warehouses, and root",
    reindexing_pruning_and_files_read_again_leave_sqlites_rows: "needs the warehouses",
    shards_on_nats_leave_sqlites_rows: "needs the warehouses and NATS",
    real_blocks_give_sqlites_rows_directly_and_by_export: "needs the warehouses and the real data",
}

/// A project, and the warehouse that its commands reach.
struct Site {
    project: Project,
    warehouse: TestWarehouse,
    kind: WarehouseKind,
    node: MockNode,
}

impl Site {
    fn new(kind: WarehouseKind, slots: u64) -> Self {
        Self::on(TestWarehouse::start(kind), kind, slots)
    }

    fn on(warehouse: TestWarehouse, kind: WarehouseKind, slots: u64) -> Self {
        let node = MockNode::start();
        (1..=slots).for_each(|slot| node.produce(slot, swaps(slot, slot)));
        Self { project: Project::new(), warehouse, kind, node }
    }

    fn command(&self, args: &str) -> Command {
        let mut command = self.project.command(args.split(' '));
        command.envs(self.warehouse.variables());
        command
    }

    #[track_caller]
    fn ok(&self, args: &str) -> String {
        stdout(self.command(args).output().unwrap())
    }

    fn start(&self, args: &str) -> Running {
        Running(self.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn up_to(&self, slot: u64) -> String {
        index(&self.node, &self.warehouse.url(), &format!("--from-slot 1 --to-slot {slot}"))
    }

    fn status(&self, db: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("status --json --db {db}"))).unwrap()
    }

    #[track_caller]
    fn check_up_to(&self, slot: u64) {
        self.ok(&self.up_to(slot));
        self.ok(&index(&self.node, "carbon.db", &format!("--from-slot 1 --to-slot {slot}")));
        self.check();
    }

    /// Compares every table, and the status, with those of `carbon.db`.
    #[track_caller]
    fn check(&self) {
        let db = self.project.path("carbon.db").display().to_string();
        let [ours, sqlites] = [self.warehouse.url(), db.clone()].map(|db| self.status(&db));
        for key in ["tables", "datasets"] {
            assert_eq!(ours[key], sqlites[key], "{key}");
        }
        show_duplicates(&db);
        let expected = contents(&db);
        assert!(expected.values().any(|rows| !rows.is_empty()));
        for table in Reader::new(&db, 60_000 * MS).tables().unwrap() {
            if expected[&table.name].is_empty() {
                continue;
            }
            let quote = if self.kind == ClickHouse { '`' } else { '"' };
            let columns = table.columns.iter().map(|column| match column.ty {
                ColumnType::Bytes => format!("hex({quote}{}{quote})", column.name),
                _ => format!("{quote}{}{quote}", column.name),
            });
            let mut found = self.warehouse.select(&Vec::from_iter(columns), &table.name);
            let as_text = |row: &Vec<Cell>| {
                Vec::from_iter(row.iter().zip(&table.columns).map(|(cell, it)| text(cell, it.ty)))
            };
            let mut wanted = Vec::from_iter(expected[&table.name].iter().map(as_text));
            found.sort();
            wanted.sort();
            let difference = found.iter().zip(&wanted).find(|(found, wanted)| found != wanted);
            assert_eq!((found.len(), difference), (wanted.len(), None), "{}", table.name);
        }
    }
}

/// A reader takes events from their views, so those are made to show every copy.
fn show_duplicates(db: &str) {
    let sqlite = rusqlite::Connection::open(db).unwrap();
    let tables = Reader::new(db, 60_000 * MS).tables().unwrap();
    for table in tables.iter().map(|it| &it.name).filter(|name| name.contains("_event_")) {
        let all =
            format!("DROP VIEW {table}_once; CREATE VIEW {table}_once AS SELECT * FROM {table}");
        sqlite.execute_batch(&all).unwrap();
    }
}

fn text(cell: &Cell, ty: ColumnType) -> Option<String> {
    Some(match cell {
        Cell::Null => return None,
        Cell::Integer(flag) if ty == ColumnType::Bool => (*flag != 0).to_string(),
        Cell::Integer(number) => number.to_string(),
        Cell::Float(number) => number.to_string(),
        Cell::Text(text) | Cell::Decimal(text) => text.clone(),
        Cell::Bytes(bytes) => hex::encode_upper(bytes),
    })
}

/// Each run has ten more slots to read, and most of its time goes on opening and committing.
fn thirty_kills_of_the_indexer_and_some_of_the_server_leave_sqlites_rows(kind: WarehouseKind) {
    let mut site = Site::new(kind, 1_000);
    let mut random = fastrand::Rng::with_seed(1);
    site.ok(&site.up_to(5));
    let started = Instant::now();
    site.ok(&site.up_to(10));
    let mut whole_run = started.elapsed();

    let mut kills = 0;
    let mut last_slot = 10;
    while kills < 30 {
        last_slot += 10;
        let mut running = site.start(&site.up_to(last_slot));
        sleep(whole_run.mul_f64(0.3 + 0.7 * random.f64()));
        if running.0.try_wait().unwrap().is_some() {
            whole_run = whole_run.mul_f64(0.9);
            continue;
        }
        kills += 1;
        if kind != Folder && kills % 6 == 0 {
            site.warehouse.kill();
            // Half of these runs outlive their server.
            let survivor = (kills % 12 == 0).then_some(running);
            site.warehouse.revive();
            survivor.into_iter().for_each(|mut running| drop(running.0.wait()));
        }
    }
    site.check_up_to(last_slot);
}

fn so_does_a_full_disk(kind: WarehouseKind) {
    let site = Site::on(TestWarehouse::on_a_small_disk(kind), kind, 40);
    site.ok(&site.up_to(20));
    site.warehouse.fill_disk();
    let mut running =
        Running(site.command(&site.up_to(40)).stderr(Stdio::piped()).spawn().unwrap());
    let errors = std::io::BufReader::new(running.0.stderr.take().unwrap());
    let names_the_cause =
        |line: &String| ["space", "Storage"].iter().any(|word| line.contains(word));
    let mut lines = std::io::BufRead::lines(errors).map(Result::unwrap);
    assert!(lines.any(|line| names_the_cause(&line)), "a full disk must be named");
    drop(running);
    site.warehouse.free_disk();
    site.check_up_to(40);
}

fn reindexing_pruning_and_files_read_again_leave_sqlites_rows(kind: WarehouseKind) {
    let site = Site::new(kind, 30);
    let on_both = |command: &dyn Fn(&str) -> String| {
        site.ok(&command(&site.warehouse.url()));
        site.ok(&command("carbon.db"));
        site.check();
    };
    // The first IDL cannot read swaps.
    site.project.write("no-swap.toml", "instructions.swap.skip = true");
    on_both(&|db| index(&site.node, db, "--overrides no-swap.toml --from-slot 1 --to-slot 30"));
    on_both(&|db| index(&site.node, db, "--reindex --from-slot 10 --to-slot 20"));
    on_both(&|db| {
        format!("index --idl sample_dex.json --overrides no-swap.toml --source blocks --db {db}")
    });
    on_both(&|db| format!("index --idl sample_dex.json --source blocks --db {db}"));

    // The mock's blocks are years old, so only the files' rows stay.
    site.ok(&index(&site.node, &site.warehouse.url(), "--keep-days 1 --to-slot 30"));
    site.ok(&index(&site.node, "carbon.db", "--keep-days 1 --to-slot 30"));
    let [ours, sqlites] = [site.warehouse.url(), "carbon.db".into()].map(|db| site.status(&db));
    assert_eq!(ours["datasets"][0]["ranges"][0]["proof"], "pruned");
    assert_eq!([&ours["datasets"], &ours["tables"]], [&sqlites["datasets"], &sqlites["tables"]]);
}

fn shards_on_nats_leave_sqlites_rows(kind: WarehouseKind) {
    let site = Site::new(kind, 120);
    let nats = TestNats::start(1, "");
    let flags = format!(
        "--idl sample_dex.json --source {} --db {} --queue {}",
        site.node.url(),
        site.warehouse.url(),
        nats.url()
    );
    let _workers = [(); 3].map(|()| site.start(&format!("worker {flags}")));
    site.ok(&format!("backfill {flags} --from-slot 1 --to-slot 120 --shard-slots 20"));
    site.ok(&index(&site.node, "carbon.db", "--from-slot 1 --to-slot 120"));
    site.check();
}

fn real_blocks_give_sqlites_rows_directly_and_by_export(kind: WarehouseKind) {
    let block = real_data::path("blocks/254170887.base64.json");
    let flags = "--program jupiter-swap,orca-whirlpool,token-program --dataset transactions,balances,transfers,swaps --all-transactions";
    let run = |db: &str| format!("index {flags} --source {} --db {db}", block.display());
    let mut site = Site::new(kind, 0);
    site.ok(&run("carbon.db"));
    site.ok(&run(&site.warehouse.url()));
    site.check();

    site.warehouse = TestWarehouse::start(kind);
    site.ok(&format!("export --to {}", site.warehouse.url()));
    site.check();
}

#[test]
#[ignore = "needs DuckDB and PostgreSQL"]
fn an_export_from_postgres_copies_what_is_new_and_an_indexer_goes_on_from_it() {
    let site = Site::new(Folder, 30);
    let postgres = TestDatabase::postgres();
    let export = format!("export --db {} --to {}", postgres.target(), site.warehouse.url());
    for last in [10, 20] {
        site.ok(&index(&site.node, &postgres.target(), &format!("--from-slot 1 --to-slot {last}")));
        assert!(site.ok(&export).contains("Copied 40 rows"));
    }
    let fetched = site.node.requests("getBlock").len();
    site.ok(&index(&site.node, &site.warehouse.url(), "--to-slot 30"));
    let later = site.node.requests("getBlock").split_off(fetched);
    assert!(later.iter().all(|request| request.params[0].as_u64() >= Some(20)));
    site.ok(&index(&site.node, "carbon.db", "--from-slot 1 --to-slot 30"));
    let swaps = site.warehouse.select(&["amount_in".into()], "sample_dex_ix_swap");
    assert_eq!(swaps.len(), 30);
    assert_eq!(
        site.status(&site.warehouse.url())["datasets"],
        site.status("carbon.db")["datasets"]
    );
}

#[test]
#[ignore = "needs DuckDB"]
fn a_table_whose_files_were_deleted_is_indexed_again() {
    let site = Site::new(Folder, 10);
    site.ok(&site.up_to(10));
    std::fs::remove_dir_all(site.warehouse.data().join("sample_dex_ix_swap")).unwrap();
    site.check_up_to(10);
}

#[test]
fn what_needs_transactions_is_refused_before_any_block_is_read() {
    let project = Project::new();
    let node = MockNode::start();
    project.write("hook.toml", "[[webhook]]\nurl = 'http://127.0.0.1:1'\ntables = ['x']");
    for db in ["parquet://lake", "clickhouse://me:SECRET@127.0.0.1:1/db"] {
        for flags in ["--accounts", "--commitment confirmed", "--index x(y)", "hook.toml"] {
            let message = project.refuses(&index(&node, db, flags), &["SQLite or PostgreSQL"]);
            assert!(!message.contains("SECRET"));
        }
        project.refuses(&format!("serve --db {db}"), &["SQLite or PostgreSQL"]);
    }
    project.refuses("status --db parquet://lake", &["parquet://lake: there is no index"]);
    let message =
        project.refuses("status --db clickhouse://me:SECRET@127.0.0.1:1/db", &["refused"]);
    assert!(!message.contains("SECRET") && !project.path("lake").exists());
    assert_eq!(node.requests("getBlock").len(), 0);
}
