//! Options that select one session.

use std::path::PathBuf;

use clap::Args;
use insights_app::{Context, Error, SessionSelector};
use insights_core::model::session::Session;

#[derive(Args)]
pub struct SessionSelectorArgs {
    /// Session ID or ID prefix [default: the latest session in the current directory]
    pub session: Option<String>,
    /// Read only these transcript files or directories; repeatable
    #[arg(long, value_name = "PATH")]
    pub from: Vec<PathBuf>,
}

impl SessionSelectorArgs {
    pub fn find_session(self, context: &Context) -> Result<Session, Error> {
        let newest_in_current_dir =
            || SessionSelector::NewestIn(std::env::current_dir().unwrap_or_default());
        let selector = self.session.map_or_else(newest_in_current_dir, SessionSelector::IdPrefix);
        context.find_session(&selector, &self.from)
    }
}
