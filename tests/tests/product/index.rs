//! Publishing the index: what is durable when, and what is said where it fails.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::DirEntry;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use vintagedb::internals::{Access, Disk, DiskFile, OsDisk, Tuning, open_options};
use vintagedb::{Mode, Store};
use vintagedb_tests::files::scratch;

/// The generations that other processes can find.
fn generations(index: &Path) -> usize {
    let names = std::fs::read_dir(index)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.starts_with('0')).count()
}

/// The real disk, with a note of each sync and rename in the index, and of the generations at that
/// moment.
#[derive(Debug, Clone)]
struct WatchedDisk {
    index: PathBuf,
    steps: Arc<Mutex<Vec<String>>>,
    refuses_renames: Arc<Mutex<bool>>,
}

impl WatchedDisk {
    fn open_store(dir: &Path) -> (Store, Self) {
        let disk = Self {
            index: dir.join("index"),
            steps: Arc::default(),
            refuses_renames: Arc::default(),
        };
        let tuning = Tuning {
            publish_commits: 0,
            ..Tuning::default()
        };
        (
            open_options(tuning, Arc::new(disk.clone()))
                .open(dir)
                .unwrap(),
            disk,
        )
    }

    fn note(&self, step: &str, path: &Path) {
        if path.starts_with(&self.index) {
            let name = path
                .file_name()
                .unwrap()
                .to_str()
                .unwrap()
                .split('-')
                .next()
                .unwrap();
            self.steps.lock().unwrap().push(format!(
                "{step} {name}, beside {}",
                generations(&self.index)
            ));
        }
    }
}

impl Disk for WatchedDisk {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(WatchedFile {
            file: OsDisk.open(path, access)?,
            path: path.into(),
            disk: self.clone(),
        }))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        OsDisk.create_dir(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        if *self.refuses_renames.lock().unwrap() {
            return Err(io::Error::other("simulated I/O error"));
        }
        self.note("rename", from);
        OsDisk.rename(from, to)
    }

    fn exchange(&self, one: &Path, other: &Path) -> io::Result<()> {
        OsDisk.exchange(one, other)
    }

    fn free_bytes(&self, path: &Path) -> io::Result<u64> {
        OsDisk.free_bytes(path)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        OsDisk.remove(path)
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        self.note("sync", path);
        OsDisk.sync_dir(path)
    }
}

struct WatchedFile {
    file: Box<dyn DiskFile>,
    path: PathBuf,
    disk: WatchedDisk,
}

impl DiskFile for WatchedFile {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.file.read_at(offset, bytes)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.write_at(offset, bytes)
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.file.truncate(len)
    }

    fn sync(&self) -> io::Result<()> {
        self.disk.note("sync", &self.path);
        self.file.sync()
    }

    fn map(&self, len: u64) -> io::Result<Bytes> {
        self.file.map(len)
    }
}

#[test]
fn a_generation_is_durable_before_the_one_before_it_is_deleted() {
    let dir = scratch();
    let (store, disk) = WatchedDisk::open_store(dir.path());
    store.create_library("first", Mode::Merge).unwrap();
    disk.steps.lock().unwrap().clear();
    store.create_library("second", Mode::Merge).unwrap();
    assert_eq!(
        *disk.steps.lock().unwrap(),
        [
            "sync SEAL, beside 1",
            "sync tmp, beside 1",
            "rename tmp, beside 1",
            "sync index, beside 2"
        ]
    );
    assert_eq!(generations(&disk.index), 1);
}

#[test]
fn a_failure_to_publish_is_told_once_and_harms_no_commit() {
    let dir = scratch();
    let (store, disk) = WatchedDisk::open_store(dir.path());
    let commit = |name: &str, is_refused: bool| {
        *disk.refuses_renames.lock().unwrap() = is_refused;
        store.create_library(name, Mode::Merge).unwrap();
        store.take_notices().join("\n")
    };
    assert!(commit("a", true).contains("the index could not be saved"));
    assert_eq!([commit("b", true), commit("c", false)], ["", ""]);
    assert!(commit("d", true).contains("simulated I/O error"));
    assert_eq!(
        Store::open(dir.path()).unwrap().libraries().unwrap().len(),
        4
    );
}

#[test]
fn the_directory_that_opening_a_deleted_generation_leaves_is_passed_over() {
    let dir = scratch();
    let store = Store::open(dir.path()).unwrap();
    store.create_library("macro", Mode::Merge).unwrap();
    drop(store);
    std::fs::create_dir(dir.path().join("index/00000000000000000001-ffffffff")).unwrap();

    let store = Store::open(dir.path()).unwrap();
    assert_eq!(store.take_notices(), Vec::<String>::new());
    assert_eq!(store.libraries().unwrap().len(), 1);
}

/// The names of the table files in the one generation.
fn tables(index: &Path) -> BTreeSet<OsString> {
    let list = |dir: &Path| std::fs::read_dir(dir).unwrap().map(Result::unwrap);
    let is_published = |entry: &DirEntry| entry.file_name().to_string_lossy().starts_with('0');
    let files = list(index)
        .filter(is_published)
        .flat_map(|it| list(&it.path()));
    let names = files.map(|file| file.file_name());
    names
        .filter(|name| name.to_string_lossy().ends_with(".sst"))
        .collect()
}

#[test]
fn a_large_index_is_merged_beside_the_commits_and_loses_none_of_them() {
    let dir = scratch();
    let index = dir.path().join("index");
    let tuning = Tuning {
        publish_commits: 0,
        merge_bytes: 0,
        ..Tuning::default()
    };
    let open = || {
        open_options(tuning, Arc::new(OsDisk))
            .open(dir.path())
            .unwrap()
    };
    let store = open();
    let create = |number| {
        drop(
            store
                .create_library(&format!("l{number}"), Mode::Merge)
                .unwrap(),
        )
    };
    (0..5).for_each(create);
    assert_eq!(tables(&index).len(), 5, "a commit has merged tables");

    (5..60).for_each(create);
    store.verify().unwrap();
    drop(store);
    assert!(tables(&index).len() < 20, "{:?}", tables(&index));
    assert_eq!(std::fs::read_dir(&index).unwrap().count(), 2);
    let store = open();
    assert_eq!(store.take_notices(), Vec::<String>::new());
    assert_eq!(store.libraries().unwrap().len(), 60);
    store.verify().unwrap();
}
