//! Readying the files of one commit: those that it adds, and what stays of those that it replaces.

use std::{collections::HashSet, sync::Arc};

use bytes::Bytes;
use carbon_bulk::{Failure, NewRows, OldRows, StoredTable};
use carbon_table::{Cell, Slots};
use object_store::{ObjectMeta, path::Path};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use crate::{
    file_name::FileName,
    place::Place,
    reader::FileReader,
    writer::{FileWriter, Written},
};

pub(crate) const STAGED: &str = "_carbon/staged";
/// A larger file is left as it is.
const SMALL_BYTES: u64 = 32 << 20;
/// What small files are merged up to.
const MERGED_BYTES: u64 = 128 << 20;

/// What publishing does, in this order. So no row is ever in two files.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FilePlan {
    pub(crate) deleted: Vec<String>,
    /// Where each staged file goes. They are named by their positions here.
    pub(crate) added: Vec<String>,
}

pub(crate) struct Staging<'a> {
    place: &'a Place,
    id: &'a str,
    pub(crate) plan: FilePlan,
}

struct DataFile {
    name: FileName,
    meta: ObjectMeta,
}

/// Some of a table's rows that are to go.
struct Filter {
    slots: Slots,
    /// Each as [`key_of`] gives it.
    keys: Option<HashSet<String>>,
}

impl<'a> Staging<'a> {
    pub(crate) fn new(place: &'a Place, id: &'a str) -> Self {
        Self { place, id, plan: FilePlan::default() }
    }

    pub(crate) async fn add(&mut self, new: &Arc<NewRows>) -> Result<(), Failure> {
        let rows = Arc::clone(new);
        let written = spawn_blocking(move || {
            let mut writer = FileWriter::new(&rows.table)?;
            writer.write(rows.count(), |row, column| rows.cell(row, column))?;
            writer.finish()
        });
        self.stage(&new.table, &new.dataset, written.await??).await
    }

    /// Removes `all`, which are of one table and one dataset.
    pub(crate) async fn remove(&mut self, all: &[&OldRows]) -> Result<(), Failure> {
        let Some(OldRows { table, dataset, .. }) = all.first() else { return Ok(()) };
        let mut files = self.files_of(table, dataset).await?;
        files.retain(|file| all.iter().any(|old| old.slots.overlaps(file.name.slots)));
        if files.is_empty() {
            return Ok(());
        }
        let filters = Arc::new(Vec::from_iter(all.iter().map(|old| Filter::of(old))));
        for DataFile { name, meta } in files {
            let takes_all =
                |it: &Filter| it.keys.is_none() && it.slots.hull(name.slots) == it.slots;
            if !filters.iter().any(takes_all) {
                let file = self.place.read(&meta.location).await?;
                let schema = table.clone();
                let filters = Arc::clone(&filters);
                match spawn_blocking(move || without(file, &schema, &filters)).await?? {
                    Rest::All => continue,
                    Rest::Some(written) => self.stage(table, dataset, written).await?,
                }
            }
            self.plan.deleted.push(meta.location.into());
        }
        Ok(())
    }

    /// Merges the longest run of small files. Returns their slots, unless there is no such run.
    pub(crate) async fn merge(
        &mut self,
        table: &StoredTable,
        dataset: &str,
    ) -> Result<Option<Slots>, Failure> {
        let files = self.files_of(table, dataset).await?;
        let may_join = |a: &DataFile, b: &DataFile| {
            a.meta.size.max(b.meta.size) < SMALL_BYTES && a.name.slots.last < b.name.slots.first
        };
        let Some(run) = files
            .chunk_by(may_join)
            .map(worth_merging)
            .max_by_key(|run| run.len())
            .filter(|run| run.len() > 1)
        else {
            return Ok(None);
        };
        let (send, mut inputs) = tokio::sync::mpsc::channel::<(Bytes, Slots)>(1);
        let schema = table.clone();
        let merging = spawn_blocking(move || {
            let mut writer = FileWriter::new(&schema)?;
            while let Some((file, slots)) = inputs.blocking_recv() {
                writer.append(file, slots)?;
            }
            writer.finish()
        });
        for DataFile { name, meta } in run {
            if send.send((self.place.read(&meta.location).await?, name.slots)).await.is_err() {
                // It has failed, and says why below.
                break;
            }
            self.plan.deleted.push(meta.location.to_string());
        }
        drop(send);
        let merged = merging.await??;
        let slots = merged.as_ref().map(|merged| merged.slots);
        self.stage(table, dataset, merged).await.map(|()| slots)
    }

