//! Getting from the files on disk to a state: the newest generation of the index, and then the
//! commits in the log that it lacks.

use std::path::Path;
use std::sync::Arc;

use super::OpenOptions;
use crate::apply::Applier;
use crate::notices::Notices;
use crate::schema::Catalog;
use crate::storage::index::{self, Generation, Index, Published, acknowledged};
use crate::storage::lock::WriteLock;
use crate::storage::log::{self, Anchor, Log, Next, Tail};
use crate::storage::{Files, State};
use crate::{Error, ErrorKind, Result};

/// Opens the files of the store at `root`, and returns the state after every whole commit.
pub(super) fn open(root: &Path, options: &OpenOptions, notices: &Arc<Notices>) -> Result<State> {
    loop {
        let anchor = Anchor::of(&root.join(log::DIR));
        let opened = Log::open(options.disk.clone(), root, &options.tuning).and_then(|log| {
            recover(&Files::new(
                root.into(),
                log,
                options.tuning,
                notices.clone(),
            ))
        });
        // A vacuum may have swapped the log meanwhile, and then parts of two were read.
        if anchor.holds() {
            return opened;
        }
    }
}

fn recover(files: &Arc<Files>) -> Result<State> {
    let state = match newest_generation(files) {
        Ok(published) => caught_up_or_rebuilt(files, published)?,
        Err(error) if error.is_shortage() => {
            let advice = "the index was left as it is, so try again with more room";
            return Err(Error::new(
                ErrorKind::Io,
                format!("{}; {advice}", error.message()),
            ));
        }
        Err(error) => rebuilt(files, &format!("the index could not be used ({error})"))?,
    };
    check_rewrite_is_whole(&state)?;
    report_torn_tail(&state)?;
    Ok(state)
}

/// A repacked log that ends too soon would show states that the store never had.
fn check_rewrite_is_whole(state: &State) -> Result<()> {
    let through = Catalog::new(state).rewritten_through()?;
    if state.head.commit >= through {
        return Ok(());
    }
    let end = state.head.end;
    let cause = format!("the log ends before commit {through}, up to which it was repacked");
    Err(state.files.log.segment_at(end)?.damage(end, cause))
}

fn caught_up_or_rebuilt(files: &Arc<Files>, published: Option<State>) -> Result<State> {
    let has_generation = published.is_some();
    let start = published.unwrap_or_else(|| State::empty(files.clone()));
    let state = match replay(start, last_acknowledged(files)) {
        Err(error) if error.is_in_index() => return rebuilt(files, error.message()),
        replayed => replayed?,
    };
    if !has_generation && state.head.commit > 0 && !files.index_dir().exists() {
        return Ok(adopt(state, "the index was missing"));
    }
    Ok(state)
}

/// The commit that `index/ACKNOWLEDGED` names, or 0.
pub(super) fn noted_commit(files: &Files) -> u64 {
    acknowledged::read(&files.index_dir(), &files.log.id)
}

/// The last commit that anything in the index directory shows to have been acknowledged.
fn last_acknowledged(files: &Files) -> u64 {
    let generations = index::published(&files.index_dir()).unwrap_or_default();
    let seals = generations
        .iter()
        .filter_map(|published| Generation::read_seal(&published.dir).ok());
    let ours = seals.filter(|seal| seal.store == files.log.id);
    ours.map(|seal| seal.head.commit)
        .fold(noted_commit(files), u64::max)
}

/// The newest of this log's generations, or without any, of all. A vacuum puts that of its log
/// beside those of the old one.
fn newest_of<'a>(listed: &'a [Published], files: &Files) -> Option<&'a Published> {
    if let [only] = listed {
        return Some(only);
    }
    let own = listed.iter().rfind(|it| !it.is_foreign_to(&files.log.id));
    own.or(listed.last())
}

pub(crate) fn open_newest_generation(files: &Files) -> Result<Option<Generation>> {
    let dir = files.index_dir();
    let mut listed = index::openable(&dir)?;
    while let Some(newest) = newest_of(&listed, files) {
        let opened = Generation::open(&newest.dir);
        // A writer deletes a generation once it has published the next, maybe while this one opens.
        let listed_again = index::openable(&dir)?;
        if opened.is_ok() || listed_again == listed {
            return opened.map(Some);
        }
        listed = listed_again;
    }
    Ok(None)
}

/// The state of the newest published generation.
pub(super) fn newest_generation(files: &Arc<Files>) -> Result<Option<State>> {
    let Some(generation) = open_newest_generation(files)? else {
        return Ok(None);
    };
    let seal = generation.seal;
    files.log.find_segments()?;
    if seal.store != files.log.id || !files.log.has(&seal.head)? {
        return Err(corrupt!("it does not match this log"));
    }
    if seal.tuning != files.tuning {
        return Err(corrupt!("it has the layout of another release"));
    }
    Ok(Some(State::new(
        files.clone(),
        seal.head,
        Index::over(generation),
    )))
}

/// Applies the commits that follow a state. Those up to `acknowledged` must be whole.
pub(super) fn replay(state: State, acknowledged: u64) -> Result<State> {
    let files = state.files.clone();
    let start = state.head;
    let mut applier = Applier::new(state);
    while let Next::Commit(commit) = files.log.next(&applier.state().head, acknowledged)? {
        applier.replay(&commit)?;
    }
    let state = applier.into_state();
    if state.head != start && noted_commit(&files) < state.head.commit {
        files.log.sync_for_reader(&state.head)?;
    }
    Ok(state)
}

/// A state made from the log alone.
pub(super) fn replay_all(files: &Arc<Files>) -> Result<State> {
    replay(State::empty(files.clone()), last_acknowledged(files))
}

/// A state made from the log alone, in place of an index that is unusable for this reason.
pub(super) fn rebuilt(files: &Arc<Files>, reason: &str) -> Result<State> {
    // The index that is there may be that of a log which has taken this one's place.
    files.log.check_still_there()?;
    let state = replay_all(files)?;
    files.log.check_still_there()?;
    Ok(adopt(state, reason))
}

/// Saves a state that was made from the log as the index, if the store may be written, and says so.
fn adopt(mut state: State, reason: &str) -> State {
    let mut notice = format!("{reason}; it was rebuilt from the log");
    if let Err(error) = replace_index(&mut state) {
        notice += &format!(", in memory only ({error})");
    }
    state.files.notices.add(notice);
    state
}

/// Publishes a state's index, and deletes every other generation, even one that claims to be newer.
pub(super) fn replace_index(state: &mut State) -> Result<()> {
    let unusable = index::published(&state.files.index_dir())?;
    state.publish()?;
    for published in unusable {
        index::retire(&published.dir);
    }
    Ok(())
}

fn unfinished_tail(state: &State) -> Result<Option<Tail>> {
    match state.files.log.next(&state.head, 0)? {
        Next::Unfinished(tail) => Ok(Some(tail)),
        _ => Ok(None),
    }
}

/// A reader leaves a torn tail for the next writer to cut off, but says that it is there.
fn report_torn_tail(state: &State) -> Result<()> {
    if unfinished_tail(state)?.is_none() || WriteLock::is_held(&state.files.root) {
        return Ok(());
    }
    // The second look is for a writer that finished between the first and the probe of the lock.
    if let Some(tail) = unfinished_tail(state)? {
        state.files.notices.add(tail.describe(state.next_commit()));
    }
    Ok(())
}
