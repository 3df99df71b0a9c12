//! Computes match keys: normalized strings that are equal for two findings of the same problem.

use insights_core::base::secrets::MASK;
use insights_core::base::text::collapse_whitespace;

use crate::finding::{Category, FindingDescription};

const DURATION_UNITS: &[&str] = &[
    "ns",
    "us",
    "µs",
    "ms",
    "s",
    "sec",
    "secs",
    "second",
    "seconds",
    "milliseconds",
    "m",
    "min",
    "mins",
    "minute",
    "minutes",
    "h",
    "hour",
    "hours",
];
const ERROR_WORDS: &[&str] = &[
    "error",
    "fatal",
    "fail",
    "not found",
    "no such",
    "denied",
    "cannot",
    "can't",
    "could not",
    "unable",
    "refused",
    "timed out",
    "exception",
    "panic",
    "invalid",
    "missing",
    "unknown",
    "no module",
    "err!",
];

/// Returns the match keys of `description`.
///
/// A `Context` finding has only its rule key, since a missing instruction is a different problem
/// from the failure that it caused. A flaky test has only its test key, since several tests can
/// fail the same command.
pub fn compute_match_keys(description: &FindingDescription) -> Vec<String> {
    let FindingDescription { file, category, .. } = description;
    let rule = description.rule.as_ref().and_then(|rule| {
        let quote = collapse_whitespace(rule.quote.as_ref()?);
        Some(format!(
            "rule: {} | {} | {}",
            rule.path,
            quote.trim_end_matches('.'),
            rule.failure.name()
        ))
    });
    let test = description.test.as_ref().map(|test| format!("test: {file} | {test}"));
    let symbol = description.symbol.as_ref().map(|symbol| format!("symbol: {file} | {symbol}"));
    // Different names can be equal after masking.
    let [test, symbol] = [test, symbol].map(|key| key.filter(|key| !key.contains(MASK)));
    let command_key =
        description.command.as_ref().zip(description.error.as_ref()).map(|(command, error)| {
            let error = find_error_line(error).or(error.lines().next().map(str::to_owned));
            format!(
                "command: {} | {}",
                normalize_command(command),
                normalize_line(&error.unwrap_or_default())
            )
        });
    match category {
        Category::Context => rule.into_iter().collect(),
        Category::FlakyTest if test.is_some() => test.into_iter().collect(),
        _ => [rule, test, command_key, symbol].into_iter().flatten().collect(),
    }
}

/// Returns the first line of `output` that looks like an error message, or else its only
/// informative line.
pub fn find_error_line(output: &str) -> Option<String> {
    let is_informative = |line: &String| {
        !line.is_empty()
            && !["Exit code", "Exit Code:", "Traceback", "<shellId", "warning"]
                .iter()
                .any(|prefix| line.starts_with(prefix))
    };
    let lines: Vec<String> = output
        .lines()
        .map(|line| strip_ansi(line).trim().to_owned())
        .filter(is_informative)
        .collect();
    let is_error = |line: &&String| {
        let line = line.to_lowercase();
        let is_success =
            [" 0 failed", " 0 errors", "... ok"].iter().any(|pattern| line.contains(pattern));
        !is_success && ERROR_WORDS.iter().any(|word| line.contains(word))
    };
    lines.iter().find(is_error).or(lines.first().filter(|_| lines.len() == 1)).cloned()
}

fn strip_ansi(line: &str) -> String {
    let mut parts = line.split("\u{1b}[");
    let first = parts.next().unwrap_or_default();
    let get_text_length = |part: &'_ str| {
        part.split_once(|c: char| c.is_ascii_alphabetic()).map_or(0, |(_, rest)| rest.len())
    };
    parts.fold(first.to_owned(), |text, part| text + &part[part.len() - get_text_length(part)..])
}

/// Returns `command_line` without the parts that vary between runs. The program is reduced to its
/// file name.
pub fn normalize_command(command_line: &str) -> String {
    let after_cd = command_line.trim().strip_prefix("cd ").and_then(|rest| rest.split_once("&&"));
    let command =
        after_cd.map_or(command_line, |(_, rest)| rest).trim().trim_end_matches("2>&1").trim_end();
    let (program, arguments) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program);
    normalize_line(&format!("{name} {arguments}"))
}

