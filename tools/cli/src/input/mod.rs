//! Users' files as one table: found by their content, joined, and typed column by column.

mod columnar;
mod delimited;
mod json;
mod numbers;
mod sheet;
mod spelling;
mod times;
mod typing;

use std::io::Read;
use std::path::{Path, PathBuf};

use vintagedb::{Error, ErrorKind, Result};

use crate::console::io_error;
pub use sheet::{Sheet, position};
pub use times::Meaning;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Reading the files")]
pub struct Reading {
    /// The zone of times that state none, as an IANA name [default: UTC]
    #[arg(long, value_name = "ZONE")]
    pub tz: Option<String>,
    /// How times are written, in strftime notation, such as %d/%m/%y
    #[arg(long, value_name = "F")]
    date_format: Option<String>,
    /// A further text that means "missing"; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,
    /// Keep these columns as text, whatever they look like
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub text: Vec<String>,
    /// The decimal mark, where numbers such as 1,234 leave it open
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    decimal: Option<String>,
    /// The encoding of text files that are not UTF-8 or UTF-16, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Give a column another name; may be repeated
    #[arg(long, value_name = "OLD=NEW")]
    rename: Vec<String>,
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    if path == Path::new("-") {
        let mut bytes = Vec::new();
        return std::io::stdin().read_to_end(&mut bytes).map(|_| bytes).map_err(|error| io_error(path, error));
    }
    std::fs::read(path).map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => {
            Error::new(ErrorKind::NotFound, format!("there is no file {}; check the path", path.display()))
        }
        std::io::ErrorKind::IsADirectory => invalid!("{} is a folder; name the files in it", path.display()),
        _ => io_error(path, error),
    })
}

impl Reading {
    /// The table in some bytes.
    fn parse(&self, bytes: Vec<u8>) -> Result<Sheet> {
        if bytes.starts_with(b"PAR1") || bytes.starts_with(b"ARROW1") {
            return columnar::read(bytes);
        }
        let label = self.encoding.as_deref().unwrap_or("utf-8");
        let encoding = encoding_rs::Encoding::for_label(label.as_bytes());
        let encoding =
            encoding.ok_or_else(|| invalid!("{label:?} is not an encoding; try windows-1252 or shift_jis"))?;
        let (text, used, malformed) = encoding.decode(&bytes);
        if malformed || text.contains('\0') {
            return Err(invalid!(
                "this is not {} text, Parquet or Arrow; if it is text, name its --encoding",
                used.name()
            ));
        }
        match text.trim_start().strip_prefix('[').map(str::trim_start) {
            Some(rest) if rest.starts_with(['{', ']']) => json::read(&text),
            None if text.trim_start().starts_with('{') => json::read(&text),
            _ => delimited::read(&text),
        }
    }

    /// The rows of all the files, one after another.
    pub fn read(&self, files: &[PathBuf]) -> Result<Sheet> {
        let read = |path: &PathBuf| {
            let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
            let mut sheet = self.parse(read_bytes(path)?).map_err(|error| error.within(&name))?;
            sheet.name_file(name);
            Ok(sheet)
        };
        let mut sheet = Sheet::join(files.iter().map(read).collect::<Result<_>>()?)?;
        for rename in &self.rename {
            let (old, new) =
                rename.split_once('=').ok_or_else(|| invalid!("--rename takes OLD=NEW, not {rename:?}"))?;
            let at = sheet.require(old, "--rename")?;
            sheet.columns[at].name = new.into();
        }
        Ok(sheet)
    }
}
