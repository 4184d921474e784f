//! Numbers as people write them.

/// What stands for a missing value in a column of numbers or times.
const MISSING: [&str; 14] =
    ["", ".", "..", "-", "--", "\u{2013}", "\u{2014}", "na", "n/a", "#n/a", "n.a.", "n/e", "null", "none"];
/// What groups thousands under either decimal mark.
const SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

pub(super) fn is_missing(cell: &str) -> bool {
    !cell.ends_with(|last: char| last.is_ascii_digit())
        && MISSING.iter().any(|mark| cell.trim().eq_ignore_ascii_case(mark))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Point,
    Comma,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }
}

/// Digits that start with a zero, as `01` does, are a code.
pub(super) fn is_code(cell: &str) -> bool {
    cell.len() > 1 && cell.starts_with('0') && cell.bytes().all(|byte| byte.is_ascii_digit())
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
pub(super) fn parse(cell: &str, mark: Mark) -> Option<Number> {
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

pub(super) fn could_be_number(cell: &str) -> bool {
    [Mark::Point, Mark::Comma].iter().any(|mark| parse(cell, *mark).is_some())
}

/// The mark that a cell proves, by being a number under it alone.
pub(super) fn proven_mark(cell: &str) -> Option<Mark> {
    match cell.contains(['.', ',']).then(|| (parse(cell, Mark::Point), parse(cell, Mark::Comma)))? {
        (Some(_), None) => Some(Mark::Point),
        (None, Some(_)) => Some(Mark::Comma),
        _ => None,
    }
}