/// Returns `line` with `#` for numbers, hashes, versions and durations, and `<path>` for paths.
fn normalize_line(line: &str) -> String {
    let mut words: Vec<String> = Vec::new();
    for word in line.replace(MASK, "0").split_whitespace() {
        let word: String = word.split_inclusive(is_separator).map(normalize_token).collect();
        let stem = word.trim_end_matches(|c: char| c.is_ascii_punctuation() && c != '#');
        // `1m 30s` and `90 seconds` each become a single `#`.
        match words.last_mut().filter(|last| last.ends_with('#')) {
            Some(last) if stem == "#" || DURATION_UNITS.contains(&stem) => {
                last.push_str(&word[stem.len()..])
            }
            _ => words.push(word),
        }
    }
    words.join(" ")
}

fn is_separator(c: char) -> bool {
    "=\"'`()[]{}<>;|@".contains(c)
}

fn normalize_token(token: &str) -> String {
    let stem = token.trim_end_matches(|c| is_separator(c) || ".,:!?".contains(c));
    let is_hash = stem.len() >= 7
        && stem.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
        && !stem.starts_with('-');
    let is_number =
        stem.trim_start_matches(['v', '^', '~', '#']).starts_with(|c: char| c.is_ascii_digit());
    let mut text = match stem {
        _ if stem.len() > 1 && stem.contains(['/', '\\']) => "<path>".to_owned(),
        _ if is_hash || is_number => "#".to_owned(),
        _ => stem.replace(|c: char| c.is_ascii_digit(), "#"),
    };
    while let Some(sequence) =
        ["##", "#.#", "#:#"].into_iter().find(|sequence| text.contains(sequence))
    {
        text = text.replace(sequence, "#");
    }
    text + &token[stem.len()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_keys(command: &str, error: &str) -> Vec<String> {
        compute_match_keys(&FindingDescription {
            command: Some(command.into()),
            error: Some(error.into()),
            ..FindingDescription::default()
        })
    }

    #[test]
    fn numbers_hashes_paths_versions_and_durations_are_ignored() {
        for (first_error, second_error) in [
            ("port 8080 is in use", "port 93 is in use"),
            ("bad object 3fa9c1d.", "bad object deadbeefcafe."),
            ("bad object [masked]", "bad object a1b2c3d"),
            ("cannot open '/tmp/a1/x.lock': busy", "cannot open 'C:\\Users\\b\\y.lock': busy"),
            ("needs node v18.2.0, not 16", "needs node 20.11.1-rc.1, not 14.3"),
            ("timed out after 1m 30s.", "timed out after 900 ms."),
            ("main.rs:12:3: error", "main.rs:7: error"),
            ("building\n\u{1b}[31merror\u{1b}[0m: no linker\nmore", "error: no linker"),
        ] {
            assert_eq!(build_keys("make", first_error), build_keys("make", second_error));
        }
        assert_eq!(
            build_keys("cd /a && ./bin/push --to=/x/y 2>&1", "no"),
            build_keys("/b/push  --to=z/w", "no")
        );
    }

    #[test]
    fn a_masked_name_produces_no_key() {
        assert!(
            compute_match_keys(&FindingDescription {
                test: Some(format!("login {MASK}")),
                ..FindingDescription::default()
            })
            .is_empty()
        );
    }

    #[test]
    fn keys_differ_by_error_and_program_and_require_an_error() {
        assert_ne!(
            build_keys("make", "no module named yaml"),
            build_keys("make", "no module named toml")
        );
        assert_ne!(
            build_keys("./a.sh", "Permission denied"),
            build_keys("./b.sh", "Permission denied")
        );
        assert!(
            compute_match_keys(&FindingDescription {
                command: Some("make".into()),
                ..FindingDescription::default()
            })
            .is_empty()
        );
    }
}
