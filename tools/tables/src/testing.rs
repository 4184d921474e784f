//! What the unit tests share.

use tempfile::NamedTempFile;
use vintagedb::{Result, Time};

use crate::{Reading, Sheet, ValidTimes};

pub(crate) fn file_with(content: impl AsRef<[u8]>) -> Result<NamedTempFile> {
    let failed = |error| invalid!("{error}");
    let file = NamedTempFile::new().map_err(failed)?;
    std::fs::write(&file, content).map_err(failed)?;
    Ok(file)
}

/// The rows of a file with this content.
pub(crate) fn sheet_of(reading: &Reading, content: impl AsRef<[u8]>) -> Result<Sheet> {
    let file = file_with(content)?;
    reading.read(&[file.path().into()])
}

/// The valid times in the first column, spelled out.
pub(crate) fn valid_times(reading: &Reading, sheet: &Sheet) -> Result<Vec<String>> {
    let times = ValidTimes::new(reading).read(sheet, 0, &[])?;
    let spelled = |nanos: &i64| Time::from_nanos(*nanos).to_string();
    Ok(times.values().iter().map(spelled).collect())
}

/// The message of an error, which is empty where there is none.
pub(crate) fn refusal<T>(result: Result<T>) -> String {
    result
        .err()
        .map(|error| error.to_string())
        .unwrap_or_default()
}
