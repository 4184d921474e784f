//! The summary of a fetch and of a build.

use vintagedb_entsoe::{Build, Features, Fetch, Fetched};

use crate::console::{counted, say, tell};

pub fn fetched(fetch: &Fetch, done: &Fetched) -> String {
    let (hours, requests, stored) = (fetch.hours.count(), done.requests, done.values_stored);
    let (hits, held) = (u8::from(done.is_cache_hit), done.hours_held);
    format!("cache hits: {hits}, hours held: {held} of {hours}, requests made: {requests}, values stored: {stored}")
}

/// The counts, with the lags of one input as a span.
fn hidden(columns: &[(String, usize)]) -> String {
    let stem = |name: &str| name.trim_end_matches(|letter: char| letter.is_ascii_digit()).to_owned();
    let group = |alike: &[(String, usize)]| match alike {
        [(first, most), .., (last, least)] => format!("{first} to {last} (in {most} to {least} rows)"),
        _ => format!("{} (in {})", alike[0].0, counted(alike[0].1 as u64, "row")),
    };
    columns.chunk_by(|(name, _), (next, _)| stem(name) == stem(next)).map(group).collect::<Vec<_>>().join(", ")
}

/// `commit` is `None` where the rows were not to be stored.
pub fn built(build: &Build, features: &Features, commit: Option<Option<u64>>) -> Vec<String> {
    let (report, version) = (&features.report, build.version());
    let reasons: Vec<String> = report.skipped.iter().map(|(name, count)| format!("{count} without {name}")).collect();
    let reasons = if reasons.is_empty() { String::new() } else { format!(" ({})", reasons.join(", ")) };
    let (verb, place) = match commit {
        Some(Some(commit)) => ("persisted", format!("; feature version {version}, commit {commit}")),
        Some(None) => ("persisted", format!("; feature version {version}, unchanged")),
        None => ("complete", "; nothing is stored".into()),
    };
    let mut lines = vec![format!(
        "rows {verb}: {}, rows skipped: {}{reasons}{place}",
        report.complete,
        report.hours - report.complete
    )];
    lines.extend(
        report.unreported.map(|input| format!("no {input} is held at all, so it counts as none in residual_load")),
    );
    if !report.not_yet_known.is_empty() {
        lines.push(format!("null because not yet known at the cutoff: {}", hidden(&report.not_yet_known)));
    }
    lines.extend(report.advice().map(Into::into));
    lines
}

/// Prints the lines as the result, or aside where rows are the result.
pub fn show(lines: &[String], is_aside: bool) {
    lines.iter().for_each(|line| if is_aside { tell("summary", line) } else { say(line) });
}
