//! What each route answers.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use arrow_array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use vintagedb::{At, Library, PanelReadOptions, Period, ReadOptions, Result, Store, Time, Value};

/// The parameters of a request, which its route takes out one by one.
pub struct Asked {
    given: Vec<(String, String)>,
    /// The names that the route has looked for.
    taken: BTreeSet<String>,
}

impl Asked {
    pub fn new(given: Vec<(String, String)>) -> Self {
        Self { given, taken: BTreeSet::new() }
    }

    fn all(&mut self, name: &str) -> Vec<String> {
        self.taken.insert(name.into());
        self.given.extract_if(.., |(given, _)| given == name).map(|(_, value)| value).collect()
    }

    pub fn text(&mut self, name: &str) -> Result<Option<String>> {
        let mut values = self.all(name);
        if values.len() > 1 { Err(invalid!("{name} is given twice; give it once")) } else { Ok(values.pop()) }
    }

    fn needed(&mut self, name: &str) -> Result<String> {
        self.text(name)?.ok_or_else(|| invalid!("the parameter {name} is missing; add {name}=..."))
    }

    fn parsed<T: FromStr<Err: std::fmt::Display>>(&mut self, name: &str) -> Result<Option<T>> {
        let hint = |text: &str| if text.contains(' ') { ". In a query, a + is written %2B" } else { "" };
        self.text(name)?
            .map(|text| text.parse().map_err(|error| invalid!("{name}: {error}{}", hint(&text))))
            .transpose()
    }

    pub fn flag(&mut self, name: &str) -> Result<bool> {
        Ok(self.parsed(name)?.unwrap_or(false))
    }

    /// Names that are parted by commas. Where the parameter is repeated, each is one name.
    fn list(&mut self, name: &str) -> Option<Vec<String>> {
        match &self.all(name)[..] {
            [] => None,
            [only] => Some(only.split(',').map(Into::into).collect()),
            many => Some(many.into()),
        }
    }

    /// A misspelt as_of must not be taken for none.
    fn finish(&self) -> Result<()> {
        let Some((name, _)) = self.given.first() else { return Ok(()) };
        Err(invalid!(
            "this route has no parameter {name:?}; it takes {}",
            Vec::from_iter(self.taken.clone()).join(", ")
        ))
    }

    /// The options that say which vintages count.
    fn known(&mut self) -> Result<ReadOptions> {
        let mut options = ReadOptions::new().exclude_reconstructed(self.flag("exclude_reconstructed")?);
        (options.as_of, options.at_commit) = (self.parsed("as_of")?, self.text("at_commit")?.as_deref().map(At::from));
        Ok(options)
    }

    /// The options that every read of rows takes, and those of `ahead` and `provenance` that are in `more`.
    fn reading(&mut self, more: &[&str]) -> Result<ReadOptions> {
        let mut options = self.known()?.provenance(more.contains(&"provenance") && self.flag("provenance")?);
        (options.start, options.end) = (self.parsed("start")?.map(Period::start), self.parsed("end")?.map(Period::end));
        options.columns = self.list("columns");
        options.ahead = if more.contains(&"ahead") { self.parsed("ahead")? } else { None };
        self.finish().map(|()| options)
    }

    fn series(&mut self, store: &Store, more: &[&str]) -> Result<(Library, String, ReadOptions)> {
        let (library, symbol, options) = (self.needed("library")?, self.needed("symbol")?, self.reading(more)?);
        Ok((store.library_at(&library, options.at_commit.as_ref())?, symbol, options))
    }

    fn only_as_of(&mut self) -> Result<Option<Time>> {
        self.parsed("as_of").and_then(|as_of| self.finish().map(|()| as_of))
    }
}

fn texts(values: impl IntoIterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}

/// The symbols that were known at an as_of, each with its first.
fn symbols(library: &Library, as_of: Option<Time>) -> Result<RecordBatch> {
    let all = library.describe()?;
    let firsts = all["first_as_of"].as_primitive::<TimestampNanosecondType>();
    let known = BooleanArray::from_unary(firsts, |first| as_of.is_none_or(|as_of| first <= as_of.nanos()));
    Ok(arrow_select::filter::filter_record_batch(
        &all.project(&[0, all.schema_ref().index_of("first_as_of")?])?,
        &known,
    )?)
}

fn libraries(store: &Store, as_of: Option<Time>) -> Result<RecordBatch> {
    let mut known = Vec::new();
    for library in store.libraries()? {
        if as_of.is_none() || symbols(&library, as_of)?.num_rows() > 0 {
            known.push(library);
        }
    }
    let modes = known.iter().map(|library| library.mode().to_string());
    Ok(RecordBatch::try_from_iter([("name", texts(known.iter().map(Library::name))), ("mode", texts(modes))])?)
}

