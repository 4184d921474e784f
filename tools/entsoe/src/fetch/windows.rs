//! Joining missing hours into stretches, and cutting those into the windows of single requests.

use crate::calendar::{DAY, HOUR, Hours, delivery_day};

/// The most that one request asks for.
pub(super) const LONGEST_WINDOW: i64 = 28 * DAY;
/// Less than a day of held hours between two stretches is not worth a further request.
const SHORTEST_DAY: i64 = 23 * HOUR;
const HOURS_IN_LONGEST_DAY: usize = 25;

/// The least that is asked for. A backfill takes whole delivery days.
#[derive(Clone, Copy)]
pub(super) enum Grain {
    Hour,
    DeliveryDay,
}

impl Grain {
    pub fn rounded(self, hours: Hours) -> Hours {
        match self {
            Self::Hour => hours,
            Self::DeliveryDay => hours.whole_days(),
        }
    }

    /// The stretches to ask for, to get some hours that are in order.
    pub fn stretches(self, missing: &[i64]) -> Vec<Hours> {
        let mut stretches = Vec::<Hours>::new();
        for hour in missing {
            let wanted = self.rounded(Hours {
                start: *hour,
                end: hour + HOUR,
            });
            match stretches.last_mut() {
                Some(last) if wanted.start - last.end < SHORTEST_DAY => last.end = wanted.end,
                _ => stretches.push(wanted),
            }
        }
        stretches
    }

    /// The start of a stretch that fits a window, and under a backfill ends with a delivery day.
    pub fn first_window(self, stretch: Hours, window: i64) -> Hours {
        let limit = stretch.end.min(stretch.start + window);
        let end = match self {
            Self::Hour => limit,
            Self::DeliveryDay => {
                let end_of_first_day = delivery_day(stretch.start).end;
                delivery_day(limit).start.max(end_of_first_day)
            }
        };
        Hours { end, ..stretch }
    }
}

/// How many requests a stretch takes if none is refused.
pub(super) fn window_count(stretch: Hours) -> usize {
    let length = (stretch.end - stretch.start) as u64;
    length.div_ceil(LONGEST_WINDOW as u64) as usize
}

/// The window to try after some hours were refused as too long. `None` where those were one day.
pub(super) fn halved(refused: Hours) -> Option<i64> {
    if refused.count() <= HOURS_IN_LONGEST_DAY {
        return None;
    }
    let half = refused.count() as i64 / 2 * HOUR;
    Some(half.max(DAY))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::NEW_YEAR;

    fn hours(start: i64, end: i64) -> Hours {
        Hours {
            start: NEW_YEAR + start * HOUR,
            end: NEW_YEAR + end * HOUR,
        }
    }

    #[test]
    fn hours_less_than_a_day_apart_are_asked_for_together() {
        let missing = [0, 23, 47].map(|hour| NEW_YEAR + hour * HOUR);
        assert_eq!(
            Grain::Hour.stretches(&missing),
            [hours(0, 24), hours(47, 48)]
        );
    }

    #[test]
    fn a_backfill_asks_for_whole_delivery_days() {
        let grain = Grain::DeliveryDay;
        assert_eq!(grain.stretches(&[NEW_YEAR]), [hours(-1, 23)]);
        assert_eq!(grain.first_window(hours(-1, 71), 60 * HOUR), hours(-1, 47));
    }

    #[test]
    fn a_window_is_halved_down_to_a_day() {
        assert_eq!(halved(hours(0, 96)), Some(2 * DAY));
        assert_eq!(halved(hours(0, 26)), Some(DAY));
        assert_eq!(halved(hours(0, 25)), None);
    }
}
