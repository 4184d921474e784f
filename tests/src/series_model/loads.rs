//! Random loads, with an as_of for each row or under a rule, and what the model makes of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use fastrand::Rng;
use vintagedb::{ErrorKind, Known, LoadOptions, Mode, Outcome, Time, Transaction, VintageOptions};

use super::model::{Row, Vintage};
use super::{Model, SYMBOLS, TIMES};
use crate::frames::{frame, instants};

const SOURCE: &str = "load";

/// A ruled load that is not reverted.
#[derive(Debug, Clone)]
pub struct Fetch {
    library: &'static str,
    fetched_at: i64,
    pub commit: u64,
}

/// One row of a long frame.
struct Line {
    /// Its symbol's position in `SYMBOLS`.
    symbol: usize,
    as_of: i64,
    time: i64,
    row: Row,
}

struct Load {
    columns: Vec<&'static str>,
    lines: Vec<Line>,
}

/// The rule "`lead` nanoseconds before", and its fetch.
#[derive(Clone, Copy)]
struct Rule {
    lead: i64,
    fetched_at: i64,
    backfill: bool,
}

/// Rows by symbol, as_of and valid_time.
type Vintages = BTreeMap<(usize, i64), BTreeMap<i64, Option<Row>>>;

impl Load {
    /// Values mostly follow from their time, so that many rows are held already.
    fn random(random: &mut Rng, symbols: &[usize], as_ofs: std::ops::Range<i64>) -> Self {
        let columns = [vec!["x"], vec!["x", "n"], vec!["s", "x"]];
        let columns = columns[[0, 0, 0, 0, 0, 0, 1, 2][random.usize(0..8)]].clone();
        let today = as_ofs.end - 1;
        let shape = random.u8(0..4);
        let mut lines = Vec::new();
        for &symbol in symbols {
            let start = random.i64(0..TIMES);
            let times: Vec<i64> = match shape {
                0 => vec![(today + random.i64(0..3)).min(TIMES - 1)],
                1 => (0..TIMES.min(today + 3))
                    .filter(|_| random.u8(0..6) > 0)
                    .collect(),
                2 => (start..TIMES.min(start + 7)).collect(),
                _ => (0..random.usize(1..14))
                    .map(|_| (start + random.i64(0..4)) % TIMES)
                    .collect(),
            };
            for time in times {
                let as_of = match shape {
                    0 => today,
                    1 => time.min(today),
                    _ => random.i64(as_ofs.clone()),
                };
                let mut row = Row::new();
                for name in &columns {
                    match random.u8(0..12) {
                        0 => None,
                        1 | 2 => row.insert(*name, "7".into()),
                        _ => row.insert(*name, (time % 2).to_string()),
                    };
                }
                lines.push(Line {
                    symbol,
                    as_of,
                    time,
                    row,
                });
            }
        }
        if random.bool() {
            random.shuffle(&mut lines);
        }
        Self { columns, lines }
    }

    fn batch(&self, with_as_ofs: bool) -> RecordBatch {
        let lines = || self.lines.iter();
        let ids = StringArray::from_iter_values(lines().map(|line| SYMBOLS[line.symbol].1));
        let mut columns: Vec<(&str, ArrayRef)> = vec![("id", Arc::new(ids))];
        if with_as_ofs {
            columns.push(("published", instants(lines().map(|line| line.as_of))));
        }
        for &name in &self.columns {
            let cells = || lines().map(|line| line.row.get(name));
            let array: ArrayRef = match name {
                "x" => Arc::new(Float64Array::from_iter(cells().map(|it| it?.parse().ok()))),
                "n" => Arc::new(Int64Array::from_iter(cells().map(|it| it?.parse().ok()))),
                _ => Arc::new(StringArray::from_iter(cells())),
            };
            columns.push((name, array));
        }
        frame(lines().map(|line| line.time), columns)
    }

    /// The time 0 is a date, and a rule refuses a few other times among dates.
    fn has_stray_times(&self) -> bool {
        let others = self.lines.iter().filter(|line| line.time != 0).count();
        others > 0 && self.lines.len() - others >= 2 * others
    }
}

