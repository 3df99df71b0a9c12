//! Finds the Git repository that contains a directory on this machine.

use std::path::Path;

use crate::parse::paths::{self, SEPARATORS};

/// Returns the root of the local repository that contains `directory`. For a worktree, returns the
/// main checkout.
pub fn find_repository_root(directory: &str) -> Option<String> {
    let candidates = Path::new(directory).ancestors().filter(|ancestor| {
        *ancestor == Path::new(directory) || !ancestor.to_str().is_some_and(is_home_directory)
    });
    let root = candidates
        .take_while(|_| is_local_path(directory))
        .find(|ancestor| ancestor.join(".git").exists())?;
    let git_path = root.join(".git");
    let git_file_contents =
        git_path.is_file().then(|| std::fs::read_to_string(git_path).ok()).flatten();
    let root = root.to_str()?;
    let main_checkout = git_file_contents.and_then(|text| {
        let git_dir = paths::join(root, text.strip_prefix("gitdir:")?.trim());
        let end = git_dir.replace('\\', "/").find("/.git/worktrees/")?;
        Some(git_dir[..end].to_owned())
    });
    Some(main_checkout.unwrap_or_else(|| root.to_owned()))
}

/// Returns `true` if `directory`, a path from a transcript, is a directory on this machine.
pub fn is_local_directory(directory: &str) -> bool {
    is_local_path(directory) && Path::new(directory).is_dir()
}

/// Returns `true` if `directory` is absolute and not a network path. A path from a transcript must
/// not make this machine contact another host.
fn is_local_path(directory: &str) -> bool {
    Path::new(directory).is_absolute()
        && !directory.strip_prefix(SEPARATORS).is_some_and(|rest| rest.starts_with(SEPARATORS))
}

/// Returns `true` if `directory` looks like a home directory. One that is under version control is
/// not the project of its subdirectories.
pub(super) fn is_home_directory(directory: &str) -> bool {
    let mut components = directory.rsplit(SEPARATORS);
    components.next() == Some("root") || matches!(components.next(), Some("home" | "Users"))
}
