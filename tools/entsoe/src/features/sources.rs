//! Reading the inputs of a build: from the observations, another series, or a caller's frame.

use arrow_array::{RecordBatch, UInt64Array};
use arrow_select::take::take_record_batch;
use vintagedb::internals::has_symbol;
use vintagedb::{At, ReadOptions, Result, Store, Time};

use super::{Build, Source};
use crate::columns::times;
use crate::input::Input;
use crate::observations::{HOURLY, Series};

/// What the rows of a frame are.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// One for each time.
    Latest,
    /// One for each time and as_of, as a cutoff needs.
    History,
}

/// A frame in order of time, and the columns in it that add up to an input.
pub(super) struct InputFrame<'a> {
    pub frame: RecordBatch,
    pub columns: Vec<&'a str>,
    pub layout: Layout,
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
                let frame = reader.read(library, symbol)?;
                Ok(Self::all_in_one(build, &frame, reader.layout))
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
        Ok(Self::all_in_one(build, &sorted(frame)?, Layout::Latest))
    }

    fn all_in_one(build: &'a Build, frame: &RecordBatch, layout: Layout) -> Self {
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
                layout,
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
    layout: Layout,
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
        let layout = if build.cutoff.is_some() {
            Layout::History
        } else {
            Layout::Latest
        };
        Ok(Self {
            store,
            options,
            layout,
        })
    }

    fn at_commit(&self) -> Option<&At> {
        self.options.at_commit.as_ref()
    }

    fn read(&self, library: &str, symbol: &str) -> Result<RecordBatch> {
        let library = self.store.library_at(library, self.at_commit())?;
        match self.layout {
            Layout::Latest => library.read_as_of(symbol, &self.options),
            Layout::History => library.history(symbol, &self.options),
        }
    }

    fn read_observed(&self, symbol: &str) -> Result<Option<InputFrame<'static>>> {
        if !has_symbol(self.store, HOURLY, symbol, self.at_commit())? {
            return Ok(None);
        }
        Ok(Some(InputFrame {
            frame: self.read(HOURLY, symbol)?,
            columns: vec!["value"],
            layout: self.layout,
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
