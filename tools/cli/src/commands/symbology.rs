//! `vintagedb symbology`.

use std::io::Write;
use std::path::{Path, PathBuf};

use vintagedb::{ErrorKind, Result, Store};
use vintagedb_tables::read_bytes;

use super::access::Writer;
use crate::console::{say, unless_closed};

/// Load instrument ids, prefix rules and curves from a TOML file, or show them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb symbology s.vdb symbology.toml")]
pub struct Symbology {
    #[command(flatten)]
    store: Writer,
    /// The file that replaces the symbology. Without it, the symbology is shown
    file: Option<PathBuf>,
}

impl Symbology {
    pub fn run(self) -> Result<()> {
        match &self.file {
            Some(file) => self.load(file),
            None => self.show(),
        }
    }

    fn show(&self) -> Result<()> {
        let toml = self
            .store
            .reader()
            .with(Store::symbology)?
            .unwrap_or_default();
        unless_closed(write!(std::io::stdout(), "{toml}"))
    }

    fn load(&self, file: &Path) -> Result<()> {
        let name = file.display();
        let toml = read_toml(file)?;
        match self
            .store
            .with_new(false, |store| store.load_symbology(&toml))
        {
            Ok(Some(commit)) => say(format_args!("commit {commit}: loaded the symbology")),
            Ok(None) => say("nothing to commit: the symbology is unchanged"),
            Err(error) if error.kind() == ErrorKind::InvalidInput => return Err(error.within(name)),
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

pub fn read_toml(file: &Path) -> Result<String> {
    String::from_utf8(read_bytes(file, 64 << 20)?).map_err(|_| {
        invalid!(
            "{} is not UTF-8, as TOML must be; save it so",
            file.display()
        )
    })
}
