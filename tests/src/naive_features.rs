//! Features the naive way: a whole read as of each request, and plain arithmetic on its cells.

use arrow_array::RecordBatch;
use vintagedb::{
    Aggregate, ErrorKind, Feature, Match, PanelReadOptions, ReadOptions, Result, Store,
};

use crate::frames::{cells, nanos};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceKind {
    Library,
    /// Its key `fuel` holds the symbol.
    Table,
    Panel,
}

/// The series that one request takes.
pub struct Wanted<'a> {
    pub kind: SourceKind,
    pub feature: &'a Feature,
    pub symbol: &'a str,
    /// The value of each key or further axis.
    pub keys: &'a [(&'a str, i64)],
    pub fuel: &'a str,
}

/// Each row's time, and its cell as text. A row without a time has the earliest.
pub type Series = Vec<(i64, Option<String>)>;

fn found<T>(result: Result<T>) -> Option<T> {
    let check = |error: &vintagedb::Error| assert_eq!(error.kind(), ErrorKind::NotFound, "{error}");
    result.inspect_err(check).ok()
}

impl Wanted<'_> {
    pub fn read(&self, store: &Store, options: &ReadOptions) -> Series {
        let source = &self.feature.source;
        let rows = match self.kind {
            SourceKind::Library => {
                let rows = found(
                    store
                        .library(source)
                        .unwrap()
                        .read_as_of(self.symbol, options),
                );
                rows.map(|rows| self.chosen(&rows, self.fuel))
            }
            SourceKind::Table => {
                found(store.table(source).read(options)).map(|rows| self.chosen(&rows, self.symbol))
            }
            SourceKind::Panel => self.cells_of_panel(store, options),
        };
        rows.unwrap_or_default()
    }

    fn chosen(&self, rows: &RecordBatch, fuel: &str) -> Series {
        let column = |name: &str| rows.column_by_name(name).map(cells);
        let times = rows.column_by_name("valid_time").map(nanos);
        let values = column(&self.feature.column);
        let keys = self.keys.iter().map(|(name, it)| (*name, it.to_string()));
        let keys = keys.chain([("fuel", fuel.to_owned())]);
        let keys = Vec::from_iter(keys.filter_map(|(name, it)| Some((column(name)?, Some(it)))));
        let has_keys = |row: &usize| keys.iter().all(|(held, wanted)| held[*row] == *wanted);
        let row = |row: usize| {
            let time = times.as_ref().map_or(i64::MIN, |times| times[row]);
            (time, values.as_ref().and_then(|it| it[row].clone()))
        };
        (0..rows.num_rows()).filter(has_keys).map(row).collect()
    }

    fn cells_of_panel(&self, store: &Store, read: &ReadOptions) -> Option<Series> {
        let panel = store.panel(&self.feature.source);
        let mut options = PanelReadOptions::new().variables([&self.feature.column]);
        options.as_of = read.as_of;
        let outline = found(panel.info(&options))?.outline;
        let variable = outline.variables.first()?;
        if variable.axes.has_symbol() {
            options = options.symbols([self.symbol]);
        }
        for (axis, label) in self.keys {
            if variable.further.iter().any(|own| own == axis) {
                options = options.select_labels(*axis, [*label]);
            }
        }
        let dataset = found(panel.read(&options))?;
        let times = match variable.axes.has_time() {
            true => nanos(&dataset.time.labels),
            false => vec![i64::MIN],
        };
        let values = cells(&dataset.variables[0].values).into_iter();
        let values = values.map(|cell| cell.filter(|it| !["", "NaN"].contains(&it.as_str())));
        Some(times.into_iter().zip(values).collect())
    }
}

/// The rows that a feature takes at a time.
fn taken<'a>(feature: &Feature, series: &'a Series, time: i64) -> &'a [(i64, Option<String>)] {
    let rows = &series[..series.partition_point(|row| row.0 <= time)];
    if let Some(window) = feature.window {
        return &rows[rows.partition_point(|row| row.0 <= time - window.as_nanos() as i64)..];
    }
    let is_recent = |newest: i64| match (feature.matching, feature.tolerance) {
        (Some(Match::Exact), _) => newest == time,
        (_, Some(tolerance)) => newest >= time - tolerance.as_nanos() as i64,
        _ => true,
    };
    if !rows.last().is_some_and(|newest| is_recent(newest.0)) {
        return &[];
    }
    let end = rows.len().saturating_sub(feature.lag.unwrap_or(0));
    &rows[end.saturating_sub(feature.last.unwrap_or(1))..end]
}

/// A feature's value at a time, as text.
pub fn value(feature: &Feature, series: &Series, time: i64) -> Option<String> {
    let rows = taken(feature, series, time).iter();
    let values: Vec<&String> = rows.filter_map(|row| row.1.as_ref()).collect();
    let aggregate = feature.agg.unwrap_or(Aggregate::Last);
    if aggregate == Aggregate::Count {
        return Some(values.len().to_string());
    }
    if values.len() < feature.min_count.or(feature.last).unwrap_or(1) {
        return None;
    }
    match aggregate {
        Aggregate::First => values.first().map(|it| it.to_string()),
        Aggregate::Last => values.last().map(|it| it.to_string()),
        _ => {
            let numbers = Vec::from_iter(values.iter().map(|it| it.parse::<f64>().unwrap()));
            computed(aggregate, &numbers).map(|it| it.to_string())
        }
    }
}

fn computed(aggregate: Aggregate, numbers: &[f64]) -> Option<f64> {
    let each = || numbers.iter().copied();
    let count = numbers.len() as f64;
    let mean = each().sum::<f64>() / count;
    match aggregate {
        Aggregate::Sum => Some(each().sum()),
        Aggregate::Prod => Some(each().product()),
        Aggregate::Mean => (count > 0.0).then_some(mean),
        Aggregate::Std => {
            let squares: f64 = each().map(|it| (it - mean).powi(2)).sum();
            (count > 1.0).then(|| (squares / (count - 1.0)).sqrt())
        }
        _ if each().any(f64::is_nan) => Some(f64::NAN),
        Aggregate::Min => each().reduce(f64::min),
        _ => each().reduce(f64::max),
    }
}

/// Whether two cells are equal, or numbers that differ only by rounding.
pub fn are_close(one: &Option<String>, other: &Option<String>) -> bool {
    let number = |cell: &Option<String>| cell.as_ref()?.parse::<f64>().ok();
    let is_near =
        |(one, other): (f64, f64)| one == other || (one - other).abs() <= 1e-9 * one.abs().max(1.0);
    one == other || number(one).zip(number(other)).is_some_and(is_near)
}
