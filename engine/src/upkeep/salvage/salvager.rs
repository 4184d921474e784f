//! Copying what is left of each commit, and restoring or listing the rest.

use std::collections::HashSet;

use vintagedb_format::log::{Record, Target};

use super::evidence::{Evidence, Witnessed};
use super::losses::{Losses, Summary, describe_vintage};
use super::standing::{Broken, builds_on_loss};
use crate::schema::{VintageEntry, describe};
use crate::storage::State;
use crate::storage::log::Remains;
use crate::store::Draft;
use crate::upkeep::rewrite::{Gatherer, Item, NewStore};
use crate::{Error, ErrorKind, Result, Transaction};

pub(super) struct Salvager<'a> {
    /// The damaged store's files, without its index.
    pub source: &'a State,
    evidence: Option<Evidence>,
    new: &'a NewStore,
    pub broken: Broken,
    pub losses: Losses,
    /// The last commit that the log says it has.
    pub rewritten_through: u64,
    /// The last of the commits up to there that has lost records of which nothing is known.
    last_lost_in_rewrite: Option<u64>,
    pub current: Current,
}

/// The commit that is being copied.
#[derive(Default)]
pub(super) struct Current {
    pub number: u64,
    has_lost_records: bool,
    /// What it has changed so far that a lost record could have changed again unnoticed.
    pub exposed: HashSet<Target>,
    /// The versions that are listed as lost.
    lost: HashSet<(Target, u64)>,
}

/// What came of asking the index for the vintages that a symbol lacks.
#[derive(PartialEq)]
enum Restoration {
    /// Each is logged, or listed as lost.
    Settled,
    /// The index cannot even say which they are.
    Unknown,
}

/// The vintages of one symbol that the index has and the new store lacks.
struct Missing {
    held: Witnessed,
    vintages: Vec<VintageEntry>,
}

impl Missing {
    /// Those before the version `end`, of the symbol that has a name at a commit.
    fn find(
        draft: &mut Draft,
        evidence: &Evidence,
        target: &Target,
        commit: u64,
        end: u64,
    ) -> Result<Self> {
        let held = evidence
            .symbol(target, commit)?
            .ok_or_else(builds_on_loss)?;
        let vintages = evidence.missing(draft, &held, end)?;
        Ok(Self { held, vintages })
    }
}

/// Whether an error says nothing against what was being copied.
fn is_fatal(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Io | ErrorKind::Busy)
}

/// Runs one step. The inner error is a refusal, after which the commit goes on without it.
fn attempt<T>(
    transaction: &mut Transaction,
    step: impl FnOnce(&mut Draft) -> Result<T>,
) -> Result<Result<T>> {
    // Damage to the old index is no reason to rebuild the new one.
    let outside_index = |error: Error| Error::new(error.kind(), error.message());
    match transaction.step(|draft| step(draft).map_err(outside_index)) {
        Err(error) if is_fatal(&error) => Err(error),
        done => Ok(done),
    }
}

impl<'a> Salvager<'a> {
    pub fn new(source: &'a State, evidence: Option<Evidence>, new: &'a NewStore) -> Self {
        Self {
            source,
            evidence,
            new,
            broken: Broken::default(),
            losses: Losses::default(),
            rewritten_through: 0,
            last_lost_in_rewrite: None,
            current: Current::default(),
        }
    }

    pub fn has_evidence_of(&self, commit: u64) -> bool {
        self.evidence
            .as_ref()
            .is_some_and(|it| commit <= it.last_commit())
    }

    /// That of the commit which is being copied.
    fn evidence(&self) -> Option<&Evidence> {
        self.evidence
            .as_ref()
            .filter(|_| self.has_evidence_of(self.current.number))
    }

