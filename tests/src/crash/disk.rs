//! The real disk, with a record of every operation that changes it, and a fault at one of them if
//! asked.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use vintagedb::internals::{Access, Disk, DiskFile, OsDisk};

/// What reading a bad sector fails with.
const EIO: i32 = 5;

/// A file or directory, whatever its name. The directory that all lie in is 0.
pub type Node = usize;

#[derive(Debug, Clone)]
pub enum Operation {
    /// Gives a node a name in a directory, takes another name away, or both at once.
    Link {
        to: Option<(Node, PathBuf, Node)>,
        from: Option<(Node, PathBuf)>,
    },
    /// Gives each of two names its node, in one step. A sync of the first one's directory keeps it.
    Exchange([(Node, PathBuf, Node); 2]),
    Write(Node, u64, Vec<u8>),
    Truncate(Node, u64),
    Sync(Node),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// This operation fails.
    Error(usize),
    /// This operation writes half and fails, and every later one that needs room fails too.
    Full(usize),
    /// The log's syncs do nothing, as if the engine had none.
    LogNeverSynced,
    /// The sync that follows an exchange of directories does nothing.
    ExchangeNeverSynced,
}

#[derive(Debug, Default)]
pub struct State {
    pub operations: Vec<Operation>,
    pub directories: Vec<Node>,
    pub fault: Option<Fault>,
    /// Operations tried, failed ones too.
    pub tried: usize,
    /// The room that the disk says it has, in place of the truth.
    pub free_bytes: Option<u64>,
    /// A byte that cannot be read, by its file and offset.
    pub bad_byte: Option<(Node, u64)>,
    nodes: HashMap<PathBuf, Node>,
}

#[derive(Debug, Clone)]
pub struct RecordingDisk(pub Arc<Mutex<State>>);

impl RecordingDisk {
    pub fn new(root: &Path, fault: Option<Fault>) -> Self {
        Self(Arc::new(Mutex::new(State {
            nodes: [(root.into(), 0)].into(),
            directories: vec![0],
            fault,
            ..State::default()
        })))
    }

    pub fn recorded(&self) -> usize {
        self.0.lock().unwrap().operations.len()
    }

    /// Flips a bit of a file for good. That is no operation of the engine's, and cannot fail.
    pub fn flip(&self, path: &Path, offset: u64) {
        let file = OsDisk.open(path, Access::Write).unwrap();
        let mut byte = [0];
        file.read_at(offset, &mut byte).unwrap();
        byte[0] ^= 1 << (offset % 8);
        file.write_at(offset, &byte).unwrap();
        self.record(Operation::Write(self.node(path), offset, byte.into()));
        self.record(Operation::Sync(self.node(path)));
    }

    fn place(&self, path: &Path) -> (Node, PathBuf) {
        (
            self.node(path.parent().unwrap()),
            path.file_name().unwrap().into(),
        )
    }

    pub fn node(&self, path: &Path) -> Node {
        self.0.lock().unwrap().nodes[path]
    }

    /// The nodes at and under one path, by the paths that they would have at another.
    fn moved(&self, from: &Path, to: &Path) -> Vec<(PathBuf, Node)> {
        let state = self.0.lock().unwrap();
        let new_path = |path: &Path| Some(to.join(path.strip_prefix(from).ok()?));
        let nodes = state.nodes.iter();
        nodes
            .filter_map(|(path, node)| Some((new_path(path)?, *node)))
            .collect()
    }

    fn follows_an_exchange_that_is_never_synced(&self) -> bool {
        let state = self.0.lock().unwrap();
        let follows = matches!(state.operations.last(), Some(Operation::Exchange(_)));
        follows && state.fault == Some(Fault::ExchangeNeverSynced)
    }

    /// Counts an operation, and fails it if its turn has come.
    fn permit(&self, needs_room: bool) -> io::Result<()> {
        let mut state = self.0.lock().unwrap();
        state.tried += 1;
        match state.fault {
            Some(Fault::Error(at)) if at + 1 == state.tried => {
                Err(io::Error::other("simulated I/O error"))
            }
            Some(Fault::Full(at)) if at + 1 == state.tried || (at < state.tried && needs_room) => {
                Err(io::ErrorKind::StorageFull.into())
            }
            _ => Ok(()),
        }
    }

    fn record(&self, operation: Operation) {
        self.0.lock().unwrap().operations.push(operation);
    }

