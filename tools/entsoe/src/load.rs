//! Observations from files: saved XML replies, the portal's CSV downloads, and any other table.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use vintagedb::{Result, Store, Time};
use vintagedb_tables::{Reading, Sheet, ValidTimes};

use crate::calendar::{MINUTE, YEARS, delivery_day};
use crate::observations::Recording;
use crate::points::{Point, Points};
use crate::timeline::{floats, sums};
use crate::{Document, Input, Mapping, Zone, xml};

/// The words by which the portal's headers name the inputs, beside "day ahead".
const HEADERS: [(&str, Input); 5] = [
    ("price", Input::Price),
    ("load", Input::Load),
    ("solar", Input::Solar),
    ("onshore", Input::Onshore),
    ("offshore", Input::Offshore),
];

pub struct Load {
    pub zone: Zone,
    pub files: Vec<PathBuf>,
    /// For tables. The default is the portal's headers, and columns that are named as the inputs are.
    pub mappings: Vec<Mapping>,
    pub time_column: Option<String>,
    pub reading: Reading,
    pub backfill: bool,
    pub as_of: Option<Time>,
}

pub struct Loaded {
    pub commit: Option<u64>,
    /// Hourly values that were new or revised.
    pub values_stored: u64,
}

fn greatest_divisor(one: i64, other: i64) -> i64 {
    if other == 0 { one } else { greatest_divisor(other, one % other) }
}

impl Load {
    /// The columns that add up to each input.
    fn columns(&self, sheet: &Sheet) -> Result<Vec<(Input, Vec<usize>)>> {
        let mapped = |mapping: &Mapping| {
            let columns = mapping
                .names(|name| sheet.find(name).is_some())
                .into_iter()
                .map(|name| sheet.require(name, "the mapping"));
            Ok((mapping.input, columns.collect::<Result<_>>()?))
        };
        let known = |at: usize| {
            let header = sheet.columns[at].name.to_lowercase().replace(['-', '_'], " ");
            let named = Input::ALL.into_iter().find(|input| sheet.find(input.name()) == Some(at));
            let worded = HEADERS.iter().find(|(word, _)| header.contains("day ahead") && header.contains(word));
            Some((named.or(worded.map(|(_, input)| *input))?, vec![at]))
        };
        match (&self.mappings[..], (0..sheet.columns.len()).filter_map(known).collect::<Vec<_>>()) {
            ([], known) if known.is_empty() => Err(sheet.complain(format!(
                "none of the columns {} is known as an input; say which are with --map, such as --map load_forecast=COLUMN",
                sheet.names()
            ))),
            ([], known) => Ok(known),
            (mappings, _) => mappings.iter().map(mapped).collect(),
        }
    }

    /// Refuses a portal file of another zone, or with prices in another currency.
    fn check_portal(&self, sheet: &Sheet, columns: &[(Input, Vec<usize>)]) -> Result<()> {
        for (at, column) in sheet.columns.iter().enumerate() {
            let is_price = columns.iter().any(|(input, columns)| *input == Input::Price && columns.contains(&at));
            let unit = column
                .name
                .split(['[', '('])
                .nth(1)
                .and_then(|unit| unit.split_once("/MWh"))
                .map(|(currency, _)| currency);
            let check = |text: &str| match text.rsplit_once("BZN|") {
                Some((_, zone)) => self.zone.check(zone),
                None if column.name == "Currency" && !["", "EUR", "Currency"].contains(&text) => {
                    Err(invalid!("the prices are in {text:?}; convert them to EUR"))
                }
                None => Ok(()),
            };
            if let Some(currency) =
                unit.filter(|currency| is_price && !["EUR", "\u{20ac}", "Currency"].contains(currency))
            {
                return Err(sheet.complain(format!("the prices are in {currency:?}; convert them to EUR")));
            }
            check(&column.name).map_err(|error| sheet.blame(None, error))?;
            for row in (0..sheet.rows()).filter(|_| matches!(&*column.name, "Area" | "Currency")) {
                check(&sheet.cell(at, row)).map_err(|error| sheet.blame_cell(at, row, error))?;
            }
        }
        Ok(())
    }

