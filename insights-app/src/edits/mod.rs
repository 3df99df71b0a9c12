//! The commands that change a user's file, after a diff and with an undo.

pub(crate) mod correction_pattern;
pub(crate) mod fix;
pub(crate) mod init;
pub(crate) mod proposed_edit;