    fn add(&self, path: &Path) -> Node {
        let ((parent, name), node) = (self.place(path), self.recorded() + 1);
        self.0.lock().unwrap().nodes.insert(path.into(), node);
        self.record(Operation::Link {
            to: Some((parent, name, node)),
            from: None,
        });
        node
    }
}

/// RocksDB writes the index behind this disk's back, so a power cut has its own way with it.
fn is_in_index(path: &Path) -> bool {
    path.components().any(|part| part.as_os_str() == "index")
}

impl Disk for RecordingDisk {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>> {
        if is_in_index(path) {
            return OsDisk.open(path, access);
        }
        if access == Access::Create {
            self.permit(true)?;
        }
        let file = OsDisk.open(path, access)?;
        let node = if access == Access::Create {
            self.add(path)
        } else {
            self.node(path)
        };
        Ok(Box::new(RecordingFile {
            file,
            node,
            disk: self.clone(),
            is_log: path.extension().is_some_and(|ending| ending == "vlog"),
        }))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.permit(true).and_then(|()| OsDisk.create_dir(path))?;
        let node = self.add(path);
        self.0.lock().unwrap().directories.push(node);
        Ok(())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        if is_in_index(to) {
            return OsDisk.rename(from, to);
        }
        self.permit(false).and_then(|()| OsDisk.rename(from, to))?;
        let (parent, name) = self.place(to);
        self.record(Operation::Link {
            to: Some((parent, name, self.node(from))),
            from: Some(self.place(from)),
        });
        let moved = self.moved(from, to);
        self.0.lock().unwrap().nodes.extend(moved);
        Ok(())
    }

    fn exchange(&self, one: &Path, other: &Path) -> io::Result<()> {
        self.permit(false)
            .and_then(|()| OsDisk.exchange(one, other))?;
        let pairs = [(one, other), (other, one)];
        self.record(Operation::Exchange(pairs.map(|(to, from)| {
            let (parent, name) = self.place(to);
            (parent, name, self.node(from))
        })));
        let moved = pairs.map(|(to, from)| self.moved(from, to));
        self.0.lock().unwrap().nodes.extend(moved.concat());
        Ok(())
    }

    fn free_bytes(&self, path: &Path) -> io::Result<u64> {
        let free = self.0.lock().unwrap().free_bytes;
        free.map_or_else(|| OsDisk.free_bytes(path), Ok)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.permit(false).and_then(|()| OsDisk.remove(path))?;
        self.record(Operation::Link {
            to: None,
            from: Some(self.place(path)),
        });
        Ok(())
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        if is_in_index(path) || self.follows_an_exchange_that_is_never_synced() {
            return Ok(());
        }
        self.permit(false)
            .map(|()| self.record(Operation::Sync(self.node(path))))
    }
}

struct RecordingFile {
    file: Box<dyn DiskFile>,
    node: Node,
    disk: RecordingDisk,
    is_log: bool,
}

impl RecordingFile {
    fn check_readable(&self, offsets: Range<u64>) -> io::Result<()> {
        match self.disk.0.lock().unwrap().bad_byte {
            Some((node, at)) if node == self.node && offsets.contains(&at) => {
                Err(io::Error::from_raw_os_error(EIO))
            }
            _ => Ok(()),
        }
    }
}

impl DiskFile for RecordingFile {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.check_readable(offset..offset + bytes.len() as u64)?;
        self.file.read_at(offset, bytes)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let permitted = self.disk.permit(true);
        let bytes = if permitted.is_ok() {
            bytes
        } else {
            &bytes[..bytes.len() / 2]
        };
        self.file.write_at(offset, bytes)?;
        self.disk
            .record(Operation::Write(self.node, offset, bytes.into()));
        permitted
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.disk
            .permit(false)
            .and_then(|()| self.file.truncate(len))
            .map(|()| self.disk.record(Operation::Truncate(self.node, len)))
    }

    fn sync(&self) -> io::Result<()> {
        if self.is_log && self.disk.0.lock().unwrap().fault == Some(Fault::LogNeverSynced) {
            return Ok(());
        }
        self.disk
            .permit(false)
            .map(|()| self.disk.record(Operation::Sync(self.node)))
    }

    fn map(&self, len: u64) -> io::Result<Bytes> {
        self.check_readable(0..len)?;
        self.file.map(len)
    }
}
