//! Reads the journal of applied fixes.

use insights_store::Fix;

use crate::{Context, Error};

impl Context<'_> {
    /// Returns all fixes, newest first, and an error for each unreadable line of their journal.
    pub fn list_fixes(&self) -> Result<(Vec<Fix>, Vec<insights_store::Error>), Error> {
        Ok(self.app.home.fixes().list())
    }

    /// Returns the newest fix that satisfies `predicate` and whose ID starts with `id_prefix`.
    pub(crate) fn find_fix(
        &self,
        id_prefix: &str,
        predicate: fn(&Fix) -> bool,
    ) -> Result<Fix, Error> {
        let mut matching = self
            .list_fixes()?
            .0
            .into_iter()
            .filter(|fix| fix.id.starts_with(&id_prefix.to_lowercase()) && predicate(fix));
        let fix = matching.next().ok_or_else(|| {
            Error::NotFound("there is no such fix; see `insights fix list`".to_owned())
        })?;
        match matching.find(|other| other.id != fix.id && !id_prefix.is_empty()) {
            Some(other) => {
                Err(Error::Ambiguous(format!("`{id_prefix}` could be {} or {}", fix.id, other.id)))
            }
            None => Ok(fix),
        }
    }
}
