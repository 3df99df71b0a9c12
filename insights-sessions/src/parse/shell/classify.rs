//! Classifies shell commands without storing their text.

use insights_core::model::event::{Call, Command, Interner, ToolClass};

use super::command_key::CommandKey;
use super::program_name::choose_program_name;
use super::tokenizer::{Word, tokenize};

/// Commands that are skipped when searching for a script's main program.
const SETUP_COMMANDS: &[&str] =
    &["cd", "pushd", "export", "source", ".", "set", "unset", "echo", "printf"];
/// Words that run the program that follows them.
const WRAPPER_COMMANDS: &[&str] =
    &["sudo", "time", "timeout", "env", "nice", "nohup", "command", "exec", "(", "{"];
/// Programs that only poll the status of other work when they follow a `sleep`.
const STATUS_COMMANDS: &[&str] =
    &["sleep", "cat", "tail", "head", "ls", "ps", "pgrep", "grep", "wc", "gh", "curl"];

/// Sets the `command`, `effective_class` and `is_polling` fields of `call` from `script`. Returns
/// the file's path if `script` only prints one file.
pub(crate) fn classify_command(
    call: &mut Call,
    script: &str,
    interner: &mut Interner,
    command_key: CommandKey,
) -> Option<String> {
    let (words, is_complete) = tokenize(script);
    let statements = words.split(|word| word == ";").filter(|statement| !statement.is_empty());
    let mut commands = statements.clone().filter_map(strip_command_prefix);
    let first_command = commands.next().unwrap_or_default();
    let program = first_command.first().map_or("", |word| extract_program_name(word));
    let is_operator =
        |word: &Word| word.trim_start_matches(['1', '2']).starts_with(['|', '>', '<', '&']);
    let has_arguments = first_command.get(1).is_some_and(|word| !is_operator(word));
    let name =
        choose_program_name(first_command.first().map_or("", |word| word), program, has_arguments);
    call.command = Some(Command { program: interner.intern(name), hash: command_key.hash(script) });
    call.is_polling = is_complete
        && program == "sleep"
        && commands.clone().all(|words| STATUS_COMMANDS.contains(&extract_program_name(&words[0])));
    let is_read_only = is_complete
        && commands.next().is_none()
        && !first_command.iter().any(|word| {
            word.bytes().any(|byte| matches!(byte, b'>' | b'<')) && !word.starts_with("2>")
        });
    let arguments = first_command
        .get(1..)
        .unwrap_or_default()
        .split(|word| word == "|")
        .next()
        .unwrap_or_default();
    let (effective_class, operands) = match program {
        "cat" | "nl" | "head" | "tail" if is_read_only => (ToolClass::Read, arguments),
        "sed" if is_read_only && arguments.first().is_some_and(|flag| flag == "-n") => {
            (ToolClass::Read, arguments.get(2..).unwrap_or_default())
        }
        "rg" | "grep" | "ls" if is_read_only => (ToolClass::Search, &[][..]),
        _ => (ToolClass::Shell, &[][..]),
    };
    call.effective_class = effective_class;
    let is_file = |word: &&Word| !word.starts_with(['-', '+']) && word.parse::<u64>().is_err();
    match operands.iter().filter(is_file).collect::<Vec<_>>()[..] {
        [file] if statements.count() == 1 && !file.bytes().any(|byte| b"*$`>".contains(&byte)) => {
            Some(file.to_string())
        }
        _ => None,
    }
}

/// Strips leading assignments and wrappers from the statement `words`. Returns `None` for a setup
/// command or an assignment.
fn strip_command_prefix<'w, 'a>(words: &'w [Word<'a>]) -> Option<&'w [Word<'a>]> {
    let mut is_wrapped = false;
    for (index, word) in words.iter().enumerate() {
        let is_assignment = word.bytes().any(|byte| byte == b'=');
        if is_assignment && word.contains(['(', '`']) {
            return None;
        }
        if WRAPPER_COMMANDS.contains(&&**word) {
            is_wrapped = true;
        } else if is_wrapped && word.starts_with('-') {
            // An option's value would be mistaken for the program.
            return Some(&words[index - 1..]);
        } else if !(is_assignment || is_wrapped && word.starts_with(|c: char| c.is_ascii_digit())) {
            return (!SETUP_COMMANDS.contains(&extract_program_name(word)))
                .then(|| &words[index..]);
        }
    }
    None
}

fn extract_program_name(word: &str) -> &str {
    let start = word
        .bytes()
        .rposition(|byte| matches!(byte, b'/' | b'\\' | b'('))
        .map_or(0, |index| index + 1);
    if word.bytes().any(|byte| byte == b'=') { "" } else { word[start..].trim_end_matches(')') }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classify(script: &str) -> (String, ToolClass, bool, Option<String>) {
        let (mut call, mut interner) = (Call::default(), Interner::default());
        let file = classify_command(&mut call, script, &mut interner, CommandKey::default());
        (
            interner[call.command.unwrap().program].to_owned(),
            call.effective_class,
            call.is_polling,
            file,
        )
    }

    #[test]
    fn extracts_program_name_and_never_an_argument() {
        for (script, expected) in [
            ("cd /app && RUST_LOG=debug timeout 60 cargo test 2>&1 | tail", "cargo"),
            ("# build\nexport A=1; ./node_modules/.bin/jest", "jest"),
            ("TOKEN='hunter two' curl x", "curl"),
            ("TOKEN=$(pass show secret) deploy", "shell"),
            ("KEY='first\nsecret line' run", "shell"),
            ("echo <<END\nsecret\nEND", "shell"),
            ("sudo -p secret apt update", "sudo"),
            ("(cd a && make)", "make"),
            ("hunter2", "shell"),
            ("cd /app && swordfish 2>&1 | tail", "shell"),
            ("Tr0ub4dor and more", "shell"),
            ("k3Yx/QmfTz", "shell"),
            ("pytest", "pytest"),
            ("jq '.a | length' f", "jq"),
            ("python3.12 -V", "python3.12"),
            ("scripts/e2e.sh", "e2e.sh"),
            ("terraform plan", "terraform"),
        ] {
            assert_eq!(classify(script).0, expected, "{script}");
        }
    }

    #[test]
    fn printing_one_file_is_classified_as_read() {
        for script in ["cat src/a.rs", "sed -n '1,80p' src/a.rs", "nl -ba src/a.rs | sed -n 3,9p"] {
            let (_, effective_class, _, file) = classify(script);
            assert_eq!(
                (effective_class, file.as_deref()),
                (ToolClass::Read, Some("src/a.rs")),
                "{script}"
            );
        }
        for script in ["cat a > b", "sed -i s/a/b/ f", "cat a && make", "cat <<E\nx\nE"] {
            assert_eq!(classify(script).1, ToolClass::Shell, "{script}");
        }
    }

    #[test]
    fn sleep_is_a_wait_only_if_followed_by_status_commands() {
        assert!(classify("sleep 30").2 && classify("sleep 30 && gh run view 7").2);
        assert!(!classify("sleep 2 && npm test").2);
    }

    #[test]
    fn command_hash_depends_on_key() {
        let hash = |key_byte| {
            let mut call = Call::default();
            classify_command(
                &mut call,
                "make",
                &mut Interner::default(),
                CommandKey([key_byte; 16]),
            );
            call.command.unwrap().hash
        };
        assert_eq!(hash(1), hash(1));
        assert_ne!(hash(1), hash(2));
    }
}
