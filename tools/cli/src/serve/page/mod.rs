//! The web page: its files, and the answers to what it asks.
//!
//! The page sends its own address with each question, and draws what comes back. So all that decides
//! what is shown is here, and the scripts in `files/` only handle the browser. These questions are no
//! routes for programs, and change without notice.

mod address;
mod columns;
mod find;
mod history;
mod home;
mod marks;
mod panel;
mod rows;
mod sheet;
mod source;
mod view;

use axum::http::Uri;
use axum::response::Response;
use serde::Serialize;
use serde_json::json;
use vintagedb::internals::{Remedy, commit_id, remedies};
use vintagedb::{At, Error, ErrorKind, Result, Snapshot, SnapshotOptions, Store};

use super::body::failed;
use super::parameters::Parameters;
use super::reply;
use crate::output::{Format, Output};
use address::{Address, Place};
use panel::PanelSubject;
use rows::RowsSubject;
use view::{EmptyLibrary, Subject};

pub const FOLDER: &str = "/page/";

const SCRIPTS: [(&str, &str); 10] = [
    ("address.js", include_str!("files/address.js")),
    ("choices.js", include_str!("files/choices.js")),
    ("dom.js", include_str!("files/dom.js")),
    ("find.js", include_str!("files/find.js")),
    ("history.js", include_str!("files/history.js")),
    ("main.js", include_str!("files/main.js")),
    ("plot.js", include_str!("files/plot.js")),
    ("server.js", include_str!("files/server.js")),
    ("sheet.js", include_str!("files/sheet.js")),
    ("view.js", include_str!("files/view.js")),
];

/// One of the page's files, which hold no data and so need no token.
pub fn file(path: &str) -> Option<Response> {
    let (media, text) = match path.strip_prefix(FOLDER) {
        None if path == "/" => ("text/html", include_str!("files/index.html")),
        Some("style.css") => ("text/css", include_str!("files/style.css")),
        name => (
            "text/javascript",
            SCRIPTS.iter().find(|it| Some(it.0) == name)?.1,
        ),
    };
    Some(reply::ok(media, text.into()))
}

/// Each answer comes from one commit: the one that the question names, or else the newest.
pub fn answer(store: &Store, question: &str, uri: &Uri, max_rows: usize) -> Result<Response> {
    let reworded = |error: Error| Error::new(error.kind(), in_own_words(&error));
    answer_as_asked(store, question, uri, max_rows).map_err(reworded)
}

/// The engine's advice is for programs, and some of it has another way on the page.
fn in_own_words(error: &Error) -> String {
    let advice = match remedies(error) {
        [Remedy::LaterCommit] => "press Update",
        [Remedy::Where] => "choose above",
        _ => return error.message().into(),
    };
    let cause = error.message().rsplit_once("; ").unwrap_or_default().0;
    format!("{cause}; {advice}")
}

fn answer_as_asked(store: &Store, question: &str, uri: &Uri, max_rows: usize) -> Result<Response> {
    let mut asked = Parameters::of(uri)?;
    let snapshot = snapshot_of(store, asked.parsed("commit")?)?;
    let width = asked.parsed("width")?.unwrap_or_default();
    let text = asked.text("find")?.unwrap_or_default();
    let address = Address::new(asked)?;
    match question {
        "commit" => as_json(Commit::of(&snapshot)?),
        "find" => as_json(find::found(&snapshot, &address, &text)?),
        "view" if address.place.is_none() => as_json(home::home(store, &address)?),
        "view" => as_json(subject(&snapshot, &address)?.view(Commit::of(&snapshot)?)?),
        "plot" => plot(&*subject(&snapshot, &address)?, width),
        "download" => download(&*subject(&snapshot, &address)?, max_rows),
        _ => Err(not_found!("the server has changed; load the page again")),
    }
}

fn snapshot_of(store: &Store, commit: Option<u64>) -> Result<Snapshot> {
    let mut options = SnapshotOptions::new();
    options.at_commit = commit.filter(|commit| *commit > 0).map(At::Commit);
    store.at(&options)
}

/// The commit that something was drawn from.
#[derive(Default, Serialize)]
struct Commit {
    number: u64,
    /// It also tells a commit from one of that number in a store that has taken this one's place.
    mark: String,
}

impl Commit {
    fn of(snapshot: &Snapshot) -> Result<Self> {
        let number = snapshot.commit();
        let (_, committed_at) = commit_id(snapshot)?;
        Ok(Self {
            number,
            mark: format!("{number}@{committed_at}"),
        })
    }
}

fn subject<'a>(snapshot: &'a Snapshot, address: &'a Address) -> Result<Box<dyn Subject + 'a>> {
    let Some(place) = &address.place else {
        return Err(invalid!("choose a library, a table or a panel"));
    };
    let missing = |error: Error| match (error.kind(), remedies(&error)) {
        (ErrorKind::NotFound, []) => not_found!(
            "the store has no {} {:?}; it may have been renamed or dropped, so choose from the list",
            place.kind(),
            place.name()
        ),
        _ => error,
    };
    open(snapshot, place, address).map_err(missing)
}

fn open<'a>(
    snapshot: &'a Snapshot,
    place: &Place,
    address: &'a Address,
) -> Result<Box<dyn Subject + 'a>> {
    Ok(match place {
        Place::Library(name) => match RowsSubject::of_series(snapshot.library(name)?, address)? {
            Some(subject) => Box::new(subject),
            None => Box::new(EmptyLibrary),
        },
        Place::Table(name) => Box::new(RowsSubject::of_table(snapshot.table(name), address)?),
        Place::Panel(name) => Box::new(PanelSubject::new(snapshot, name, address)?),
    })
}

/// That a view has no picture is no failure, so the reason stands in its place.
fn plot(subject: &dyn Subject, width: u16) -> Result<Response> {
    match subject.picture() {
        Ok(picture) => as_json(json!({ "svg": picture.svg_of_width(width)? })),
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::NotFound) => {
            as_json(json!({ "reason": in_own_words(&error) }))
        }
        Err(error) => Err(error),
    }
}

fn download(subject: &dyn Subject, max_rows: usize) -> Result<Response> {
    let rows = subject.rows()?;
    if rows.are_more_than(max_rows)? {
        return Err(invalid!(
            "a download has at most {max_rows} rows, and this view has more; narrow it with From \
             and To, or save it with `vintagedb read`"
        ));
    }
    Ok(reply::ok(
        "text/csv",
        rows.into_body(None, &Output::raw(false), Format::Csv)?,
    ))
}

fn as_json(answer: impl Serialize) -> Result<Response> {
    let text = serde_json::to_string(&answer).map_err(failed)?;
    Ok(reply::ok("application/json", text.into()))
}
