//! The summary of a fetch and of a build.

use vintagedb_entsoe::{Build, Count, Fetch, Fetched, Report};

use crate::console::{counted, say, tell};

/// What became of the rows of a build.
#[derive(Clone, Copy)]
pub enum Persisted {
    InCommit(u64),
    Unchanged,
    NotAskedFor,
}

impl Persisted {
    pub fn from_commit(commit: Option<u64>) -> Self {
        commit.map_or(Self::Unchanged, Self::InCommit)
    }
}

#[derive(Default)]
pub struct Summary {
    lines: Vec<String>,
}

impl Summary {
    pub fn add_fetch(&mut self, fetch: &Fetch, fetched: &Fetched) {
        self.lines.push(format!(
            "cache hits: {}, hours held: {} of {}, requests made: {}, values stored: {}",
            u8::from(fetched.is_cache_hit),
            fetched.hours_held,
            fetch.hours.count(),
            fetched.requests,
            fetched.values_stored
        ));
    }

    pub fn add_build(&mut self, build: &Build, report: &Report, persisted: Persisted) {
        self.lines
            .push(row_counts(report, &build.version(), persisted));
        if let Some(input) = report.unreported {
            self.lines.push(format!(
                "no {input} is held at all, so it counts as none in residual_load"
            ));
        }
        if !report.not_yet_known.is_empty() {
            let columns = hidden_columns(&report.not_yet_known);
            self.lines.push(format!(
                "null because not yet known at the cutoff: {columns}"
            ));
        }
        if let Some(advice) = report.advice() {
            self.lines.push(advice.into());
        }
    }

    pub fn show_as_result(&self) {
        for line in &self.lines {
            say(line);
        }
    }

    /// For where rows are the result.
    pub fn show_aside(&self) {
        for line in &self.lines {
            tell("summary", line);
        }
    }
}

fn row_counts(report: &Report, version: &str, persisted: Persisted) -> String {
    let state = match persisted {
        Persisted::InCommit(_) | Persisted::Unchanged => "persisted",
        Persisted::NotAskedFor => "complete",
    };
    let place = match persisted {
        Persisted::InCommit(commit) => format!("feature version {version}, commit {commit}"),
        Persisted::Unchanged => format!("feature version {version}, unchanged"),
        Persisted::NotAskedFor => "nothing is stored".into(),
    };
    let complete = report.complete;
    let skipped = report.hours - complete;
    let reasons = reasons(&report.skipped);
    format!("rows {state}: {complete}, rows skipped: {skipped}{reasons}; {place}")
}

/// Why rows were skipped, in brackets.
fn reasons(skipped: &[Count]) -> String {
    if skipped.is_empty() {
        return String::new();
    }
    let reason = |count: &Count| format!("{} without {}", count.rows, count.column);
    let reasons: Vec<String> = skipped.iter().map(reason).collect();
    format!(" ({})", reasons.join(", "))
}

/// The counts, with the lags of one input as a span.
fn hidden_columns(counts: &[Count]) -> String {
    let mut texts = Vec::new();
    for alike in counts.chunk_by(|one, next| without_lag(one) == without_lag(next)) {
        let first = &alike[0];
        texts.push(match alike[1..].last() {
            Some(last) => format!(
                "{} to {} (in {} to {} rows)",
                first.column, last.column, first.rows, last.rows
            ),
            None => format!(
                "{} (in {})",
                first.column,
                counted(first.rows as u64, "row")
            ),
        });
    }
    texts.join(", ")
}

fn without_lag(count: &Count) -> &str {
    count
        .column
        .trim_end_matches(|letter: char| letter.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(column: &str, rows: usize) -> Count {
        Count {
            column: column.into(),
            rows,
        }
    }

    #[test]
    fn the_lags_of_one_input_are_named_by_their_first_and_last() {
        let counts = [
            count("wind_forecast", 1),
            count("lagged_price_1", 23),
            count("lagged_price_2", 22),
            count("lagged_price_3", 21),
        ];
        assert_eq!(
            hidden_columns(&counts),
            "wind_forecast (in 1 row), lagged_price_1 to lagged_price_3 (in 23 to 21 rows)"
        );
    }
}
