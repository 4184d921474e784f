//! Saying what a salvage has lost.

use std::ops::{Range, RangeInclusive};

use vintagedb_format::log::{Record, Repacked, Target, Vintage};

use crate::schema::{Place, describe};
use crate::upkeep::rewrite::{Item, symbol_target};
use crate::{Error, Time};

/// The losses so far, in words.
#[derive(Default)]
pub(super) struct Losses {
    lines: Vec<String>,
    /// The commits that the last line is about, if nothing is left of them.
    whole_commits: Option<RangeInclusive<u64>>,
}

impl Losses {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn add(&mut self, line: String) {
        self.lines.push(line);
        self.whole_commits = None;
    }

    /// Something of a commit, and the error that kept it out.
    pub fn add_part(&mut self, commit: u64, what: &str, error: &Error) {
        self.add(format!("commit {commit}, {what}: {}", cause(error)));
    }

    /// A commit of which nothing is left. Neighbours share a line.
    pub fn add_whole(&mut self, commit: u64) {
        let before = self
            .whole_commits
            .take()
            .filter(|it| it.end() + 1 == commit);
        let records = match &before {
            Some(before) => {
                self.lines.pop();
                format!("commits {} to {commit}: their records", before.start())
            }
            None => format!("commit {commit}: its records"),
        };
        self.add(format!("{records} are damaged, missing or unfinished"));
        self.whole_commits = Some(before.map_or(commit, |it| *it.start())..=commit);
    }

    /// Repacked vintages that could be kept only as stored by the last of their commits.
    pub fn add_moved(&mut self, commits: RangeInclusive<u64>, target: &Target) {
        let (first, last) = commits.into_inner();
        self.add(format!(
            "commits {first} to {last}: which of them stored each vintage of {}; all count from \
             commit {last}",
            describe(target)
        ));
    }

    pub fn into_lines(self) -> Vec<String> {
        self.lines
    }
}

/// What has to be known of an item once it has failed to be copied.
pub(super) struct Summary {
    pub name: String,
    pub targets: Vec<Target>,
    /// The vintages that it stores.
    pub versions: Vec<(Target, Range<u64>)>,
    /// The symbol to which it adds keys.
    pub keys_of: Option<Target>,
}

impl Summary {
    pub fn of(item: &Item) -> Self {
        let versions = match &item.head {
            Record::Vintage(it) | Record::FurtherVintage(it) => vec![(it.version, 1)],
            Record::Bundle(bundle) | Record::Repacked(Repacked { bundle, .. }) => {
                Vec::from_iter(bundle.symbols.iter().map(|it| (it.version, it.vintages)))
            }
            _ => Vec::new(),
        };
        let versions = versions
            .into_iter()
            .map(|(first, count)| first..first.saturating_add(count.into()));
        Self {
            name: describe_item(item),
            targets: item.targets(),
            versions: item.targets().into_iter().zip(versions).collect(),
            keys_of: item
                .target()
                .filter(|_| matches!(item.head, Record::Keys(_))),
        }
    }
}

pub(super) fn describe_vintage(target: &Target, Place { as_of, version }: Place) -> String {
    let as_of = Time::from_nanos(as_of);
    format!("version {version} (as of {as_of}) of {}", describe(target))
}

fn describe_item(item: &Item) -> String {
    let targets: Vec<String> = item.targets().iter().map(describe).collect();
    let target = targets.join(", ");
    match &item.head {
        Record::Bundle(bundle) | Record::Repacked(Repacked { bundle, .. }) => {
            let vintages: u64 = bundle.symbols.iter().map(|it| u64::from(it.vintages)).sum();
            format!("{vintages} vintages of {target}")
        }
        Record::Fetch { library, .. } => format!("the time of a ruled load of {library:?}"),
        Record::Vintage(vintage) | Record::FurtherVintage(vintage) => {
            let Vintage { as_of, version, .. } = *vintage;
            describe_vintage(
                &symbol_target(&vintage.library, &vintage.symbol),
                Place { as_of, version },
            )
        }
        Record::Panel(change) => format!("{} on {target}", change.operation),
        Record::Revert { commit } => format!("the revert of commit {commit}"),
        Record::Pin { name, .. } => format!("pin {name:?}"),
        Record::Keys(_) => format!("new keys of {target}"),
        Record::Metadata(_) => format!("metadata of {target}"),
        Record::Settings { .. } => format!("the settings of {target}"),
        _ => format!("a record {target}"),
    }
}

/// The part of an error that says what is wrong, without its advice to run salvage.
pub(super) fn cause(error: &Error) -> &str {
    error.message().split(". ").next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lost_commits_are_named_as_one_or_as_a_range() {
        let mut losses = Losses::default();
        [2, 4, 5, 6]
            .into_iter()
            .for_each(|commit| losses.add_whole(commit));
        assert_eq!(
            losses.into_lines(),
            [
                "commit 2: its records are damaged, missing or unfinished",
                "commits 4 to 6: their records are damaged, missing or unfinished"
            ]
        );
    }

    #[test]
    fn a_cause_ends_before_the_advice() {
        let error = corrupt!("1.chunk is damaged. Run salvage");
        assert_eq!(cause(&error), "1.chunk is damaged");
    }
}