    /// Makes the commits that are left, up to `last` at least, and returns the losses.
    pub fn finish(mut self, last: u64) -> Result<Vec<String>> {
        let indexed = self.evidence.as_ref().map_or(0, Evidence::last_commit);
        self.skip_to(last.max(indexed).max(self.rewritten_through))?;
        if let Some(commit) = self.last_lost_in_rewrite {
            self.losses.add(format!(
                "maybe small vintages of any commit before {commit}, which were repacked into later \
                 ones; `vintagedb status` shows how far each symbol reaches"
            ));
        }
        Ok(self.losses.into_lines())
    }

    pub fn copy_commit(&mut self, remains: &Remains) -> Result<()> {
        self.evidence.take_if(|evidence| !evidence.fits(remains));
        self.skip_to(remains.number - 1)?;
        self.make_commit(Some(remains))
    }

    /// Makes the commits of which the log has nothing, up to this one.
    fn skip_to(&mut self, last: u64) -> Result<()> {
        (self.new.commits()?..last).try_for_each(|_| self.make_commit(None))
    }

    fn make_commit(&mut self, remains: Option<&Remains>) -> Result<()> {
        let number = self.new.commits()? + 1;
        self.current = Current {
            number,
            has_lost_records: remains.is_none(),
            ..Current::default()
        };
        let logged_at = remains.and_then(|it| it.closing).map(|it| it.committed_at);
        let committed_at = logged_at.or_else(|| self.evidence()?.committed_at(number));
        self.new.commit(committed_at.unwrap_or(0), |transaction| {
            if let Some(remains) = remains {
                self.copy_records(transaction, remains)?;
            }
            match self.current.has_lost_records {
                true => self.make_up_for_lost_records(transaction),
                false => Ok(()),
            }
        })
    }

    fn copy_records(&mut self, transaction: &mut Transaction, remains: &Remains) -> Result<()> {
        let mut gatherer = Gatherer::default();
        remains.for_each_record(|record| {
            let Some(record) = record else {
                return self.note_lost_records(transaction, gatherer.finish());
            };
            gatherer
                .push(record)
                .map_or(Ok(()), |it| self.copy_or_give_up(transaction, it))
        })?;
        gatherer
            .finish()
            .map_or(Ok(()), |it| self.copy_or_give_up(transaction, it))
    }

    /// `last` is the item before them, which they may have added to.
    fn note_lost_records(
        &mut self,
        transaction: &mut Transaction,
        last: Option<Item>,
    ) -> Result<()> {
        let is_open = |item: &Item| {
            matches!(
                item.head,
                Record::Vintage(_) | Record::FurtherVintage(_) | Record::Panel(_)
            )
        };
        match last {
            Some(item) if is_open(&item) => {
                let error = corrupt!("the records that follow it are damaged");
                self.give_up(transaction, &Summary::of(&item), &error)?
            }
            Some(item) => self.copy_or_give_up(transaction, item)?,
            None => {}
        }
        self.current.has_lost_records = true;
        self.broken.partial_commits.insert(self.current.number);
        let may_revert = self
            .evidence()
            .is_none_or(|it| it.reverts(self.current.number));
        let is_at_risk = |target: &Target| may_revert || matches!(target, Target::Panel(_));
        self.broken
            .extend(self.current.exposed.drain().filter(is_at_risk));
        Ok(())
    }

    /// Restores what the index has of the commit, and lists a loss unless that is all of it.
    fn make_up_for_lost_records(&mut self, transaction: &mut Transaction) -> Result<()> {
        let number = self.current.number;
        let mut is_whole = false;
        if let Some(evidence) = self.evidence() {
            let restored = attempt(transaction, |draft| evidence.restore_libraries(draft))?;
            let symbols = restored.and_then(|()| evidence.symbols(number));
            is_whole = symbols.is_ok() && evidence.only_stores_vintages(number);
            for target in symbols.unwrap_or_default() {
                self.restore(transaction, &target, u64::MAX)?;
            }
        }
        if is_whole {
            return Ok(());
        }
        if self.evidence().is_none() && number <= self.rewritten_through {
            self.last_lost_in_rewrite = Some(number);
        }
        if transaction.draft()?.is_empty() {
            self.losses.add_whole(number);
        } else {
            let lost = match self.evidence() {
                Some(_) => "what they held besides vintages",
                None => "all that they held",
            };
            (self.losses).add(format!(
                "commit {number}: some of its records are damaged, and {lost} is lost"
            ));
        }
        Ok(())
    }

