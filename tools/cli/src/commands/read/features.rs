//! `vintagedb features`, and the file that lists them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::{Spanned, Value};
use vintagedb::internals::duration;
use vintagedb::{Ahead, Feature, FeatureOptions, Panel, Result, SnapshotOptions, Store, Where};

use super::requests::{Key, answered};
use super::selection::Moment;
use crate::commands::access::Reader;
use crate::commands::reading::ReadingFlags;
use crate::commands::symbology::read_toml;
use crate::output::Output;

/// Add features to each request, as known at that request's own as_of
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb features s.vdb decisions.csv --spec features.toml -o matrix.parquet

The spec has a table for each feature:
  [eps_ttm]
  source = \"fundamentals\"
  column = \"eps\"
  last = 4
  agg = \"sum\"

Its other keys are lag, window, min_count, symbol, where, match and tolerance.")]
pub struct Features {
    #[command(flatten)]
    store: Reader,
    /// A file with the columns symbol, as_of, optionally valid_time, and any keys
    requests: PathBuf,
    /// A TOML file of the features
    #[arg(long, value_name = "FILE")]
    spec: PathBuf,
    /// Make each as_of from the valid_time: "24h", or "12:00 Europe/Berlin the day before"
    #[arg(long, value_name = "WHEN")]
    ahead: Option<Ahead>,
    #[command(flatten)]
    moment: Moment,
    /// Answer as if no reconstructed vintage were stored
    #[arg(long)]
    exclude_reconstructed: bool,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    output: Output,
}

impl Features {
    pub fn run(self) -> Result<()> {
        let features = read_spec(&self.spec)?;
        let reading = self.reading.reading();
        let sheet = reading.read(std::slice::from_ref(&self.requests))?;
        let moment = self.moment.options(reading.tz.as_deref())?;
        let mut options = FeatureOptions::new().exclude_reconstructed(self.exclude_reconstructed);
        options.ahead = self.ahead;
        options.as_of = moment.as_of;
        options.at_commit = moment.at_commit;
        let matrix = self.store.with(|store| {
            let keys = keys_of_sources(store, &features, &options)?;
            let answer = |requests: &_| store.features(requests, &features, &options);
            answered(&sheet, &reading, &keys, options.ahead.is_some(), answer)
        })?;
        self.output.write(&matrix)
    }
}

fn keys_of_sources(
    store: &Store,
    features: &[(String, Feature)],
    options: &FeatureOptions,
) -> Result<Vec<Key>> {
    let mut moment = SnapshotOptions::new();
    moment.at_commit = options.at_commit.clone();
    let then = store.at(&moment)?;
    let is_source = |name: &str| features.iter().any(|(_, feature)| feature.source == name);
    let mut keys = Vec::new();
    for library in then.libraries()?.iter().filter(|it| is_source(it.name())) {
        keys.extend(Key::of_library(library)?);
    }
    for table in then.tables()?.iter().filter(|it| is_source(it.name())) {
        keys.extend(Key::of_table(table)?);
    }
    let names_it =
        |panel: &&Panel| is_source(panel.name()) || is_source(&format!("panels.{}", panel.name()));
    for panel in then.panels()?.iter().filter(names_it) {
        keys.extend(Key::of_panel(panel)?);
    }
    Ok(keys)
}

/// One feature as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with source and column")]
struct Written {
    source: String,
    column: String,
    lag: Option<i64>,
    last: Option<i64>,
    window: Option<String>,
    agg: Option<String>,
    min_count: Option<i64>,
    symbol: Option<String>,
    #[serde(rename = "where")]
    where_keys: Option<BTreeMap<String, Value>>,
    #[serde(rename = "match")]
    matching: Option<String>,
    tolerance: Option<String>,
}

/// The features of a file, in its order.
fn read_spec(path: &Path) -> Result<Vec<(String, Feature)>> {
    parse_spec(&read_toml(path)?).map_err(|error| error.within(path.display()))
}

fn parse_spec(text: &str) -> Result<Vec<(String, Feature)>> {
    let by_name: BTreeMap<Spanned<String>, Written> = toml::from_str(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(start).filter(|it| *it == b'\n').count() + 1;
        invalid!(
            "line {line}: {}; `vintagedb features --help` shows a spec",
            error.message().trim()
        )
    })?;
    let mut all = Vec::from_iter(by_name);
    all.sort_by_key(|(name, _)| name.span().start);
    let feature = |(name, written): (Spanned<String>, Written)| {
        let name = name.into_inner();
        match written.feature() {
            Ok(feature) => Ok((name, feature)),
            Err(error) => Err(error.within(format_args!("feature {name:?}"))),
        }
    };
    all.into_iter().map(feature).collect()
}

impl Written {
    fn feature(self) -> Result<Feature> {
        let mut feature = Feature::new(self.source, self.column);
        feature.lag = count("lag", self.lag)?;
        feature.last = count("last", self.last)?;
        feature.window = self.window.as_deref().map(duration).transpose()?;
        feature.agg = self.agg.as_deref().map(str::parse).transpose()?;
        feature.min_count = count("min_count", self.min_count)?;
        feature.symbol = self.symbol;
        feature.where_keys = self.where_keys.map(choice).transpose()?;
        feature.matching = self.matching.as_deref().map(str::parse).transpose()?;
        feature.tolerance = self.tolerance.as_deref().map(duration).transpose()?;
        Ok(feature)
    }
}

fn count(name: &str, written: Option<i64>) -> Result<Option<usize>> {
    let negative = |_| invalid!("{name} is negative; rows are counted back, so give 0 or more");
    written.map(usize::try_from).transpose().map_err(negative)
}

fn choice(written: BTreeMap<String, Value>) -> Result<Where> {
    let add = |choice: Where, (key, value): (String, Value)| match value {
        Value::String(text) => Ok(choice.any_of(&key, [text])),
        Value::Integer(number) => Ok(choice.any_of(&key, [number])),
        Value::Float(number) => Ok(choice.any_of(&key, [number])),
        Value::Datetime(time) => Ok(choice.any_of(&key, [time])),
        _ => Err(invalid!(
            "where needs one text, number or date for {key:?}, as in where = {{ fuel = \"gas\" }}"
        )),
    };
    written.into_iter().try_fold(Where::new(), add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_keep_the_order_of_their_file() {
        let spec = "z = { source = 's', column = 'c', where = { unit = 3 } }\n[a]\nsource = 's'\ncolumn = 'c'";
        let features = parse_spec(spec).unwrap();
        assert_eq!([&features[0].0, &features[1].0], ["z", "a"]);
        let unit = Where::new().any_of("unit", [3]);
        assert_eq!(features[0].1.where_keys, Some(unit));
    }

    #[test]
    fn a_misspelt_key_is_refused_with_its_line() {
        let error = parse_spec("[a]\nsource = 's'\ncolumn = 'c'\nlags = 2").unwrap_err();
        assert!(error.message().starts_with("line 4: unknown field `lags`"));
    }
}