    fn table(&self, path: &Path) -> Result<Points> {
        let (sheet, mut clock) = (self.reading.read(&[path.into()])?, ValidTimes::new(&self.reading));
        let (columns, sequence) = (self.columns(&sheet)?, sheet.find("Sequence"));
        self.check_portal(&sheet, &columns)?;
        let time = self.reading.time_column(&sheet, self.time_column.as_deref(), &[])?;
        let sheet = clock.without_skipped(sheet, time, sequence.as_slice())?;
        let times = clock.read(&sheet, time, sequence.as_slice())?;
        // Sequence 2 is another auction.
        let is_wanted = |row: &usize| sequence.is_none_or(|at| !sheet.cell(at, *row).ends_with(['2', '3']));
        let (rows, mut steps) = ((0..sheet.rows()).filter(is_wanted).collect::<Vec<_>>(), HashMap::new());
        // A delivery day has the finest resolution that any of its rows shows.
        let mut days = Vec::with_capacity(rows.len());
        for row in &rows {
            let nanos = times.value(*row);
            if nanos % MINUTE != 0 || !YEARS.contains(&nanos) {
                return Err(sheet.blame_cell(
                    time,
                    *row,
                    invalid!("the time is not a whole minute of the years 1990 to 2099; correct it"),
                ));
            }
            days.push(delivery_day(nanos).start);
            let step = steps.entry(days[days.len() - 1]).or_insert(60);
            *step = greatest_divisor(*step, nanos / MINUTE % 60);
        }
        let mut points = Points::default();
        for (input, columns) in columns {
            let column = |at: &usize| {
                floats(&self.reading.values(&sheet, *at)?, &sheet.columns[*at].name)
                    .map_err(|error| sheet.blame(None, error))
            };
            let (values, mut seen) =
                (sums(&columns.iter().map(column).collect::<Result<Vec<_>>>()?, sheet.rows()), HashMap::new());
            for ((row, day), value) in
                rows.iter().zip(&days).filter_map(|(row, day)| Some(((*row, day), values[*row]?)))
            {
                if *seen.entry(times.value(row)).or_insert(value) != value {
                    let error = invalid!(
                        "an earlier row has another {} for this time; if the times are local, give their zone with --tz",
                        input.name()
                    );
                    return Err(sheet.blame(Some(row), error));
                }
                points.add(input, times.value(row), Point { minutes: steps[day], value });
            }
        }
        Ok(points)
    }

    fn file(&self, path: &Path) -> Result<Points> {
        let mut start = Vec::new();
        let _ = std::fs::File::open(path).map(|file| {
            std::io::Read::read_to_end(&mut std::io::Read::take(file, if path.is_file() { 256 } else { 0 }), &mut start)
        });
        if !String::from_utf8_lossy(&start).trim_start_matches('\u{feff}').trim_start().starts_with('<') {
            return self.table(path);
        }
        match Document::parse(&vintagedb_tables::read_bytes(path, xml::MOST_BYTES)?, &self.zone)
            .map_err(|error| error.within(path.display()))?
        {
            Document::Data { points, .. } => Ok(points),
            Document::NoData => Ok(Points::default()),
            Document::Refusal(_) => {
                Err(invalid!("{} is a refusal by the service, and holds no data; fetch it again", path.display()))
            }
        }
    }

    /// Reads the files. Where several have a value for one time, the first counts.
    pub fn read(&self) -> Result<Points> {
        if self.backfill && self.as_of.is_some() {
            return Err(invalid!("a backfill sets each day's as_of itself; leave out one of the two"));
        }
        let mut points = Points::default();
        for path in vintagedb_tables::expand(&self.files)? {
            points.add_all(self.file(&path)?);
        }
        if points.0.is_empty() {
            return Err(not_found!(
                "the files hold no day-ahead value at all for {}: no matching data, or only another auction's",
                self.zone
            ));
        }
        Ok(points)
    }

    /// Stores what was read, in one commit.
    pub fn commit(&self, store: &Store, points: &Points) -> Result<Loaded> {
        let recording = Recording {
            store,
            zone: &self.zone,
            backfill: self.backfill,
            as_of: self.as_of,
            source: "file".into(),
            source_url: None,
        };
        recording.commit(points).map(|(values_stored, commit)| Loaded { commit, values_stored })
    }
}