    /// Copies an item, or else restores it or lists it as lost.
    fn copy_or_give_up(&mut self, transaction: &mut Transaction, item: Item) -> Result<()> {
        // Its own record is lost.
        if item.head.is_addition() && self.current.has_lost_records {
            return Ok(());
        }
        let summary = Summary::of(&item);
        if self.current.has_lost_records {
            for (target, versions) in &summary.versions {
                self.restore(transaction, target, versions.start)?;
            }
        }
        match attempt(transaction, |draft| self.copy(draft, item))? {
            Ok(()) => Ok(()),
            Err(error) => self.give_up(transaction, &summary, &error),
        }
    }

    /// Takes an item that cannot be copied from the index, or else lists it as lost.
    fn give_up(
        &mut self,
        transaction: &mut Transaction,
        item: &Summary,
        error: &Error,
    ) -> Result<()> {
        let number = self.current.number;
        if let Some(evidence) = self.evidence() {
            if let Some(target) = &item.keys_of {
                let restore = |draft: &mut Draft| match evidence.symbol(target, number)? {
                    Some(held) => evidence.restore_keys(draft, &held),
                    None => Err(error.clone()),
                };
                if attempt(transaction, restore)?.is_ok() {
                    return Ok(());
                }
            }
            let mut is_settled = !item.versions.is_empty();
            for (target, versions) in &item.versions {
                let restoration = self.restore(transaction, target, versions.end)?;
                is_settled &= restoration == Restoration::Settled;
            }
            if is_settled {
                return Ok(());
            }
        }
        self.losses.add_part(number, &item.name, error);
        self.broken.extend(item.targets.iter().cloned());
        Ok(())
    }

    /// Logs the vintages of a symbol before a version that the new store lacks and the index has, and
    /// lists those that cannot be read.
    fn restore(
        &mut self,
        transaction: &mut Transaction,
        target: &Target,
        end: u64,
    ) -> Result<Restoration> {
        let number = self.current.number;
        let Some(evidence) = self.evidence() else {
            return Ok(Restoration::Unknown);
        };
        let find = |draft: &mut Draft| Missing::find(draft, evidence, target, number, end);
        let Ok(Missing { held, vintages }) = attempt(transaction, find)? else {
            self.note_unknown_loss(target, end);
            return Ok(Restoration::Unknown);
        };
        if let Some(first) = vintages.first().filter(|it| it.commit < number) {
            self.losses.add_moved(first.commit..=number, target);
        }
        for vintage in vintages {
            self.restore_vintage(transaction, target, &held, vintage)?;
        }
        Ok(Restoration::Settled)
    }

    /// Notes that a symbol may lack vintages before a version. Up to a known one, the caller lists them.
    fn note_unknown_loss(&mut self, target: &Target, end: u64) {
        if end == u64::MAX {
            let number = self.current.number;
            let symbol = describe(target);
            self.losses
                .add(format!("commit {number}: maybe vintages of {symbol}"));
        }
        self.broken.extend([target.clone()]);
    }

    /// Logs one vintage from the index, or lists it as lost. It is tried only once in a commit.
    fn restore_vintage(
        &mut self,
        transaction: &mut Transaction,
        target: &Target,
        held: &Witnessed,
        vintage: VintageEntry,
    ) -> Result<()> {
        let place = vintage.place;
        let version = (target.clone(), place.version);
        if let Some(evidence) = self.evidence()
            && !self.current.lost.contains(&version)
            && let Err(error) = attempt(transaction, |it| evidence.restore(it, held, vintage))?
        {
            let name = describe_vintage(target, place);
            self.losses.add_part(self.current.number, &name, &error);
            self.current.lost.insert(version);
            self.broken.extend([target.clone()]);
        }
        Ok(())
    }
}
