//! The rule for the names that users give to things.

use vintagedb_format::limits;

use crate::Result;

/// Refuses a name that cannot be stored. `kind` is what it would name, such as "library".
pub(crate) fn check_name(kind: &str, name: &str) -> Result<()> {
    let limit = limits::NAME_BYTES;
    if (1..=limit).contains(&name.len()) && !name.contains(char::is_control) {
        return Ok(());
    }
    let shown: String = name.chars().take(40).collect();
    Err(invalid!(
        "{shown:?} cannot name a {kind}: use 1 to {limit} bytes of text without control characters"
    ))
}

/// Refuses names that cannot be the keys of a library or a table.
pub(crate) fn check_key_names(keys: &[String]) -> Result<()> {
    let limit = limits::KEY_COLUMNS;
    if keys.len() > limit {
        let count = keys.len();
        return Err(invalid!(
            "{count} keys are past the limit of {limit}; join some into one"
        ));
    }
    for (position, key) in keys.iter().enumerate() {
        check_name("key", key)?;
        if keys[..position].contains(key) {
            return Err(invalid!("the key {key:?} is named twice; name it once"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_counts_bytes_and_not_letters() {
        assert!(check_name("symbol", &"a".repeat(255)).is_ok());
        assert!(check_name("symbol", &"é".repeat(128)).is_err());
    }

    #[test]
    fn a_name_is_not_empty_and_has_no_control_characters() {
        for name in ["", "a\0", "a\nb"] {
            assert!(check_name("symbol", name).is_err(), "{name:?}");
        }
    }
}