    /// In the order of their slots.
    async fn files_of(&self, table: &StoredTable, dataset: &str) -> Result<Vec<DataFile>, Failure> {
        let named = |meta: ObjectMeta| {
            Some(DataFile { name: FileName::parse(meta.location.filename()?)?, meta })
        };
        let mut files =
            Vec::from_iter(self.place.list(&table.name).await?.into_iter().filter_map(named));
        files.retain(|file| file.name.is_of(dataset));
        files.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(files)
    }

    async fn stage(
        &mut self,
        table: &StoredTable,
        dataset: &str,
        written: Option<Written>,
    ) -> Result<(), Failure> {
        let Some(Written { file, slots }) = written else { return Ok(()) };
        let position = self.plan.added.len();
        self.place.upload(&staged_file(self.id, position), file).await?;
        let name = FileName::new(slots, dataset, format!("{}_{position}", self.id));
        self.plan.added.push(format!("{}/{name}", table.name));
        Ok(())
    }
}

/// Its name does not end in `.parquet`, so no glob finds it.
pub(crate) fn staged_file(id: &str, position: usize) -> Path {
    format!("{STAGED}/{id}/{position}").into()
}

/// The part of a run of small files to merge now. A file waits until those after it outweigh it, so
/// that no row is rewritten more than a few times.
fn worth_merging(mut run: &[DataFile]) -> &[DataFile] {
    let bytes = |files: &[DataFile]| files.iter().map(|file| file.meta.size).sum::<u64>();
    while let [first, rest @ ..] = run
        && first.meta.size > bytes(rest)
    {
        run = rest;
    }
    let mut total = 0;
    let fits = |file: &&DataFile| {
        total += file.meta.size;
        total <= MERGED_BYTES
    };
    &run[..run.iter().take_while(fits).count()]
}

/// What stays of a file.
enum Rest {
    All,
    /// `None` if no row does.
    Some(Option<Written>),
}

fn without(file: Bytes, table: &StoredTable, filters: &[Filter]) -> Result<Rest, Failure> {
    let mut writer = FileWriter::new(table)?;
    let mut loses_a_row = false;
    FileReader::new(file)?.for_each_row(table, |row| {
        if filters.iter().any(|filter| filter.takes(&row[..table.key().len()])) {
            loses_a_row = true;
            return Ok(());
        }
        writer.push(row)
    })?;
    Ok(if loses_a_row { Rest::Some(writer.finish()?) } else { Rest::All })
}

impl Filter {
    fn of(old: &OldRows) -> Self {
        let keys_of = |new: &Arc<NewRows>| {
            let key = |row| key_of((0..new.table.key_length).map(|column| new.cell(row, column)));
            Vec::from_iter((0..new.count()).map(key))
        };
        let keys = old.with_keys_of.as_ref().map(|all| all.iter().flat_map(keys_of).collect());
        Self { slots: old.slots, keys }
    }

    fn takes(&self, key: &[Cell]) -> bool {
        let is_in_its_slots =
            key.first().and_then(Cell::number).is_some_and(|it| self.slots.contains(it));
        is_in_its_slots && self.keys.as_ref().is_none_or(|keys| keys.contains(&key_of(key)))
    }
}

fn key_of<'a>(cells: impl IntoIterator<Item = &'a Cell>) -> String {
    format!("{:?}", Vec::from_iter(cells))
}
