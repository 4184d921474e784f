//! Numbers as people write them.

/// What stands for a missing value in a column of numbers or times.
const MISSING: [&str; 14] =
    ["", ".", "..", "-", "--", "\u{2013}", "\u{2014}", "na", "n/a", "#n/a", "n.a.", "n/e", "null", "none"];
/// What groups thousands under either decimal mark.
const SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

pub(crate) fn is_missing(cell: &str) -> bool {
    !cell.ends_with(|last: char| last.is_ascii_digit())
        && MISSING.iter().any(|mark| cell.trim().eq_ignore_ascii_case(mark))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Point,
    Comma,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

/// Digits that start with a zero, as `01` does, are a code.
pub(crate) fn is_code(cell: &str) -> bool {
    cell.len() > 1 && cell.starts_with('0') && cell.bytes().all(|byte| byte.is_ascii_digit())
}

/// Digits around an `E` that are no number in scientific notation, such as the security code `12345E107`.
/// A program writes one digit before the `E`, and a person up to three, with a small exponent.
pub(crate) fn is_code_with_e(cell: &str) -> bool {
    const HIGHEST_EXPONENT: u32 = f64::MAX_10_EXP.unsigned_abs();
    let Some((mantissa, exponent)) = cell.split_once(['E', 'e']) else { return false };
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits(mantissa) || !is_digits(exponent) {
        return false;
    }
    let is_scientific = match mantissa.len() {
        1 => exponent.len() <= 3 && exponent.parse().is_ok_and(|exponent: u32| exponent <= HIGHEST_EXPONENT),
        2 | 3 => exponent.len() <= 2 && !mantissa.starts_with('0'),
        _ => false,
    };
    !is_scientific
}

fn plain(text: &str) -> Option<Number> {
    match text.parse::<i64>() {
        Ok(integer) => Some(Number::Integer(integer.into())),
        Err(_)
            if text.len() > 18
                && !text.contains('.')
                && let Ok(integer) = text.parse() =>
        {
            Some(Number::Integer(integer))
        }
        Err(_) => text.parse().ok().map(Number::Float),
    }
}

/// The number in a cell, under one decimal mark. Thousands may be grouped, in threes.
pub(crate) fn parse(cell: &str, mark: Mark) -> Option<Number> {
    let (decimal, grouping) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    if (mark == Mark::Point || !cell.contains('.'))
        && let Some(number) = plain(cell)
    {
        return Some(number);
    }
    let cell = cell.trim().replace('\u{2212}', "-");
    let (whole, fraction) =
        cell.split_once(decimal).map_or((&cell[..], None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<&str> = whole.split(|letter| letter == grouping || SPACES.contains(&letter)).collect();
    if let [first, rest @ ..] = &groups[..]
        && !rest.is_empty()
    {
        let first = first.trim_start_matches(['+', '-']);
        let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        let leads = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
        (leads && rest.iter().all(|group| group.len() == 3 && is_digits(group))).then_some(())?;
    }
    plain(&fraction.map_or(groups.concat(), |fraction| format!("{}.{fraction}", groups.concat())))
}

pub(crate) fn could_be_number(cell: &str) -> bool {
    [Mark::Point, Mark::Comma].iter().any(|mark| parse(cell, *mark).is_some())
}

/// A number with a sign of currency or percent, as a spreadsheet saves a formatted cell.
pub(crate) fn is_amount(cell: &str) -> bool {
    const SIGNS: [char; 5] = ['$', '\u{20ac}', '\u{a3}', '\u{a5}', '%'];
    cell.contains(SIGNS) && could_be_number(cell.replacen(SIGNS, "", 1).trim())
}

/// An exponent that changes no number, and that no program or person writes.
const SEAL: &str = "e-00";

/// A number that a program wrote, spelled so that its point cannot be taken to group thousands.
pub(crate) fn unmistakable(number: String) -> String {
    if number.contains('.') && parse(&number, Mark::Comma).is_some() { number + SEAL } else { number }
}

/// A cell as its file has it, where `unmistakable` has spelled it otherwise.
pub(crate) fn as_written(cell: &str) -> Option<&str> {
    cell.strip_suffix(SEAL).filter(|number| number.contains('.') && parse(number, Mark::Comma).is_some())
}