fn panels(store: &Store, as_of: Option<Time>) -> Result<RecordBatch> {
    let (mut known, mut options) = (Vec::new(), PanelReadOptions::new());
    options.as_of = as_of;
    for panel in store.panels()? {
        if as_of.is_none() || !panel.info(&options)?.outline.variables.is_empty() {
            known.push(panel.name().to_owned());
        }
    }
    Ok(RecordBatch::try_from_iter([("name", texts(known))])?)
}

fn panel_choice(asked: &mut Asked) -> Result<PanelReadOptions> {
    let mut options = PanelReadOptions::new();
    (options.as_of, options.at_commit) = (asked.parsed("as_of")?, asked.text("at_commit")?.as_deref().map(At::from));
    (options.start, options.end) = (asked.text("start")?.map(Value::from), asked.text("end")?.map(Value::from));
    options.symbols = asked.list("symbols").map(|symbols| symbols.into_iter().map(Value::from).collect());
    options.variables = asked.list("variables");
    asked.finish().map(|()| options)
}

fn plot(store: &Store, asked: &mut Asked) -> Result<String> {
    if asked.given.iter().any(|(name, _)| name == "panel") {
        let name = asked.needed("panel")?;
        return vintagedb_plot::coverage(&store.panel(&name), &panel_choice(asked)?)?.svg();
    }
    let (valid_time, (library, symbol, options)) = (asked.parsed("valid_time")?, asked.series(store, &["ahead"])?);
    vintagedb_plot::series(&library, &symbol, valid_time, &options)?.svg()
}

/// The media type and the text, for the routes that answer with something other than rows.
pub fn document(
    store: &Store,
    path: &str,
    asked: &mut Asked,
    max_rows: usize,
) -> Result<Option<(&'static str, String)>> {
    Ok(match path {
        "/healthz" => {
            let health = serde_json::json!({ "status": "ok", "commit": store.last_commit()?, "max_rows": max_rows });
            Some(("application/json", health.to_string()))
        }
        "/plot" => Some(("image/svg+xml", plot(store, asked)?)),
        _ => None,
    })
}

pub fn rows(store: &Store, path: &str, mut asked: Asked, max_rows: usize) -> Result<RecordBatch> {
    let within_limit = |rows: usize| match rows <= max_rows {
        true => Ok(()),
        false => Err(invalid!(
            "{rows} rows are past the limit of {max_rows} for a reply; narrow the request with start and end, or raise --max-rows"
        )),
    };
    let tail = asked.parsed::<usize>("tail")?;
    let rows = match path {
        "/libraries" => libraries(store, asked.only_as_of()?)?,
        "/panels" => panels(store, asked.only_as_of()?)?,
        "/symbols" => {
            let (library, as_of) = (asked.needed("library")?, asked.only_as_of()?);
            symbols(&store.library(&library)?, as_of)?
        }
        "/series" => asked
            .series(store, &["ahead", "provenance"])
            .and_then(|(library, symbol, options)| library.read_as_of(&symbol, &options))?,
        "/vintages" => {
            let (library, symbol, options) = (asked.needed("library")?, asked.needed("symbol")?, asked.known()?);
            asked.finish()?;
            store.library_at(&library, options.at_commit.as_ref())?.vintages(&symbol, &options)?
        }
        "/history" => {
            asked.series(store, &[]).and_then(|(library, symbol, options)| library.history(&symbol, &options))?
        }
        "/diff" => {
            let since = asked
                .parsed("since")?
                .ok_or_else(|| invalid!("the parameter since is missing; add the earlier as_of"))?;
            asked.series(store, &[]).and_then(|(library, symbol, options)| library.diff(&symbol, since, &options))?
        }
        "/curve" => store.read_curve(&asked.needed("commodity")?, &asked.reading(&["ahead", "provenance"])?)?,
        "/panel" => {
            let (panel, options) = (store.panel(&asked.needed("panel")?), panel_choice(&mut asked)?);
            let outline = panel.info(&options)?.outline;
            within_limit(outline.time.labels.len() * outline.symbol.labels.len())?;
            panel.read(&options)?.to_long()?
        }
        _ => {
            return Err(not_found!(
                "there is no route {path:?}; the routes are /healthz, /libraries, /symbols, /series, /vintages, /history, /diff, /curve, /panels, /panel and /plot"
            ));
        }
    };
    let kept = rows.num_rows().min(tail.unwrap_or(usize::MAX));
    within_limit(kept).map(|()| rows.slice(rows.num_rows() - kept, kept))
}
