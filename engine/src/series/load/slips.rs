//! Noticing a history that is loaded under one as_of, where each row needs its own.

use super::intake::Intake;
use crate::schema::Mode;
use crate::series::options::LoadReceipt;
use crate::series::write::given_as_of;
use crate::time::DAY_NANOS;
use crate::{Time, Warning};

/// Rows that reach further than this from their as_of are taken for a history, and not for a recent
/// window or a forecast.
const HISTORY_NANOS: i64 = 35 * DAY_NANOS;
/// Fewer rows than this are no history, however far apart they lie.
const HISTORY_ROWS: u64 = 20;

pub(super) fn of_history(intake: &Intake, receipt: &LoadReceipt) -> Option<Warning> {
    let library = intake.terms.library;
    let has_one_as_of = !intake.has_own_as_ofs && intake.options.known.is_none();
    // A history that is mostly held is being refreshed, and then the time of the fetch is right.
    let is_mostly_new = 2 * receipt.rows_changed > intake.times.count() as u64;
    if !has_one_as_of
        || !is_mostly_new
        || receipt.rows_changed < HISTORY_ROWS
        || library.mode == Mode::Replace
    {
        return None;
    }
    let (earliest, latest) = intake.times.range()?;
    let now = intake.terms.now.nanos();
    let is_long = |from: i64, to: i64| to.saturating_sub(from) > HISTORY_NANOS;
    match given_as_of(library.mode, &intake.given) {
        Some(as_of) if is_long(as_of.nanos(), latest.min(now)) => {
            let latest = Time::from_nanos(latest);
            Some(Warning::history_known_early(&library.name, as_of, latest))
        }
        None if earliest < latest && is_long(earliest, now) => {
            let earliest = Time::from_nanos(earliest);
            Some(Warning::history_known_now(&library.name, earliest))
        }
        _ => None,
    }
}
