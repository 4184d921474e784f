//! The writer's lock. The kernel holds it, so a killed process leaves none behind.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::error::AtPath;
use crate::process::FileLock;
use crate::{Error, ErrorKind, Result, interrupt};

pub(crate) const FILE: &str = "LOCK";
const POLL: Duration = Duration::from_micros(500);
const LEAST_WAIT: Duration = Duration::from_millis(20);

/// Held for one transaction. Each lock opens the file anew, so threads exclude each other as
/// processes do.
pub(crate) struct WriteLock(FileLock);

impl WriteLock {
    pub fn take(root: &Path, timeout: Duration) -> Result<Self> {
        let since = Instant::now();
        let path = root.join(FILE);
        let file = OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)
            .at(&path)?;
        let lock = FileLock::new(file);
        // The directory is a turnstile that the next writer holds while it waits. Without it, a
        // writer in a loop would take the lock again before a waiting one woke up.
        let turnstile = FileLock::open(root).at(root)?;
        wait_for(turnstile.file(), root, since, timeout)?;
        wait_for(lock.file(), root, since, timeout)?;
        drop(turnstile);
        // The number only serves a waiting writer's message.
        let holder = format!("{:10}\n", std::process::id());
        let _ = lock.file().write_all_at(holder.as_bytes(), 0);
        Ok(Self(lock))
    }

    /// Whether a writer is at work right now.
    pub fn is_held(root: &Path) -> bool {
        let Ok(probe) = FileLock::open(&root.join(FILE)) else {
            return false;
        };
        matches!(
            probe.file().try_lock_shared(),
            Err(TryLockError::WouldBlock)
        )
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        if self.0.is_ours() {
            let _ = self.0.file().set_len(0);
        }
    }
}

fn wait_for(file: &File, root: &Path, since: Instant, timeout: Duration) -> Result<()> {
    // A reader's probe holds the lock for an instant, which must not turn away a writer that asked
    // not to wait.
    let patience = timeout.max(LEAST_WAIT);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error).at(root),
            Err(TryLockError::WouldBlock) => {}
        }
        if since.elapsed() >= patience {
            return Err(busy(root, timeout));
        }
        std::thread::sleep(POLL);
        interrupt::check()?;
    }
}

fn busy(root: &Path, timeout: Duration) -> Error {
    let noted = fs::read_to_string(root.join(FILE)).unwrap_or_default();
    let message = format!(
        "{} is being written by {}; waited {:.1} s. Let it finish, or raise the timeout",
        root.display(),
        describe_holder(&noted, std::process::id()),
        timeout.as_secs_f64()
    );
    Error::new(ErrorKind::Busy, message)
}

/// Who holds the lock, going by the text in its file.
fn describe_holder(noted: &str, this_process: u32) -> String {
    match noted.trim().parse::<u32>() {
        Ok(process) if process == this_process => {
            format!("an open transaction of this process ({process})")
        }
        Ok(process) => format!("process {process}"),
        Err(_) => "another process".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_holder_is_named_as_far_as_it_is_known() {
        assert_eq!(describe_holder("        12\n", 7), "process 12");
        assert_eq!(
            describe_holder("         7\n", 7),
            "an open transaction of this process (7)"
        );
        assert_eq!(describe_holder("", 7), "another process");
    }
}
