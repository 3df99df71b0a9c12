//! Decides whether the first word of a shell command may be stored as the name of its program.
//!
//! A password that is typed where a command is expected is also a first word.

/// The name that is stored for a command whose program is not known.
pub const UNKNOWN_PROGRAM: &str = "shell";

const MAX_PROGRAM_BYTES: usize = 24;

/// Programs that are run without arguments, or whose names have digits. Sorted for binary search.
#[rustfmt::skip]
const KNOWN_PROGRAMS: &[&str] = &[
    "ant", "base32", "base64", "bash", "bazel", "biome", "black", "bun", "bundle", "bunzip2", "bzip2",
    "cargo", "cat", "clear", "cmake", "composer", "ctest", "date", "deno", "df", "dir", "dirs",
    "docker", "dotnet", "du", "env", "eslint", "exit", "false", "fd", "find", "flake8", "free",
    "gh", "git", "go", "gradle", "gradlew", "groups", "history", "hostname", "htop", "id",
    "ifconfig", "jest", "jobs", "just", "k3s", "k6", "k9s", "ls", "lsblk", "lscpu", "lsof", "make",
    "md5", "md5sum", "mocha", "mount", "mvn", "mypy", "netstat", "ninja", "node", "nox", "npm",
    "nproc", "nvidia-smi", "phpunit", "pnpm", "popd", "printenv", "ps", "pwd", "pylint", "pyright",
    "pytest", "rake", "rspec", "rubocop", "ruff", "s3cmd", "sh", "sha1sum", "sha256sum", "sha512sum",
    "sleep", "sqlite3", "sw_vers", "sync", "task", "top", "tox", "tree", "true", "tsc", "tty",
    "uname", "uptime", "uuidgen", "vite", "vitest", "wait", "webpack", "who", "whoami", "yarn",
    "zsh",
];

/// Programs whose executables carry a version, as in `python3.12` or `clang-18`.
const VERSIONED_PROGRAMS: &[&str] =
    &["clang", "clang++", "g++", "gcc", "lua", "perl", "php", "pip", "pypy", "python", "ruby"];

/// Returns the name to store for the command that starts with `word`, whose last path component is
/// `name`. A word alone is stored only if it is a known program or the path of a file.
pub(super) fn choose_program_name<'a>(word: &str, name: &'a str, has_arguments: bool) -> &'a str {
    let is_valid_name = name.len() <= MAX_PROGRAM_BYTES
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte));
    let is_path = ["./", "../", "~/", "/", ".\\"].iter().any(|prefix| word.starts_with(prefix))
        || [".sh", ".py", ".bat", ".exe"].iter().any(|extension| name.ends_with(extension));
    let is_program =
        || is_path || if has_arguments { !could_be_password(name) } else { is_known_program(name) };
    if is_valid_name && is_program() { name } else { UNKNOWN_PROGRAM }
}

/// Returns `true` if `name` has a digit and is not a known program.
pub(crate) fn could_be_password(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_digit()) && !is_known_program(name)
}

fn is_known_program(name: &str) -> bool {
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-'));
    KNOWN_PROGRAMS.binary_search(&name).is_ok() || VERSIONED_PROGRAMS.contains(&unversioned)
}

#[cfg(test)]
mod tests {
    #[test]
    fn known_programs_are_sorted() {
        assert!(super::KNOWN_PROGRAMS.is_sorted());
    }
}
