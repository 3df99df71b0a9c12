//! Measures secret masking: how many secret formats it masks, and how many ordinary words.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use insights_core::base::secrets::{MASK, mask};
use insights_core::base::text::escape_line;
use insights_core::model::transcript_text::TranscriptTextKind;
use insights_sessions::{Loader, read_texts};
use serde_json::Value;

/// A secret counts as leaked if this many of its consecutive characters remain.
const MIN_LEAKED_CHARS: usize = 8;

#[derive(clap::Args)]
pub struct Options {
    /// A zstd-compressed JSON Lines file of `{"text", "secret"}` objects; repeatable
    #[arg(long)]
    forms: Vec<PathBuf>,
    /// A directory of transcripts, in whose prompts the masked words are counted; repeatable
    #[arg(long)]
    from: Vec<PathBuf>,
    /// Print each form that leaks, and each masked word of a prompt
    #[arg(long)]
    verbose: bool,
}

/// One line of a `--forms` file.
#[derive(Debug)]
struct Sample {
    text: String,
    /// The secret in `text`. It is not empty.
    secret: String,
}

impl Sample {
    fn parse(line: &str) -> Result<Sample> {
        let object: Value = serde_json::from_str(line)?;
        let [text, secret] = ["text", "secret"].map(|key| {
            let value = object[key].as_str().unwrap_or_default();
            ensure!(!value.is_empty(), "`{key}` must be a non-empty string");
            Ok(value.to_owned())
        });
        Ok(Sample { text: text?, secret: secret? })
    }
}

pub fn measure_masking(Options { forms, from, verbose }: Options) -> Result<()> {
    for path in forms {
        let lines = String::from_utf8(zstd::decode_all(File::open(&path)?)?)?;
        let mut masked_count = 0;
        for (line_number, line) in (1..).zip(lines.lines()) {
            let Sample { text, secret } =
                Sample::parse(line).with_context(|| format!("{}:{line_number}", path.display()))?;
            let masked = mask(&text);
            if !has_leaked(&secret, &text.replace(&secret, "\0"), &masked) {
                masked_count += 1;
            } else if verbose {
                println!("{}\t{}", escape_line(&secret), escape_line(&masked));
            }
        }
        println!("{}: {masked_count} of {} forms masked", path.display(), lines.lines().count());
    }
    for path in from {
        let (mut word_count, mut masked_count) = (0, 0);
        let sessions =
            Loader::default().discover_paths(std::slice::from_ref(&path), None).load(0).sessions;
        for main in sessions.iter().filter_map(|session| session.main_agent()) {
            let get_byte_limit =
                |kind| if kind == TranscriptTextKind::Prompt { usize::MAX } else { 0 };
            for prompt in read_texts(&main.events, None, &get_byte_limit)? {
                let (masked, count) = (mask(&prompt.text), prompt.text.split_whitespace().count());
                let intact_count =
                    masked.split_whitespace().filter(|word| !word.contains(MASK)).count();
                (word_count, masked_count) =
                    (word_count + count, masked_count + count - intact_count);
                let changed = prompt.text.lines().filter(|line| verbose && !masked.contains(line));
                changed.for_each(|line| {
                    println!("{}\n\t{}", escape_line(line), escape_line(&mask(line)))
                });
            }
        }
        let percent = 100.0 * masked_count as f64 / word_count.max(1) as f64;
        println!("{}: {masked_count} of {word_count} words masked, {percent:.2}%", path.display());
    }
    Ok(())
}

/// Returns `true` if `masked` contains a substring of `secret` that does not occur in `context`,
/// the original text without the secret. `secret` must not be empty.
fn has_leaked(secret: &str, context: &str, masked: &str) -> bool {
    let chars: Vec<char> = secret.chars().collect();
    let mut substrings = chars.windows(MIN_LEAKED_CHARS.min(chars.len())).map(String::from_iter);
    substrings.any(|substring| masked.contains(&substring) && !context.contains(&substring))
}

#[cfg(test)]
mod tests {
    use super::Sample;

    #[test]
    fn sample_with_an_empty_or_missing_secret_is_rejected() {
        for line in [r#"{"text": "a", "secret": ""}"#, r#"{"text": "a"}"#] {
            let error = Sample::parse(line).unwrap_err();
            assert_eq!(error.to_string(), "`secret` must be a non-empty string");
        }
    }
}
