//! Undoing a commit.

use vintagedb_format::log::Record;

use crate::Result;
use crate::view::View;

impl View {
    pub fn apply_revert(&mut self, commit: u64) -> Result<()> {
        if let Some(earlier) = self.commit_entry(commit)?.reverted_by {
            return Err(invalid!("commit {commit} was already reverted, by commit {earlier}"));
        }
        let (mut vintages, mut panels) = (Vec::new(), std::collections::BTreeSet::new());
        self.read_commit(commit)?.for_each_record(|_, record| {
            match record {
                Record::Vintage(vintage) => vintages.push(vintage),
                Record::Panel(change) => drop(panels.insert(change.name)),
                _ => {}
            }
            Ok(())
        })?;
        if vintages.is_empty() && panels.is_empty() {
            return Err(invalid!(
                "commit {commit} stored no vintage and no panel change, so it cannot be reverted; to get back what \
                 was there before it, read at commit {} and write that again",
                commit - 1
            ));
        }
        panels.iter().try_for_each(|name| self.revert_panel(commit, name))?;
        self.revert_vintages(commit, vintages)?;
        self.mark_reverted(commit)
    }
}
