//! Reads the Git checkout that contains a directory from its files, without running `git`.

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) struct GitCheckout {
    /// The root of the working tree, or the directory itself if it is not in one.
    pub root_dir: PathBuf,
    /// The repository's main directory.
    pub repository: String,
    pub branch: Option<String>,
    pub commit: Option<String>,
    default_branch: Option<String>,
}

impl GitCheckout {
    pub fn from_directory(directory: &Path) -> GitCheckout {
        let read_trimmed =
            |file: PathBuf| fs::read_to_string(file).ok().map(|text| text.trim().to_owned());
        let root_dir = directory
            .ancestors()
            .find(|root_dir| root_dir.join(".git").exists())
            .unwrap_or(directory);
        let linked_git_dir = read_trimmed(root_dir.join(".git"))
            .and_then(|text| Some(root_dir.join(text.strip_prefix("gitdir: ")?)));
        let git_dir = linked_git_dir.unwrap_or(root_dir.join(".git"));
        let common_dir = read_trimmed(git_dir.join("commondir"))
            .map_or(git_dir.clone(), |common_dir| git_dir.join(common_dir));
        let head = read_trimmed(git_dir.join("HEAD")).unwrap_or_default();
        // With reftable storage, HEAD contains the placeholder branch `.invalid`.
        let branch = head.strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid");
        let commit = match head.strip_prefix("ref: ") {
            None => Some(head.clone()).filter(|hash| !hash.is_empty()),
            Some(name) => read_trimmed(common_dir.join(name)).or_else(|| {
                let packed_refs = read_trimmed(common_dir.join("packed-refs"))?;
                packed_refs
                    .lines()
                    .find_map(|line| Some(line.strip_suffix(name)?.strip_suffix(' ')?.to_owned()))
            }),
        };
        let origin_head = read_trimmed(common_dir.join("refs/remotes/origin/HEAD"));
        let root_text = root_dir.to_string_lossy();
        GitCheckout {
            repository: insights_sessions::find_repository_root(&root_text)
                .unwrap_or(root_text.into_owned()),
            root_dir: root_dir.to_owned(),
            branch: branch.map(str::to_owned),
            commit,
            default_branch: origin_head
                .and_then(|text| Some(text.strip_prefix("ref: refs/remotes/origin/")?.to_owned())),
        }
    }

    /// Returns `branch` unless it is the default branch or `HEAD`, which identify no work item.
    pub fn filter_feature_branch<'a>(&self, branch: Option<&'a str>) -> Option<&'a str> {
        branch.filter(|&name| {
            !matches!(name, "main" | "master" | "trunk" | "HEAD")
                && Some(name) != self.default_branch.as_deref()
        })
    }

    /// Returns `path` relative to `root_dir`, so that it is equal in every checkout of the
    /// repository.
    pub fn to_relative_path(&self, path: &str) -> String {
        let path = path.trim();
        let relative_path = Path::new(path)
            .strip_prefix(&self.root_dir)
            .ok()
            .filter(|suffix| *suffix != Path::new(""));
        relative_path.map_or(path.trim_start_matches("./").to_owned(), |suffix| {
            suffix.to_string_lossy().replace('\\', "/")
        })
    }
}
