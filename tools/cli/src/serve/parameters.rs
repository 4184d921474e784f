//! The parameters of a request, and the read options that they stand for.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::str::FromStr;

use axum::extract::Query;
use axum::http::Uri;
use vintagedb::internals::{Argument, WrittenRead};
use vintagedb::{
    At, Error, PanelReadOptions, ReadOptions, Result, SymbolOptions, Time, Value, Where,
};

/// A parameter that only some reads of series take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extra {
    Ahead,
    Provenance,
    /// `start` and `end`, which a table has no use for.
    Range,
    Stated,
}

/// The parameters of a request, which its route takes out one by one. Each method that consumes
/// them refuses those that are left.
pub struct Parameters {
    given: Vec<(String, String)>,
    /// The names that the route has looked for.
    taken: BTreeSet<&'static str>,
}

impl Parameters {
    pub fn of(uri: &Uri) -> Result<Self> {
        let Query(given) = Query::try_from_uri(uri).map_err(|error| invalid!("{error}"))?;
        Ok(Self {
            given,
            taken: BTreeSet::new(),
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.given.iter().any(|(given, _)| given == name)
    }

    pub fn all(&mut self, name: &'static str) -> Vec<String> {
        self.taken.insert(name);
        let named = self.given.extract_if(.., |(given, _)| given == name);
        named.map(|(_, value)| value).collect()
    }

    pub fn text(&mut self, name: &'static str) -> Result<Option<String>> {
        let mut values = self.all(name);
        if values.len() > 1 {
            return Err(invalid!("{name} is given twice; give it once"));
        }
        Ok(values.pop())
    }

    pub fn needed(&mut self, name: &'static str) -> Result<String> {
        let text = self.text(name)?;
        text.ok_or_else(|| invalid!("the parameter {name} is missing; add {name}=..."))
    }

    pub fn parsed<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>> {
        let Some(text) = self.text(name)? else {
            return Ok(None);
        };
        let argument = Argument { name, text: &text };
        let value = text.parse().map_err(|error| unreadable(argument, error))?;
        Ok(Some(value))
    }

    pub fn flag(&mut self, name: &'static str) -> Result<bool> {
        Ok(self.parsed(name)?.unwrap_or(false))
    }

    /// Names that are parted by commas. Where the parameter is repeated, each is one name.
    fn list(&mut self, name: &'static str) -> Option<Vec<String>> {
        match &self.all(name)[..] {
            [] => None,
            [only] => Some(only.split(',').map(Into::into).collect()),
            many => Some(many.into()),
        }
    }

    /// The name of one that has not been taken out.
    pub fn left_over(&self) -> Option<String> {
        self.given.first().map(|(name, _)| name.clone())
    }

    /// A misspelt as_of must not be taken for none.
    pub fn finish(self) -> Result<()> {
        let Some(name) = self.left_over() else {
            return Ok(());
        };
        let taken = Vec::from_iter(self.taken).join(", ");
        Err(invalid!(
            "this route has no parameter {name:?}; it takes {taken}"
        ))
    }

    /// The moment to read at.
    fn moment(&mut self) -> Result<WrittenRead> {
        Ok(WrittenRead {
            as_of: self.text("as_of")?,
            at_commit: self.text("at_commit")?.as_deref().map(At::from),
            ..WrittenRead::default()
        })
    }

    /// What says which vintages count.
    fn known(&mut self) -> Result<WrittenRead> {
        Ok(WrittenRead {
            exclude_reconstructed: self.flag("exclude_reconstructed")?,
            ..self.moment()?
        })
    }

    pub fn into_as_of(mut self) -> Result<Option<Time>> {
        let as_of = self.parsed("as_of")?;
        self.finish()?;
        Ok(as_of)
    }

    /// The options for a read of metadata.
    pub fn into_moment(mut self) -> Result<ReadOptions> {
        let options = self.moment()?.series(&blame)?;
        self.finish()?;
        Ok(options)
    }

    /// The options for a list of symbols.
    pub fn into_symbol_options(mut self) -> Result<SymbolOptions> {
        let mut options = SymbolOptions::new();
        options.pattern = self.text("pattern")?;
        options.where_metadata =
            Where::written(&self.all("where")).map_err(|error| error.within("where"))?;
        options.at_commit = self.text("at_commit")?.as_deref().map(At::from);
        options.as_of = self.into_as_of()?;
        Ok(options)
    }

    /// The options for a list of vintages.
    pub fn into_vintage_options(mut self) -> Result<ReadOptions> {
        let options = self.known()?.series(&blame)?;
        self.finish()?;
        Ok(options)
    }

    /// The options that every read of rows takes, and the `extras`.
    pub fn into_series_options(mut self, extras: &[Extra]) -> Result<ReadOptions> {
        let mut written = self.known()?;
        if extras.contains(&Extra::Provenance) {
            written.provenance = self.flag("provenance")?;
        }
        if extras.contains(&Extra::Range) {
            written.start = self.text("start")?;
            written.end = self.text("end")?;
        }
        written.columns = self.list("columns");
        written.where_keys = self.all("where");
        if extras.contains(&Extra::Ahead) {
            written.ahead = self.text("ahead")?;
        }
        let mut options = written.series(&blame)?;
        if extras.contains(&Extra::Stated) {
            options.stated = self.flag("stated")?;
        }
        self.finish()?;
        Ok(options)
    }

    pub fn into_panel_options(mut self) -> Result<PanelReadOptions> {
        let mut written = self.moment()?;
        written.start = self.text("start")?;
        written.end = self.text("end")?;
        written.columns = self.list("variables");
        written.select = self.all("select");
        let mut options = written.panel(&blame)?;
        if let Some(symbols) = self.list("symbols") {
            options.symbols = Some(symbols.into_iter().map(Value::from).collect());
        }
        self.finish()?;
        Ok(options)
    }
}

fn unreadable(argument: Argument, error: impl Display) -> Error {
    // The + of an offset arrives as a space.
    let hint = if argument.text.contains(' ') {
        ". In a query, a + is written %2B"
    } else {
        ""
    };
    invalid!("{}: {error}{hint}", argument.name)
}

fn blame(argument: Argument, error: Error) -> Error {
    unreadable(argument, error)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(query: &str) -> Result<ReadOptions> {
        let uri = format!("/history?{query}").parse().unwrap();
        Parameters::of(&uri)?.into_series_options(&[Extra::Range])
    }

    #[test]
    fn a_repeated_list_keeps_its_commas() {
        assert_eq!(options("columns=a,b").unwrap().columns.unwrap(), ["a", "b"]);
        assert_eq!(
            options("columns=a,b&columns=c").unwrap().columns.unwrap(),
            ["a,b", "c"]
        );
    }

    #[test]
    fn a_parameter_of_another_route_is_refused() {
        assert_eq!(
            options("ahead=24h").unwrap_err().message(),
            "this route has no parameter \"ahead\"; \
             it takes as_of, at_commit, columns, end, exclude_reconstructed, start, where"
        );
    }
}
