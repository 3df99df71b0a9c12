//! Opens the ledger, and names its work items.

use insights_ledger::Ledger;

use crate::display::format;
use crate::{Context, Error};

impl Context<'_> {
    pub(crate) fn open_ledger(&self) -> Result<Ledger, Error> {
        Ok(Ledger::open(&self.app.home.ledger_file())?)
    }

    pub(crate) fn open_writable_ledger(&self) -> Result<Ledger, Error> {
        Ok(Ledger::open_or_create(&self.app.home.ledger_file())?)
    }
}

/// Returns a work item name such as `shop@fix-login`. Uses the full `repository` path if another
/// repository already has the short name.
pub(crate) fn build_item_name(
    ledger: &Ledger,
    repository: &str,
    suffix: &str,
) -> Result<String, Error> {
    let short_name = format!("{}@{suffix}", format::project_name(repository));
    let is_taken = ledger
        .find_item_repository(&short_name)?
        .is_some_and(|existing_repository| existing_repository != repository);
    Ok(if is_taken { format!("{repository}@{suffix}") } else { short_name })
}
