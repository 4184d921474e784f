//! Bidding zones, by name or by their Energy Identification Code.

use std::fmt;
use std::str::FromStr;

use vintagedb::{Error, Result};

/// Each zone's name and code.
const ZONES: [(&str, &str); 79] = [
    ("AL", "10YAL-KESH-----5"),
    ("AT", "10YAT-APG------L"),
    ("BA", "10YBA-JPCC-----D"),
    ("BE", "10YBE----------2"),
    ("BG", "10YCA-BULGARIA-R"),
    ("BY", "10Y1001A1001A51S"),
    ("CH", "10YCH-SWISSGRIDZ"),
    ("CY", "10YCY-1001A0003J"),
    ("CZ", "10YCZ-CEPS-----N"),
    ("DE_AT_LU", "10Y1001A1001A63L"),
    ("DE_LU", "10Y1001A1001A82H"),
    ("DK_1", "10YDK-1--------W"),
    ("DK_1_NO_1", "46Y000000000007M"),
    ("DK_2", "10YDK-2--------M"),
    ("EE", "10Y1001A1001A39I"),
    ("ES", "10YES-REE------0"),
    ("FI", "10YFI-1--------U"),
    ("FR", "10YFR-RTE------C"),
    ("GB", "10YGB----------A"),
    ("GB_ELECLINK", "11Y0-0000-0265-K"),
    ("GB_IFA", "10Y1001C--00098F"),
    ("GB_IFA2", "17Y0000009369493"),
    ("GE", "10Y1001A1001B012"),
    ("GR", "10YGR-HTSO-----Y"),
    ("HR", "10YHR-HEP------M"),
    ("HU", "10YHU-MAVIR----U"),
    ("IE_SEM", "10Y1001A1001A59C"),
    ("IT_BRNN", "10Y1001A1001A699"),
    ("IT_CALA", "10Y1001C--00096J"),
    ("IT_CNOR", "10Y1001A1001A70O"),
    ("IT_CSUD", "10Y1001A1001A71M"),
    ("IT_FOGN", "10Y1001A1001A72K"),
    ("IT_GR", "10Y1001A1001A66F"),
    ("IT_MALTA", "10Y1001A1001A877"),
    ("IT_NORD", "10Y1001A1001A73I"),
    ("IT_NORD_AT", "10Y1001A1001A80L"),
    ("IT_NORD_CH", "10Y1001A1001A68B"),
    ("IT_NORD_FR", "10Y1001A1001A81J"),
    ("IT_NORD_SI", "10Y1001A1001A67D"),
    ("IT_PRGP", "10Y1001A1001A76C"),
    ("IT_ROSN", "10Y1001A1001A77A"),
    ("IT_SACO_AC", "10Y1001A1001A885"),
    ("IT_SACO_DC", "10Y1001A1001A893"),
    ("IT_SARD", "10Y1001A1001A74G"),
    ("IT_SICI", "10Y1001A1001A75E"),
    ("IT_SUD", "10Y1001A1001A788"),
    ("LT", "10YLT-1001A0008Q"),
    ("LV", "10YLV-1001A00074"),
    ("MD", "10Y1001A1001A990"),
    ("ME", "10YCS-CG-TSO---S"),
    ("MK", "10YMK-MEPSO----8"),
    ("MT", "10Y1001A1001A93C"),
    ("NL", "10YNL----------L"),
    ("NO_1", "10YNO-1--------2"),
    ("NO_1A", "10Y1001A1001A64J"),
    ("NO_2", "10YNO-2--------T"),
    ("NO_2A", "10Y1001C--001219"),
    ("NO_2_NSL", "50Y0JVU59B4JWQCU"),
    ("NO_3", "10YNO-3--------J"),
    ("NO_4", "10YNO-4--------9"),
    ("NO_5", "10Y1001A1001A48H"),
    ("PL", "10YPL-AREA-----S"),
    ("PT", "10YPT-REN------W"),
    ("RO", "10YRO-TEL------P"),
    ("RS", "10YCS-SERBIATSOV"),
    ("RU", "10Y1001A1001A49F"),
    ("RU_KGD", "10Y1001A1001A50U"),
    ("SE_1", "10Y1001A1001A44P"),
    ("SE_2", "10Y1001A1001A45N"),
    ("SE_3", "10Y1001A1001A46L"),
    ("SE_4", "10Y1001A1001A47J"),
    ("SI", "10YSI-ELES-----O"),
    ("SK", "10YSK-SEPS-----K"),
    ("TR", "10YTR-TEIAS----W"),
    ("UA", "10Y1001C--00003F"),
    ("UA_BEI", "10YUA-WEPS-----0"),
    ("UA_DOBTPP", "10Y1001A1001A869"),
    ("UA_IPS", "10Y1001C--000182"),
    ("XK", "10Y1001C--00100H"),
];

