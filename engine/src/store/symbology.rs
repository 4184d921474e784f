//! Loading the symbology, and reading through it.

use arrow_array::RecordBatch;
use vintagedb_format::log::Record;

use super::{Draft, Store};
use crate::Result;
use crate::schema::{At, Catalog, Instrument, NEWEST, Recorder, Symbology};
use crate::series::{self, ReadOptions};

impl Store {
    /// Replaces the symbology with this TOML text. Returns the commit, or `None` where it is
    /// unchanged.
    ///
    /// ```toml
    /// [instruments]
    /// "FRED.WTI.SPOT" = { library = "prices", symbol = "wti" }
    ///
    /// [[rules]]
    /// prefix = "CME.CL."
    /// library = "futures"
    /// lowercase = true
    ///
    /// [curves]
    /// crude = ["FRED.WTI.SPOT", "CME.CL.F27", "CME.CL.G27"]
    /// ```
    pub fn load_symbology(&self, toml: &str) -> Result<Option<u64>> {
        // A text that is refused need not wait for the lock.
        Symbology::parse(toml)?;
        let load = |draft: &mut Draft| match Catalog::new(draft.state()).symbology_text(NEWEST)? {
            Some(held) if held == toml => Ok(()),
            _ => draft.record(Record::Symbology { toml: toml.into() }),
        };
        let ((), commit) = self.with_transaction(|transaction| transaction.step(load))?;
        Ok(commit)
    }

    /// The symbology, as it was loaded.
    pub fn symbology(&self) -> Result<Option<String>> {
        self.read(|view| view.catalog().symbology_text(view.commit()))
    }

    /// The library and the symbol that an instrument id stands for, now or at a commit.
    pub fn instrument(&self, id: &str, at_commit: Option<&At>) -> Result<Instrument> {
        let found = self.read(|view| {
            let at = view.vantage(at_commit)?.at;
            view.catalog().find_instrument(id, at)
        })?;
        found.ok_or_else(|| {
            not_found!(
                "the symbology has no instrument or rule for {id:?}; add one, or name a library \
                 and a symbol"
            )
        })
    }

    /// Every contract of a curve from one commit, in contract order, with a `symbol` column.
    /// Contracts that were not yet known are left out.
    pub fn read_curve(&self, commodity: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.read(|view| {
            let vantage = view.vantage(options.at_commit.as_ref())?;
            series::read_curve(view.state(), commodity, options, vantage)
        })
    }
}
