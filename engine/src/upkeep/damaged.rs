//! Opening the files of a store that may not open as a store.

use std::path::Path;
use std::sync::Arc;

use vintagedb_format::log::StoreId;

use crate::panel::{self, ChunkInFile};
use crate::storage::index::{self, acknowledged};
use crate::storage::log::{Log, Remains};
use crate::storage::{Files, State};
use crate::store::existing_root;
use crate::{OpenOptions, Result};

pub(super) struct Damaged {
    /// Its files, without any index.
    pub state: State,
    /// The last commit that `index/ACKNOWLEDGED` names.
    pub acknowledged: u64,
}

impl Damaged {
    /// `likely` is the id that it has if nothing sound says so.
    pub fn open(path: &Path, options: &OpenOptions, likely: Option<StoreId>) -> Result<Self> {
        let root = existing_root(path)?;
        let index_dir = root.join(index::DIR);
        let noted = acknowledged::read_any(&index_dir).map(|(store, _)| store);
        let log = Log::open_damaged(
            options.disk.clone(),
            &root,
            noted.or(likely),
            &options.tuning,
        )?;
        Ok(Self {
            acknowledged: acknowledged::read(&index_dir, &log.id),
            state: State::empty(Files::new(root, log, options.tuning, Arc::default())),
        })
    }

    pub fn log(&self) -> &Log {
        &self.state.files.log
    }

    /// Shows `visit` each chunk that the sound records of a commit have in files.
    pub fn for_each_chunk(
        &self,
        remains: &Remains,
        mut visit: impl FnMut(ChunkInFile),
    ) -> Result<()> {
        let panels = panel::Reader::new(&self.state);
        remains.for_each_record(|record| {
            if let Some(found) = record.and_then(|it| panels.chunk_in_file(&it)) {
                visit(found);
            }
            Ok(())
        })
    }

    /// Whether some remains are known to be those of a commit, and not of one that was given up.
    pub fn was_committed(&self, remains: &Remains) -> bool {
        remains.closing.is_some() || remains.is_followed || remains.number <= self.acknowledged
    }
}
