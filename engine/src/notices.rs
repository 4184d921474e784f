//! What a store has to tell its user beside the result of a call.

use crate::process::Mutex;

/// What the store mended by itself, or failed to do without harm to any commit.
#[derive(Default)]
pub(crate) struct Notices(Mutex<Vec<String>>);

impl Notices {
    /// Adds a notice, unless the same one is waiting to be taken.
    pub fn add(&self, notice: String) {
        let mut notices = self.0.lock();
        if !notices.contains(&notice) {
            notices.push(notice);
        }
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}
