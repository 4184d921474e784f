//! Locks that a forked child can use.
//!
//! These keep all their state in themselves. The crate `parking_lot` would not do: its locks share
//! one table, which a thread of the parent may hold at a fork. A panic does not poison them.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{MutexGuard, PoisonError, RwLockReadGuard, RwLockWriteGuard};

/// A lock for one thread at a time.
#[derive(Debug, Default)]
pub struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    /// An unlocked one.
    pub const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    /// Waits for the lock.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A lock for one writer or many readers.
pub(crate) struct RwLock<T>(std::sync::RwLock<T>);

impl<T> RwLock<T> {
    pub fn new(value: T) -> Self {
        Self(std::sync::RwLock::new(value))
    }

    pub fn read(&self) -> RwLockReadGuard<'_, T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, T> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A file or directory to lock, which is unlocked on drop.
///
/// Closing it would not be enough: a child that was forked meanwhile has it open too, and would
/// keep the lock for as long as it lives.
pub(crate) struct FileLock {
    file: File,
    process: u32,
}

impl FileLock {
    pub fn new(file: File) -> Self {
        Self {
            file,
            process: std::process::id(),
        }
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        File::open(path).map(Self::new)
    }

    /// Waits until nobody else holds the lock.
    pub fn exclusive(path: &Path) -> io::Result<Self> {
        let lock = Self::open(path)?;
        lock.file.lock()?;
        Ok(lock)
    }

    /// Waits until nobody holds the lock exclusively.
    pub fn shared(path: &Path) -> io::Result<Self> {
        let lock = Self::open(path)?;
        lock.file.lock_shared()?;
        Ok(lock)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// False in a forked child, which must neither use its parent's lock nor free it.
    pub fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        if self.is_ours() {
            let _ = self.file.unlock();
        }
    }
}
