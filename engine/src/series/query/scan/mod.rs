//! Reads that give their rows in batches, from one state and in bounded memory.
//!
//! A [`Scan`] settles the symbols and the columns once. Each pass over it then `opens` the cursors
//! of the symbols that it needs, and cuts those into `batches`.

mod batches;
mod opened;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};

use super::answer::{ResultColumns, with_symbols};
use super::history;
use super::reading::{KeptReading, Reading};
use super::symbols::Series;
use crate::Result;
use crate::narrowing::{BatchStream, Narrowing, Partition, SymbolsAs};
use crate::series::column_names::{PROVENANCE, SYMBOL, VALID_TIME};
use crate::series::selected::Selected;
use crate::series::selection::Question;
use batches::Batches;
use opened::Opened;

/// Which of the values that each row has had a scan gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Asked {
    /// The last that was known, or with the option `ahead` the last before its cutoff.
    Known,
    /// The first.
    FirstRelease,
    /// All of them.
    History,
}

/// A read of some symbols, which can be made any number of times. A clone is cheap.
#[derive(Clone)]
pub(crate) struct Scan(Arc<Settled>);

struct Settled {
    kept: KeptReading,
    series: Vec<Series>,
    asked: Asked,
    columns: Columns,
    schema: SchemaRef,
}

/// What is decoded.
#[derive(Clone)]
struct Columns {
    heading: ResultColumns,
    has_symbols: bool,
    symbols_as: SymbolsAs,
    has_provenance: bool,
}

impl Asked {
    fn question(self, reading: Reading) -> Question {
        match self {
            Self::Known => reading.usual_question(),
            Self::FirstRelease => Question::First,
            Self::History => Question::All,
        }
    }
}

impl Scan {
    pub(super) fn new(
        reading: Reading,
        series: Vec<Series>,
        asked: Asked,
        has_symbols: bool,
    ) -> Result<Self> {
        let mut settled = Settled {
            kept: KeptReading::new(reading),
            columns: Columns {
                heading: reading.heading(&series, asked.question(reading))?,
                has_symbols,
                symbols_as: SymbolsAs::Text,
                has_provenance: reading.options.provenance,
            },
            series,
            asked,
            schema: Schema::empty().into(),
        };
        settled.schema = settled.schema_of(&settled.columns)?;
        Ok(Self(Arc::new(settled)))
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.0.schema
    }

    /// The same with another type for the symbols.
    pub fn schema_with(&self, symbols_as: SymbolsAs) -> Result<SchemaRef> {
        self.0.schema_of(&Columns {
            symbols_as,
            ..self.0.columns.clone()
        })
    }

    /// The columns whose values tell which pages to read.
    pub fn label_columns(&self) -> Vec<String> {
        let Columns {
            heading,
            has_symbols,
            ..
        } = &self.0.columns;
        let times = heading.has_times.then_some(VALID_TIME);
        let own = times.into_iter().chain(has_symbols.then_some(SYMBOL));
        let keys = heading.keys.iter().map(|key| key.name.as_str());
        own.chain(keys).map(Into::into).collect()
    }

    /// Batches with at least the rows and the columns that are needed.
    pub fn pass(&self, narrowing: &Narrowing) -> BatchStream {
        let opened = Opened::new(self.0.clone(), narrowing);
        Box::new(Batches::new(self.0.clone(), opened, narrowing))
    }

    /// Partitions of about this many rows, which have all the scan's rows in their order.
    pub fn partitions(&self, rows: usize) -> Result<Vec<Partition>> {
        let mut opened = Opened::new(self.0.clone(), &Narrowing::default());
        let mut partitions = Vec::<Partition>::new();
        let mut room = 0;
        while let Some(piece) = opened.take(rows)? {
            let own = Partition {
                symbols: piece.symbol..piece.symbol + 1,
                times: piece.cursor.times(),
            };
            let own_rows = piece.cursor.page_rows().max(1);
            match partitions.last_mut() {
                Some(last) if piece.is_whole && own_rows <= room => {
                    last.symbols.end = own.symbols.end;
                    room -= own_rows;
                }
                _ if piece.is_whole => {
                    let times = i64::MIN..=i64::MAX;
                    partitions.push(Partition { times, ..own });
                    room = rows.saturating_sub(own_rows);
                }
                _ => {
                    partitions.push(own);
                    room = 0;
                }
            }
        }
        Ok(partitions)
    }
}

impl Settled {
    fn reading(&self) -> Reading<'_> {
        self.kept.reading()
    }

    fn question(&self) -> Question<'_> {
        self.asked.question(self.reading())
    }

    fn schema_of(&self, columns: &Columns) -> Result<SchemaRef> {
        let first = &self.series[..self.series.len().min(1)];
        Ok(self.decode(columns, first, &Selected::default())?.schema())
    }

    /// Some rows of these symbols as a batch.
    fn decode(
        &self,
        columns: &Columns,
        series: &[Series],
        selected: &Selected,
    ) -> Result<RecordBatch> {
        let reading = self.reading();
        let mut batch = columns.heading.decode(series, selected)?;
        if columns.has_symbols {
            batch = with_symbols(batch, series, selected, columns.symbols_as)?;
        }
        match self.asked {
            Asked::History => history::finish(reading.reader, series, batch, selected),
            _ if columns.has_provenance => reading.finish(batch, selected),
            _ => batch.finish(),
        }
    }
}

impl Columns {
    /// Those that are needed, and the keys, which give the rows their order.
    fn narrowed(&self, narrowing: &Narrowing) -> Self {
        let mut narrow = self.clone();
        let values = &mut narrow.heading.values;
        values.retain(|field| narrowing.needs(&field.name));
        narrow.heading.has_times &= narrowing.needs(VALID_TIME);
        narrow.has_symbols &= narrowing.needs(SYMBOL);
        narrow.symbols_as = narrowing.symbols_as;
        narrow.has_provenance &= PROVENANCE.iter().any(|name| narrowing.needs(name));
        narrow
    }
}
