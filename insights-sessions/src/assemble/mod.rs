//! Builds sessions from the events of many transcripts, in which every request counts once.

mod agent_tree;
mod merge;
mod ownership;
mod project;
mod repository;
mod session;

pub(crate) use self::merge::is_subset;
pub use self::repository::{find_repository_root, is_local_directory};
pub(crate) use self::session::assemble_sessions;
