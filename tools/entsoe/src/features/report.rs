//! How many rows were left out and why, and what a cutoff hides.

#[derive(Debug, Default)]
pub struct Report {
    pub hours: usize,
    /// The rows that are stored.
    pub complete: usize,
    /// The others, by what they lack.
    pub skipped: Vec<Count>,
    /// The columns that are null because they were not yet known at the cutoff.
    pub not_yet_known: Vec<Count>,
    /// An input that the zone does not report at all, and that counts as none in the residual load.
    pub unreported: Option<&'static str>,
}

/// In how many rows a column has no value.
#[derive(Debug)]
pub struct Count {
    pub column: String,
    pub rows: usize,
}

impl Report {
    /// What to do where a cutoff hides even last week's prices, as it does for all that was fetched
    /// long after delivery.
    pub fn advice(&self) -> Option<&'static str> {
        let mut hidden = self.not_yet_known.iter();
        let last_week = hidden.find(|count| count.column == "lagged_price_168")?;
        let is_in_most_rows = last_week.rows * 2 > self.hours;
        is_in_most_rows.then_some(
            "most rows know nothing at the cutoff, since their inputs were stored after delivery; \
             fetch or load them with backfill",
        )
    }

    /// Counts a row that is left out for lack of a column.
    pub(super) fn skip(&mut self, column: &str) {
        match self.skipped.iter_mut().find(|count| count.column == column) {
            Some(count) => count.rows += 1,
            None => self.skipped.push(Count {
                column: column.into(),
                rows: 1,
            }),
        }
    }

    /// Notes in how many rows the cutoff hides a column.
    pub(super) fn hide(&mut self, column: &str, rows: usize) {
        if rows > 0 {
            self.not_yet_known.push(Count {
                column: column.into(),
                rows,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice_when_hidden_in(rows: usize) -> Option<&'static str> {
        let mut report = Report {
            hours: 10,
            ..Report::default()
        };
        report.hide("lagged_price_168", rows);
        report.advice()
    }

    #[test]
    fn advice_is_given_where_most_rows_lack_last_weeks_price() {
        assert!(advice_when_hidden_in(5).is_none());
        assert!(advice_when_hidden_in(6).is_some());
    }
}
