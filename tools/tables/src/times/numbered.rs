//! A year with a number, such as `2022:01`. It is a month, unless its column suggests quarters or
//! weeks.

use std::collections::BTreeSet;

use vintagedb::{Error, Result};

use crate::numbers::is_digits;

/// One text of that kind.
pub(crate) struct Numbered<'a> {
    year: &'a str,
    number: u8,
    separator: char,
    is_year_first: bool,
}

impl<'a> Numbered<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let separator = text.chars().find(|letter| !letter.is_ascii_digit())?;
        if !":-/ ".contains(separator) {
            return None;
        }
        let (first, second) = text.split_once(separator)?;
        let is_year_first = first.len() == 4;
        let year = if is_year_first { first } else { second };
        let number = if is_year_first { second } else { first };
        if year.len() != 4 || !is_digits(year) {
            return None;
        }
        Some(Self {
            year,
            number: number.parse().ok()?,
            separator,
            is_year_first,
        })
    }

    /// Statistical offices write both quarters and months with a colon.
    pub fn could_be_quarter_alone(&self) -> bool {
        self.separator == ':' && self.number <= 4
    }

    /// Its layout in strftime notation, with these directives for the year and the number.
    fn layout(&self, year: &str, number: &str) -> String {
        let separator = self.separator;
        if self.is_year_first {
            format!("{year}{separator}{number}")
        } else {
            format!("{number}{separator}{year}")
        }
    }
}

/// What all such cells of a column show.
#[derive(Debug, Clone, Default)]
pub(crate) struct NumberedPeriods {
    first_cell: String,
    has_several_years: bool,
    numbers: BTreeSet<u8>,
}

impl NumberedPeriods {
    pub fn observe(&mut self, cell: &str) {
        let Some(period) = Numbered::parse(cell) else {
            return;
        };
        match Numbered::parse(&self.first_cell) {
            Some(first) => self.has_several_years |= first.year != period.year,
            None => self.first_cell = cell.into(),
        }
        self.numbers.insert(period.number);
    }

    fn could_be_quarters(&self, first: &Numbered, header: &str) -> bool {
        let ends_at_four = self.numbers.last().is_some_and(|highest| *highest <= 4);
        let starts_again_each_year = self.has_several_years && self.numbers.len() > 1;
        let is_named_so = header.contains("quarter") || header.contains("qtr");
        ends_at_four && (first.could_be_quarter_alone() || starts_again_each_year || is_named_so)
    }

    /// Asks for the layout, unless the cells can be taken for months.
    pub fn check_months(&self, header: &str, stated: Option<&str>) -> Result<()> {
        let Some(first) = Numbered::parse(&self.first_cell) else {
            return Ok(());
        };
        let ask = match stated {
            Some(format) => format!("it does not fit --date-format {format:?}, which has to be"),
            None => "give --date-format".into(),
        };
        let question = |period: &str, layout: String| -> Error {
            invalid!(
                "column {header:?}: {:?} could be a {period} or a month, and no other row settles \
                 it; {ask} {layout:?} for {period}s, or {:?} for months",
                self.first_cell,
                first.layout("%Y", "%m")
            )
        };
        let lower_header = header.to_lowercase();
        if self.could_be_quarters(&first, &lower_header) {
            return Err(question("quarter", first.layout("%Y", "%q")));
        }
        if lower_header.contains("week") {
            return Err(question("week", first.layout("%G", "%V")));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::refusal;

    fn question(header: &str, cells: &[&str]) -> String {
        let mut periods = NumberedPeriods::default();
        for cell in cells {
            periods.observe(cell);
        }
        refusal(periods.check_months(header, None))
    }

    #[test]
    fn months_are_doubted_where_they_could_be_quarters_or_weeks() {
        assert_eq!(question("date", &["2022:01", "2022:05"]), "");
        assert_eq!(question("date", &["2022-01", "2022-02"]), "");
        assert!(question("date", &["2022:01", "2022:04"]).contains("%Y:%q"));
        assert!(question("date", &["2022-4", "2023-1"]).contains("%Y-%q"));
        assert!(question("Week", &["05/2022"]).contains("%V/%G"));
    }
}
