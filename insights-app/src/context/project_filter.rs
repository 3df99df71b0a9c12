//! Matches sessions against the value of `--project`.

use std::path::Path;

/// A project's name, slug or repository directory.
pub(crate) struct ProjectFilter(pub String);

impl ProjectFilter {
    /// Creates a filter from `text`. A local path resolves to the repository that contains it.
    pub fn new(text: &str) -> ProjectFilter {
        let is_path = text.starts_with('.') || text.contains(['/', '\\']);
        let directory = is_path.then(|| dunce::canonicalize(Path::new(text)).ok()).flatten();
        let directory = directory.map(|directory| directory.to_string_lossy().into_owned());
        let repository = directory.map(|directory| {
            insights_sessions::find_repository_root(&directory).unwrap_or(directory)
        });
        ProjectFilter(repository.unwrap_or_else(|| text.trim_end_matches(['/', '\\']).to_owned()))
    }

    /// Returns `true` if the filter equals `slug`, or matches the trailing components of `project`.
    /// A record from Agent Deck has no `project`, so the end of its `slug` is matched instead.
    pub fn matches(&self, project: Option<&str>, slug: &str) -> bool {
        let ends_with_component = |text: &str, suffix: &str, separators: &[char]| {
            let (text, suffix) = (text.to_lowercase(), suffix.to_lowercase());
            text.strip_suffix(&suffix)
                .is_some_and(|prefix| prefix.is_empty() || prefix.ends_with(separators))
        };
        let to_slug = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        slug == self.0
            || match project {
                Some(project) => ends_with_component(project, &self.0, &['/', '\\']),
                None => ends_with_component(&to_slug(slug), &to_slug(&self.0), &['-']),
            }
    }
}
