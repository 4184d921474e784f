//! What a column's cells show if they are numbers: their range, and whether they are codes.

use super::Blame;
use super::marks::MarkEvidence;
use crate::numbers::{self, Mark, Number};

/// What the numbers are under one decimal mark.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct NumberRange {
    pub has_fractions: bool,
    least: i128,
    most: i128,
}

impl NumberRange {
    fn widen(&mut self, number: Option<Number>) {
        match number {
            Some(Number::Integer(integer)) => {
                self.least = self.least.min(integer);
                self.most = self.most.max(integer);
            }
            Some(Number::Float(_)) => self.has_fractions = true,
            None => {}
        }
    }

    /// Whether a type holds all the integers.
    pub fn fits<T: TryFrom<i128>>(self) -> bool {
        T::try_from(self.least).is_ok() && T::try_from(self.most).is_ok()
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct NumberEvidence {
    pub has_codes: bool,
    /// The first cell such as `12345E107`.
    code_with_e: Option<String>,
    /// Whether any cell has a decimal mark, as no code does.
    has_mark: bool,
    /// Whether any cell has a sign. No code does, but a -1 may stand for a missing one.
    pub has_sign: bool,
    under_point: NumberRange,
    under_comma: NumberRange,
    pub marks: MarkEvidence,
}

impl NumberEvidence {
    pub fn range(&self, mark: Mark) -> NumberRange {
        match mark {
            Mark::Point => self.under_point,
            Mark::Comma => self.under_comma,
        }
    }

    /// A cell that looks like a code, though it could be read as a number with an exponent.
    pub fn code_with_e(&self) -> Option<&str> {
        if self.has_mark {
            None
        } else {
            self.code_with_e.as_deref()
        }
    }

    pub(super) fn observe(&mut self, cell: &str, stated_mark: Option<Mark>, blame: Blame) {
        self.observe_code(cell);
        // Floats under a proven mark stay so, whatever follows.
        if let Some(proven) = self.marks.proven
            && self.range(stated_mark.unwrap_or(proven)).has_fractions
        {
            return;
        }
        let has_mark = cell.bytes().any(|byte| matches!(byte, b'.' | b','));
        let under_point = numbers::parse(cell, Mark::Point);
        let under_comma = if has_mark {
            numbers::parse(cell, Mark::Comma)
        } else {
            under_point
        };
        self.under_point.widen(under_point);
        self.under_comma.widen(under_comma);
        if !has_mark || self.marks.proven.is_some() {
            return;
        }
        match (under_point, under_comma) {
            (Some(_), None) => self.marks.proven = Some(Mark::Point),
            (None, Some(_)) => self.marks.proven = Some(Mark::Comma),
            (Some(_), Some(_)) => self.marks.observe_open(cell, blame),
            (None, None) => {}
        }
    }

    fn observe_code(&mut self, cell: &str) {
        self.has_codes |= numbers::is_code(cell);
        if self.has_mark {
            return;
        }
        self.has_mark = cell.contains(['.', ',']);
        self.has_sign |= cell.contains(['+', '-', '(']);
        if self.code_with_e.is_none() && numbers::is_code_with_e(cell) {
            self.code_with_e = Some(cell.into());
        }
    }
}
