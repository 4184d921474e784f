//! Flags and lists as text spells them.

/// `true` or `false`, in any letter case.
pub(crate) fn flag(cell: &str) -> Option<bool> {
    if cell.eq_ignore_ascii_case("false") {
        Some(false)
    } else if cell.eq_ignore_ascii_case("true") {
        Some(true)
    } else {
        None
    }
}

/// `[1.5, null, 2]`.
pub(crate) fn list(cell: &str) -> Option<Vec<Option<f64>>> {
    let inside = cell.strip_prefix('[')?.strip_suffix(']')?;
    let mut items = Vec::new();
    for item in inside.split(',') {
        match item.trim_matches([' ', '"']) {
            "null" => items.push(None),
            number => items.push(Some(number.parse().ok()?)),
        }
    }
    Some(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_words_in_any_case() {
        assert_eq!(
            ["TRUE", "false", "1"].map(flag),
            [Some(true), Some(false), None]
        );
    }

    #[test]
    fn lists_hold_numbers_and_nulls() {
        assert_eq!(
            list("[1.5, null, \"2\"]"),
            Some(vec![Some(1.5), None, Some(2.0)])
        );
        assert_eq!(list("[1, a]"), None);
        assert_eq!(list("[]"), None);
    }
}
