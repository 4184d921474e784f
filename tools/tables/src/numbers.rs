//! Numbers as people write them.

/// What stands for a missing value in a column of numbers or times.
const MISSING: [&str; 14] = [
    "", ".", "..", "-", "--", "\u{2013}", "\u{2014}", "na", "n/a", "#n/a", "n.a.", "n/e", "null",
    "none",
];
/// What groups thousands under either decimal mark.
const SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];
/// An exponent that changes no number, and that no program or person writes.
const SEAL: &str = "e-00";

/// A decimal mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Point,
    Comma,
}

impl Mark {
    fn decimal(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }

    /// The other mark, which groups thousands.
    fn grouping(self) -> char {
        match self {
            Self::Point => ',',
            Self::Comma => '.',
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

pub(crate) fn is_missing(cell: &str) -> bool {
    !cell.ends_with(|last: char| last.is_ascii_digit())
        && MISSING
            .iter()
            .any(|mark| cell.trim().eq_ignore_ascii_case(mark))
}

/// Whether a text is one digit or more, and nothing else.
pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Digits that start with a zero, as `01` does, are a code.
pub(crate) fn is_code(cell: &str) -> bool {
    cell.len() > 1 && cell.starts_with('0') && is_digits(cell)
}

/// Digits around an `E` that are no number in scientific notation, such as the security code
/// `12345E107`. A program writes one digit before the `E`, and a person up to three, with a small
/// exponent.
pub(crate) fn is_code_with_e(cell: &str) -> bool {
    let Some((mantissa, exponent)) = cell.split_once(['E', 'e']) else {
        return false;
    };
    if !is_digits(mantissa) || !is_digits(exponent) {
        return false;
    }
    let fits_a_float = |exponent: i32| exponent <= f64::MAX_10_EXP;
    let is_scientific = match mantissa.len() {
        1 => exponent.len() <= 3 && exponent.parse().is_ok_and(fits_a_float),
        2 | 3 => exponent.len() <= 2 && !mantissa.starts_with('0'),
        _ => false,
    };
    !is_scientific
}

/// A number as a program writes it: with a point, and without groups.
fn plain(text: &str) -> Option<Number> {
    if let Ok(integer) = text.parse::<i64>() {
        return Some(Number::Integer(integer.into()));
    }
    let could_be_long_integer = text.len() > 18 && !text.contains('.');
    if could_be_long_integer && let Ok(integer) = text.parse() {
        return Some(Number::Integer(integer));
    }
    text.parse().ok().map(Number::Float)
}

/// Whether the groups of a whole number are its thousands. A single group may be anything.
fn are_thousands(groups: &[&str]) -> bool {
    let [first, rest @ ..] = groups else {
        return true;
    };
    if rest.is_empty() {
        return true;
    }
    let first = first.trim_start_matches(['+', '-']);
    let leads = first.len() <= 3 && is_digits(first) && !first.starts_with('0');
    leads
        && rest
            .iter()
            .all(|group| group.len() == 3 && is_digits(group))
}

/// The number in a cell, under one decimal mark. Thousands may be grouped, in threes.
pub(crate) fn parse(cell: &str, mark: Mark) -> Option<Number> {
    let could_be_plain = mark == Mark::Point || !cell.contains('.');
    if could_be_plain && let Some(number) = plain(cell) {
        return Some(number);
    }
    plain(&ungrouped(cell, mark)?)
}

/// The digits of a negative number as accountants write it: `(0.4)` or `0.4-`.
fn accounting_negative(cell: &str) -> Option<&str> {
    let in_brackets = || cell.strip_prefix('(')?.strip_suffix(')');
    let digits = in_brackets().or(cell.strip_suffix('-'))?.trim();
    let starts_number = |first: char| first.is_ascii_digit() || matches!(first, '.' | ',');
    (digits.starts_with(starts_number) && !is_code(digits)).then_some(digits)
}

/// A number with a point as its mark, a leading sign, and no groups.
fn ungrouped(cell: &str, mark: Mark) -> Option<String> {
    let mut cell = cell.trim().replace('\u{2212}', "-");
    if let Some(digits) = accounting_negative(&cell) {
        cell = format!("-{digits}");
    }
    let mut sides = cell.splitn(2, mark.decimal());
    let whole = sides.next()?;
    let is_separator = |letter| letter == mark.grouping() || SPACES.contains(&letter);
    let groups: Vec<&str> = whole.split(is_separator).collect();
    if !are_thousands(&groups) {
        return None;
    }
    let mut ungrouped = groups.concat();
    if let Some(fraction) = sides.next() {
        ungrouped.push('.');
        ungrouped.push_str(fraction);
    }
    Some(ungrouped)
}

/// The number in a cell times ten to the power of `places`, if that is an integer.
pub(crate) fn scaled(cell: &str, mark: Mark, places: i8) -> Option<i128> {
    let number = ungrouped(cell, mark)?.to_lowercase();
    let (mantissa, exponent) = number.split_once('e').unwrap_or((&number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let shift =
        i64::from(places) + i64::from(exponent.parse::<i16>().ok()?) - fraction.len() as i64;
    let factor = 10_i128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
    if shift >= 0 {
        digits.checked_mul(factor)
    } else {
        (digits % factor == 0).then_some(digits / factor)
    }
}

pub(crate) fn could_be_number(cell: &str) -> bool {
    parse(cell, Mark::Point).is_some() || parse(cell, Mark::Comma).is_some()
}

/// A number with a sign of currency or percent, as a spreadsheet saves a formatted cell.
pub(crate) fn is_amount(cell: &str) -> bool {
    const SIGNS: [char; 5] = ['$', '\u{20ac}', '\u{a3}', '\u{a5}', '%'];
    cell.contains(SIGNS) && could_be_number(cell.replacen(SIGNS, "", 1).trim())
}

/// Whether a number's point could be taken to group thousands, as in `1.234`.
fn is_mistakable(number: &str) -> bool {
    number.contains('.') && parse(number, Mark::Comma).is_some()
}

/// A number that a program wrote, spelled so that its point cannot be taken to group thousands.
pub(crate) fn unmistakable(number: String) -> String {
    if is_mistakable(&number) {
        number + SEAL
    } else {
        number
    }
}

/// A cell as its file has it, though [`unmistakable`] may have spelled it otherwise.
pub(crate) fn as_written(cell: &str) -> &str {
    match cell.strip_suffix(SEAL) {
        Some(number) if is_mistakable(number) => number,
        _ => cell,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_decides_what_a_number_is() {
        assert_eq!(parse("1,234", Mark::Point), Some(Number::Integer(1234)));
        assert_eq!(parse("1,234", Mark::Comma), Some(Number::Float(1.234)));
        assert_eq!(
            parse("\u{2212}1 000,5", Mark::Comma),
            Some(Number::Float(-1000.5))
        );
    }

    #[test]
    fn accountants_put_a_negative_in_brackets_or_its_sign_last() {
        for cell in ["(1,234.5)", "1,234.5-", "( 1234.5 )", "1234.5\u{2212}"] {
            assert_eq!(parse(cell, Mark::Point), Some(Number::Float(-1234.5)));
        }
        for cell in ["(-1)", "-1-", "(1", "(1)-", "(inf)", "()", "(007)"] {
            assert_eq!(parse(cell, Mark::Point), None, "{cell}");
        }
    }

    #[test]
    fn thousands_come_in_threes() {
        for cell in ["1,23", "1234,567", "0,123", ",123"] {
            assert_eq!(parse(cell, Mark::Point), None, "{cell}");
        }
    }

    #[test]
    fn codes_are_told_from_numbers() {
        assert_eq!(["007", "0", "0.7"].map(is_code), [true, false, false]);
        let cells = ["12345E107", "1E309", "1E308", "25E3"];
        assert_eq!(cells.map(is_code_with_e), [true, true, false, false]);
    }

    #[test]
    fn a_programs_point_stays_decimal() {
        let sealed = unmistakable("1.234".into());
        assert_eq!(parse(&sealed, Mark::Point), Some(Number::Float(1.234)));
        assert_eq!(parse(&sealed, Mark::Comma), None);
        assert_eq!(as_written(&sealed), "1.234");
        assert_eq!(as_written("1.5e-00"), "1.5e-00");
    }

    #[test]
    fn a_scaled_number_is_never_rounded() {
        assert_eq!(scaled("-1.234,50", Mark::Comma, 2), Some(-123_450));
        assert_eq!(scaled("1e-02", Mark::Point, 3), Some(10));
        assert_eq!(scaled("0.120", Mark::Point, 2), Some(12));
        assert_eq!(scaled("0.125", Mark::Point, 2), None);
    }
}