/// Other names, without their separators: countries of one zone, and the portal's names for
/// Italy's.
const ALIASES: [(&str, &str); 12] = [
    ("DE", "DE_LU"),
    ("LU", "DE_LU"),
    ("IT", "IT_NORD"),
    ("IE", "IE_SEM"),
    ("SEM", "IE_SEM"),
    ("ITNORTH", "IT_NORD"),
    ("ITCENTRENORTH", "IT_CNOR"),
    ("ITCENTRESOUTH", "IT_CSUD"),
    ("ITSOUTH", "IT_SUD"),
    ("ITSICILY", "IT_SICI"),
    ("ITSARDINIA", "IT_SARD"),
    ("ITCALABRIA", "IT_CALA"),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Zone {
    /// The name in symbols. It is the code where the zone has no other.
    name: String,
    pub code: String,
}

impl Zone {
    /// The zone of the list that has this name, alias or code, given in upper case.
    fn listed(text: &str) -> Option<Self> {
        let mut wanted = without_separators(text.trim_start_matches("BZN|"));
        if let Some((_, name)) = ALIASES.iter().find(|(alias, _)| *alias == wanted) {
            wanted = without_separators(name);
        }
        let (name, code) = ZONES
            .into_iter()
            .find(|(name, code)| without_separators(name) == wanted || *code == text)?;
        Some(Self {
            name: name.into(),
            code: code.into(),
        })
    }

    /// Whether it has a second auction, which the service has to be told to leave out.
    pub(crate) fn has_two_auctions(&self) -> bool {
        matches!(self.name.as_str(), "DE_LU" | "AT")
    }

    /// Refuses data that names another zone.
    pub(crate) fn check(&self, named: &str) -> Result<()> {
        match named.parse::<Self>() {
            Ok(other) if other != *self => Err(invalid!(
                "this is data of zone {other}, not of {self}; check the zone"
            )),
            _ => Ok(()),
        }
    }
}

impl FromStr for Zone {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let upper = text.trim().to_uppercase();
        if let Some(zone) = Self::listed(&upper) {
            return Ok(zone);
        }
        if is_code(&upper) {
            return Ok(Self {
                name: upper.clone(),
                code: upper,
            });
        }
        let shown: String = text.chars().take(40).collect();
        let nearest = nearest_names(&shown);
        Err(invalid!(
            "{shown:?} is not a bidding zone; the nearest are {nearest}, or give an EIC code"
        ))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

fn without_separators(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect()
}

/// Whether a text has the form of an Energy Identification Code.
fn is_code(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    let starts_with_digits = text.bytes().take(2).all(|byte| byte.is_ascii_digit());
    text.len() == 16 && text.bytes().all(is_allowed) && starts_with_digits
}

/// The three names that are most like a text.
fn nearest_names(text: &str) -> String {
    let given = without_separators(&text.to_uppercase());
    let likeness = |name: &str| strsim::jaro_winkler(&without_separators(name), &given);
    let mut names = ZONES.map(|(name, _)| name);
    names.sort_by(|one, other| likeness(other).total_cmp(&likeness(one)));
    names[..3].join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zone_is_known_by_name_alias_or_code() -> Result<()> {
        for text in ["de", "BZN|DE-LU", "10y1001a1001a82h"] {
            assert_eq!(text.parse::<Zone>()?.to_string(), "DE_LU");
        }
        Ok(())
    }

    #[test]
    fn a_code_that_is_not_listed_is_its_own_name() -> Result<()> {
        let code = "10YXX----------0";
        assert_eq!(code.parse::<Zone>()?.to_string(), code);
        Ok(())
    }
}