impl Model {
    /// One random load into the library of a symbol. Returns whether it recorded anything.
    pub(super) fn load(
        &mut self,
        transaction: &mut Transaction,
        random: &mut Rng,
        at: usize,
    ) -> bool {
        let (library, _, mode) = SYMBOLS[at];
        let mut symbols: Vec<usize> = (0..SYMBOLS.len())
            .filter(|it| SYMBOLS[*it].0 == library)
            .collect();
        symbols.retain(|symbol| *symbol == at || random.bool());
        let as_ofs = self.as_ofs();
        let load = Load::random(random, &symbols, as_ofs.clone());
        let fetched_at = match random.u8(0..4) {
            0 => random.i64(as_ofs),
            _ => as_ofs.end - 1,
        };
        let rule = random.bool().then(|| Rule {
            lead: [0, 0, 2, 13][random.usize(0..4)],
            fetched_at,
            backfill: random.u8(0..3) == 0,
        });
        let reconstructed = rule.is_none() && random.u8(0..4) == 0;

        let mut vintage = VintageOptions::new()
            .source(SOURCE)
            .reconstructed(reconstructed);
        if rule.is_some() || mode != Mode::Degenerate {
            vintage = vintage.fetched_at(Time::from_nanos(fetched_at));
        }
        let options = LoadOptions::new().symbol_column(["id"]).vintage(vintage);
        let options = match rule {
            Some(rule) => {
                let known: Known = format!("{}ns before", rule.lead).parse().unwrap();
                options.known(known).backfill(rule.backfill)
            }
            None => options.as_of_column("published"),
        };
        let batch = load.batch(rule.is_none());
        let size = [batch.num_rows().max(1), 3][random.usize(0..2)];
        let starts = (0..batch.num_rows()).step_by(size);
        let batches =
            starts.map(|start| Ok(batch.slice(start, size.min(batch.num_rows() - start))));
        let done = transaction.load_batches(library, batches, &options);

        let Some(rule) = rule else {
            let done = done.unwrap();
            let outcomes =
                self.write_vintages(&load, by_as_of(&load), fetched_at, reconstructed, false);
            let count = |wanted| outcomes.iter().filter(|it| **it == wanted).count() as u64;
            let expected = [Outcome::Written, Outcome::Unchanged, Outcome::Exists].map(count);
            assert_eq!([done.written, done.unchanged, done.existing], expected);
            return done.written > 0;
        };
        let written = self.load_ruled(library, &load, rule);
        let expected = written.ok_or(ErrorKind::InvalidInput);
        assert_eq!(
            done.clone().map(|it| it.written).map_err(|it| it.kind()),
            expected,
            "{done:?}"
        );
        let is_same = |fetch: &Fetch| fetch.library == library && fetch.fetched_at == fetched_at;
        let same = self.fetches.iter().rfind(|fetch| is_same(fetch));
        // A fetch is noted again if a revert of the rows in its commit would take it.
        let has_rows = |fetch: &Fetch| {
            let mut vintages = self.symbols.iter().flat_map(|it| &it.vintages);
            vintages.any(|it| it.commit == fetch.commit)
        };
        let is_news = written.is_some_and(|count| count > 0 || same.is_none_or(has_rows));
        if is_news && !load.lines.is_empty() {
            self.fetches.push(Fetch {
                library,
                fetched_at,
                commit: self.commits + 1,
            });
            return true;
        }
        false
    }

    /// The number of vintages that it writes, or `None` where it is refused.
    fn load_ruled(&mut self, library: &str, load: &Load, rule: Rule) -> Option<u64> {
        if load.has_stray_times() {
            return None;
        }
        let fetches = || self.fetches.iter().filter(|fetch| fetch.library == library);
        let earlier = || {
            fetches()
                .map(|it| it.fetched_at)
                .filter(|at| *at < rule.fetched_at)
        };
        let was_due = |time: i64| earlier().any(|at| at <= time) && earlier().any(|at| at >= time);
        let is_later = |held: &Vintage| {
            held.fetched_at.max(held.as_of) > rule.fetched_at
                || fetches().any(|it| it.commit == held.commit && it.fetched_at > rule.fetched_at)
        };
        let last_lines: BTreeMap<_, _> = load
            .lines
            .iter()
            .map(|it| ((it.symbol, it.time), it))
            .collect();
        let mut by_rule = Vintages::new();
        let mut by_fetch = Vintages::new();
        for line in last_lines.into_values() {
            let rule_time = line.time - rule.lead;
            let symbol = &self.symbols[line.symbol];
            let is_named_after = |as_of: i64| {
                let live = symbol.live(i64::MAX, u64::MAX);
                live.iter()
                    .any(|it| it.as_of > as_of && it.rows.contains_key(&line.time))
            };
            let is_by_rule = match symbol.last_release(line.time) {
                Some((_, held)) if held == Some(&line.row) => continue,
                Some((held, _)) if is_later(held) => return None,
                Some(_) => false,
                // A retraction may name a row that was never held.
                None if is_named_after(rule.fetched_at) => return None,
                None if is_named_after(rule_time) => false,
                None => rule_time <= rule.fetched_at && (rule.backfill || !was_due(rule_time)),
            };
            let rows = match is_by_rule {
                true => by_rule.entry((line.symbol, rule_time)),
                false => by_fetch.entry((line.symbol, rule.fetched_at)),
            };
            rows.or_default().insert(line.time, Some(line.row.clone()));
        }
        let mut outcomes = self.write_vintages(load, by_rule, rule.fetched_at, true, true);
        outcomes.extend(self.write_vintages(load, by_fetch, rule.fetched_at, false, true));
        assert!(outcomes.iter().all(|outcome| *outcome == Outcome::Written));
        Some(outcomes.len() as u64)
    }

    fn write_vintages(
        &mut self,
        load: &Load,
        vintages: Vintages,
        fetched_at: i64,
        reconstructed: bool,
        is_further: bool,
    ) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for ((symbol, as_of), rows) in vintages {
            let symbol = &mut self.symbols[symbol];
            let vintage = Vintage {
                as_of,
                version: 0,
                commit: self.commits + 1,
                reconstructed,
                fetched_at: if symbol.mode == Mode::Degenerate {
                    as_of
                } else {
                    fetched_at
                },
                source: SOURCE.into(),
                is_further,
                columns: load.columns.clone(),
                rows,
                is_wide: false,
                reverted_by: None,
            };
            outcomes.push(symbol.write(vintage, false).unwrap().0);
        }
        outcomes
    }
}

fn by_as_of(load: &Load) -> Vintages {
    let mut vintages = Vintages::new();
    for line in &load.lines {
        let rows = vintages.entry((line.symbol, line.as_of)).or_default();
        rows.insert(line.time, Some(line.row.clone()));
    }
    vintages
}
