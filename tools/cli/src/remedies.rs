//! The shell's spelling of the options and calls that an engine error names as the way out.

use vintagedb::internals::Remedy;

/// What to put after the message of an error with these remedies. Without any it is empty.
pub fn at_the_shell(remedies: &[Remedy]) -> String {
    if remedies.is_empty() {
        return String::new();
    }
    let spellings: Vec<&str> = remedies
        .iter()
        .map(|remedy| spelling(*remedy, remedies))
        .collect();
    format!("; at the shell: {}", spellings.join(", or "))
}

fn spelling(remedy: Remedy, all: &[Remedy]) -> &'static str {
    match remedy {
        Remedy::AllowFuture => "give --allow-future",
        Remedy::Force => "give --force",
        Remedy::SkipChecks => "give --skip-checks",
        // The two are offered together for a column whose name is reserved.
        Remedy::Rename if all.contains(&Remedy::AsOfColumn) => {
            "rename the column with --rename OLD=NEW"
        }
        Remedy::Rename => "store it under another name with --rename OLD=NEW",
        Remedy::AsOfColumn => "name it with --as-of-column",
        Remedy::FillValues => "give --fill-value NAME=VALUE (each --fill-value names one variable)",
        Remedy::VariableType => "give --type NAME=TYPE",
        Remedy::WidenAndAppend => "`panel append --widen`",
        Remedy::WidenDataVars => "`panel widen --variable`",
        Remedy::ExtendSymbolAxis => "`panel extend`",
        Remedy::ExtendAxis => "`panel extend --axis`",
        Remedy::FurtherAxis => "--axis-column",
        Remedy::ShortenAxis => "`panel shorten`",
        Remedy::Where => "give --where KEY=VALUE",
        Remedy::LaterCommit => "give a later --at-commit",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_remedy_is_spelled_once() {
        assert_eq!(at_the_shell(&[]), "");
        assert_eq!(
            at_the_shell(&[Remedy::Force]),
            "; at the shell: give --force"
        );
        assert_eq!(
            at_the_shell(&[Remedy::WidenAndAppend, Remedy::ExtendSymbolAxis]),
            "; at the shell: `panel append --widen`, or `panel extend`"
        );
    }
}
