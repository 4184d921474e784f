//! The commands that show revisions: `plot` and `serve`.

use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use vintagedb::internals::panels_at;
use vintagedb::{Instrument, Period, Result, Store};
use vintagedb_plot::{Picture, View};

use super::access::Reader;
use super::read::SelectionAhead;
use crate::console::{io_error, unless_closed};
use crate::serve::{self, Settings};

/// Draw a series with its earlier vintages, its revisions, or a panel's coverage
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb plot s.vdb macro GDP --from 2005 --to 2010 -o gdp.png
  vintagedb plot s.vdb macro GDP --valid-time 2008-10-01 -o revisions.svg
  vintagedb plot s.vdb prices --columns close -o coverage.png")]
pub struct Plot {
    #[command(flatten)]
    store: Reader,
    /// The symbol's library, an instrument id, or a panel
    library: String,
    /// The symbol, unless an instrument id or a panel is given
    symbol: Option<String>,
    /// Draw this period's value by as_of
    #[arg(long, value_name = "T", conflicts_with_all = ["from", "to"])]
    valid_time: Option<Period>,
    /// Draw how far each value stood from its first release, by valid_time and as_of
    #[arg(long, conflicts_with = "valid_time")]
    triangle: bool,
    #[command(flatten)]
    selection: SelectionAhead,
    /// For a panel: only these labels of an axis, such as member=0,1; may be repeated
    #[arg(long, value_name = "AXIS=LABELS")]
    select: Vec<String>,
    /// The file, .svg or .png [default: SVG on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Plot {
    pub fn run(self) -> Result<()> {
        let picture = self.store.with(|store| self.picture(store))?;
        let Some(path) = &self.output else {
            return unless_closed(std::io::stdout().write_all(picture.svg()?.as_bytes()));
        };
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let bytes = match extension.to_str() {
            Some("svg") => picture.svg()?.into_bytes(),
            Some("png") => picture.png()?,
            _ => return Err(invalid!("{}: end the name in .svg or .png", path.display())),
        };
        std::fs::write(path, bytes).map_err(|error| io_error(path, error))
    }

    fn picture(&self, store: &Store) -> Result<Picture> {
        let panels = panels_at(store, self.selection.at_commit().as_ref())?;
        let panel = panels.iter().find(|panel| panel.name() == self.library);
        let Some(panel) = panel.filter(|_| self.symbol.is_none()) else {
            return self.series_picture(store);
        };
        if self.valid_time.is_some() || self.triangle {
            return Err(invalid!(
                "--valid-time and --triangle are for series; leave them out"
            ));
        }
        vintagedb_plot::coverage(panel, &self.selection.panel_options(&self.select)?)
    }

    fn series_picture(&self, store: &Store) -> Result<Picture> {
        if !self.select.is_empty() {
            return Err(invalid!("--select is for panels; choose keys with --where"));
        }
        let options = self.selection.options(None)?;
        let view = View::new(self.valid_time, self.triangle)?;
        let draw = |library: &str, symbol: &str| {
            let library = store.library_at(library, options.at_commit.as_ref())?;
            vintagedb_plot::series(&library, symbol, view, &options)
        };
        if let Some(symbol) = &self.symbol {
            return draw(&self.library, symbol);
        }
        let found = self.instrument(store)?;
        draw(&found.library, &found.symbol)
    }

    /// What the name stands for, where it is no panel's and no symbol follows it.
    fn instrument(&self, store: &Store) -> Result<Instrument> {
        const ADVICE: &str = "`vintagedb ls` lists them";
        let name = &self.library;
        let at_commit = self.selection.at_commit();
        if store.library_at(name, at_commit.as_ref()).is_ok() {
            return Err(invalid!("name a symbol of the library {name:?}; {ADVICE}"));
        }
        let found = store.instrument(name, at_commit.as_ref());
        found.map_err(|_| {
            not_found!("there is no panel, library or instrument id {name:?}; {ADVICE}")
        })
    }
}

/// Browse a store in a web page, and read it over HTTP, beside any writer
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb serve s.vdb
  curl 'localhost:8750/series?library=macro&symbol=GDP&as_of=2019-01-01'")]
pub struct Serve {
    #[command(flatten)]
    store: Reader,
    /// The address to listen on. Any but loopback needs a token
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    host: IpAddr,
    /// The port; 0 takes any that is free
    #[arg(long, default_value = "8750")]
    port: u16,
    /// What requests have to send as "Authorization: Bearer TOKEN"
    #[arg(long, env = "VINTAGEDB_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The most rows in one reply
    #[arg(long, value_name = "N", default_value = "1000000")]
    max_rows: usize,
    /// Closes a connection whose client asks for nothing, or takes nothing, for so long
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = clap::value_parser!(u32).range(1..))]
    client_timeout: u32,
}

impl Serve {
    pub fn run(self) -> Result<()> {
        let settings = Settings {
            address: SocketAddr::new(self.host, self.port),
            token: self.token,
            max_rows: self.max_rows,
            client_timeout: Duration::from_secs(self.client_timeout.into()),
        };
        let store = self.store.with(|store| Ok(store.clone()))?;
        serve::run(store, settings)
    }
}
