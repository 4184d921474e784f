//! Which column holds the times, and in which zone they are.

use jiff::tz::TimeZone;
use vintagedb::Result;

use crate::reading::zone_or_utc;
use crate::{Reading, Sheet};

/// Zones as publishers name them in a header.
const HEADER_ZONES: [(&str, &str); 3] = [
    ("CET/CEST", "Europe/Brussels"),
    ("EET/EEST", "Europe/Helsinki"),
    ("WET/WEST", "Europe/Lisbon"),
];
/// Zones in a header that leave open whether summer time applies.
const OPEN_HEADER_ZONES: [&str; 11] = [
    "(CET", "(CEST", "(EET", "(EST", "(CST", "(MST", "(PST", "UTC+", "UTC-", "GMT+", "GMT-",
];
/// What a column of epoch numbers is usually called.
const EPOCH_NAMES: [&str; 6] = ["timestamp", "time", "ts", "epoch", "datetime", "date"];

fn zone_in_header(header: &str) -> Option<&'static str> {
    let (_, zone) = HEADER_ZONES
        .iter()
        .find(|(mark, _)| header.contains(mark))?;
    Some(zone)
}

fn is_epoch_name(name: &str) -> bool {
    EPOCH_NAMES
        .iter()
        .any(|usual| name.eq_ignore_ascii_case(usual))
}

impl Reading {
    /// The zone of a column's times that state none: the one that is given, or that its header
    /// names, or UTC.
    pub fn zone_of(&self, sheet: &Sheet, at: usize) -> Result<TimeZone> {
        let column = &sheet.columns[at];
        let header = column.name.to_uppercase();
        let zone = self.tz.as_deref().or(zone_in_header(&header));
        if zone.is_none()
            && let Some(unzoned) = &column.evidence.times.unzoned
        {
            if column.evidence.times.has_zone_marks {
                return Err(unzoned.clone());
            }
            if OPEN_HEADER_ZONES.iter().any(|mark| header.contains(mark)) {
                return Err(sheet.complain(format!(
                    "the header {:?} names a zone, which may or may not have summer time; \
                     give it with --tz",
                    column.name
                )));
            }
        }
        zone_or_utc(zone)
    }

    /// Whether a column holds times, going by its type or by most of its first cells.
    pub fn holds_times(&self, sheet: &Sheet, at: usize) -> bool {
        let column = &sheet.columns[at];
        column.evidence.is_mostly_times()
            || column.has_time_type()
            || (self.epoch.is_some() && is_epoch_name(&column.name))
    }

    /// The column of valid times: the one that is named, `valid_time`, or the only free one that
    /// holds times.
    pub fn time_column(
        &self,
        sheet: &Sheet,
        named: Option<&str>,
        taken: &[usize],
    ) -> Result<usize> {
        let named = sheet.require_if_named(named, "--time-column")?;
        match named.or_else(|| sheet.find("valid_time")) {
            Some(at) => Ok(at),
            None => self.only_column_of_times(sheet, taken),
        }
    }

    fn only_column_of_times(&self, sheet: &Sheet, taken: &[usize]) -> Result<usize> {
        let free = (0..sheet.columns.len()).filter(|at| !taken.contains(at));
        let candidates: Vec<usize> = free.filter(|at| self.holds_times(sheet, *at)).collect();
        match candidates[..] {
            [only] => Ok(only),
            [] if sheet.rows() == 0 => Err(sheet.complain(
                "there are no rows, and no column \"valid_time\"; \
                 name the column of times with --time-column",
            )),
            [] => {
                let layout = match self.date_format.is_some() || self.epoch.is_some() {
                    true => "",
                    false => ", and give --date-format or --epoch if need be",
                };
                Err(sheet.complain_of_columns(format!(
                    "there is no column \"valid_time\", and none of {} holds times; name it with \
                     --time-column, or its parts as in --time-column YEAR,MONTH{layout}",
                    sheet.names()
                )))
            }
            [first, second, ..] => {
                let is_any_taken = taken.iter().any(|at| self.holds_times(sheet, *at));
                let releases = match is_any_taken {
                    true => "",
                    false => ", and name a column of release times with --as-of-column",
                };
                Err(sheet.complain(format!(
                    "there is no column \"valid_time\", and both {:?} and {:?} hold times; \
                     choose with --time-column{releases}",
                    sheet.columns[first].name, sheet.columns[second].name
                )))
            }
        }
    }
}
