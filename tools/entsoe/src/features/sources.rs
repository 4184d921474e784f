//! Reading the inputs of a build: from the observations, another series, or a caller's frame.

use arrow_array::{RecordBatch, UInt64Array};
use arrow_select::take::take_record_batch;
use vintagedb::internals::has_symbol;
use vintagedb::{At, Library, ReadOptions, Result, Store, Time};

use super::{Build, Source};
use crate::columns::times;
use crate::input::Input;
use crate::observations::{HOURLY, Series};

/// A frame in order of time, and the columns in it that add up to an input. Of several rows with one
/// time, the last is the latest.
pub(super) struct InputFrame<'a> {
    pub frame: RecordBatch,
    pub columns: Vec<&'a str>,
    /// `None` for a caller's frame.
    pub stored: Option<Stored>,
}

/// Where a frame was read, and with which options.
#[derive(Clone)]
pub(super) struct Stored {
    pub library: Library,
    pub symbol: String,
    pub options: ReadOptions,
}

/// A frame for each of [`Input::HOURLY`]. `None` for one that was never stored.
pub(super) struct InputFrames<'a> {
    frames: Vec<Option<InputFrame<'a>>>,
}

impl<'a> InputFrames<'a> {
    pub fn read(build: &'a Build, store: Option<&Store>, options: ReadOptions) -> Result<Self> {
        match &build.source {
            Source::Frame(frame) => Self::given(build, frame),
            Source::Series { library, symbol } => {
                let reader = Reader::new(build, store, options)?;
                let (frame, stored) = reader.read(library, symbol)?;
                Ok(Self::all_in_one(build, &frame, Some(stored)))
            }
            Source::Observations => Self::observed(build, &Reader::new(build, store, options)?),
        }
    }

    pub fn get(&self, input: Input) -> Option<&InputFrame<'a>> {
        self.frames[input as usize].as_ref()
    }

    /// The time of every row of every frame.
    pub fn valid_times(&self) -> Result<Vec<i64>> {
        let mut all = Vec::new();
        for input in self.frames.iter().flatten() {
            all.extend(times(&input.frame, "valid_time")?);
        }
        Ok(all)
    }

    fn given(build: &'a Build, frame: &RecordBatch) -> Result<Self> {
        if build.cutoff.is_some() || build.looks_back() {
            return Err(invalid!(
                "a frame does not say when its values became known; \
                 store it, and build from the store"
            ));
        }
        Ok(Self::all_in_one(build, &sorted(frame)?, None))
    }

    fn all_in_one(build: &'a Build, frame: &RecordBatch, stored: Option<Stored>) -> Self {
        let mut frames = Vec::new();
        for input in Input::HOURLY {
            let mapping = build.mappings.iter().find(|mapping| mapping.input == input);
            let columns = match mapping {
                Some(mapping) => mapping.names(|name| frame.column_by_name(name).is_some()),
                None => vec![input.name()],
            };
            frames.push(Some(InputFrame {
                frame: frame.clone(),
                columns,
                stored: stored.clone(),
            }));
        }
        Self { frames }
    }

    fn observed(build: &Build, reader: &Reader) -> Result<Self> {
        if !build.mappings.is_empty() {
            return Err(invalid!(
                "a mapping goes with a series of your own; name its library and symbol"
            ));
        }
        let zone = build.zone()?;
        let mut frames = Vec::new();
        for input in Input::HOURLY {
            let symbol = Series::hourly(reader.store, zone, input).symbol();
            frames.push(reader.read_observed(&symbol)?);
        }
        Ok(Self { frames })
    }
}

/// Reads all the inputs at one commit, whatever is written meanwhile.
struct Reader<'a> {
    store: &'a Store,
    options: ReadOptions,
    /// Under a cutoff an hour counts even if its value was retracted since.
    takes_history: bool,
}

impl<'a> Reader<'a> {
    fn new(build: &Build, store: Option<&'a Store>, mut options: ReadOptions) -> Result<Self> {
        let store = store.ok_or_else(|| invalid!("name a store to build from"))?;
        let last_commit = store.last_commit()?;
        options.as_of = build.as_of;
        options.at_commit = build.at_commit.clone();
        if options.at_commit.is_none() && last_commit > 0 {
            options.at_commit = Some(At::Commit(last_commit));
        }
        Ok(Self {
            store,
            options,
            takes_history: build.cutoff.is_some(),
        })
    }

    fn at_commit(&self) -> Option<&At> {
        self.options.at_commit.as_ref()
    }

    fn read(&self, library: &str, symbol: &str) -> Result<(RecordBatch, Stored)> {
        let library = self.store.library_at(library, self.at_commit())?;
        let frame = match self.takes_history {
            true => library.history(symbol, &self.options)?,
            false => library.read_as_of(symbol, &self.options)?,
        };
        let stored = Stored {
            library,
            symbol: symbol.into(),
            options: self.options.clone(),
        };
        Ok((frame, stored))
    }

    fn read_observed(&self, symbol: &str) -> Result<Option<InputFrame<'static>>> {
        if !has_symbol(self.store, HOURLY, symbol, self.at_commit())? {
            return Ok(None);
        }
        let (frame, stored) = self.read(HOURLY, symbol)?;
        Ok(Some(InputFrame {
            frame,
            columns: vec!["value"],
            stored: Some(stored),
        }))
    }
}

/// A caller's frame in order of time.
fn sorted(frame: &RecordBatch) -> Result<RecordBatch> {
    let times = times(frame, "valid_time")?;
    let time_of = |row: u64| times[row as usize];
    let mut order: Vec<u64> = (0..frame.num_rows() as u64).collect();
    order.sort_by_key(|row| time_of(*row));
    for pair in order.windows(2) {
        if time_of(pair[0]) == time_of(pair[1]) {
            let time = Time::from_nanos(time_of(pair[0]));
            return Err(invalid!(
                "the frame has {time} twice; keep one row for each hour"
            ));
        }
    }
    Ok(take_record_batch(frame, &UInt64Array::from(order))?)
}
