//! Reads an input file given on the command line.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use insights_app::defaults::CLI_MAX_INPUT_BYTES;

use super::error::CommandError;

/// Reads `path` as UTF-8, or stdin if `path` is `-`. Fails if the input is larger than
/// `CLI_MAX_INPUT_BYTES`.
pub fn read_input(path: &Path) -> Result<String, CommandError> {
    let reader: io::Result<Box<dyn Read>> = match path.to_str() {
        Some("-") => Ok(Box::new(io::stdin())),
        _ => File::open(path).map(|file| Box::new(file) as _),
    };
    reader
        .and_then(read_limited_text)
        .map_err(|error| CommandError::new(format!("{}: {error}", path.display())))
}

fn read_limited_text(reader: impl Read) -> io::Result<String> {
    let mut reader = reader.take(CLI_MAX_INPUT_BYTES + 1);
    let text = io::read_to_string(&mut reader);
    // The size is checked first, because the limit can split a UTF-8 sequence.
    if reader.limit() == 0 {
        let limit_mib = CLI_MAX_INPUT_BYTES >> 20;
        return Err(io::Error::other(format!("larger than the limit of {limit_mib} MiB")));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_exactly_the_limit_and_rejects_one_more_byte() {
        let read_spaces = |byte_count| read_limited_text(io::repeat(b' ').take(byte_count));
        assert_eq!(read_spaces(CLI_MAX_INPUT_BYTES).unwrap().len() as u64, CLI_MAX_INPUT_BYTES);
        let error = read_spaces(CLI_MAX_INPUT_BYTES + 1).unwrap_err();
        assert_eq!(error.to_string(), "larger than the limit of 64 MiB");
    }
}
