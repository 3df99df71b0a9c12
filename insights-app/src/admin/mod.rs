//! The commands that maintain the installation and its stored data.

pub(crate) mod agents;
pub(crate) mod config;
pub(crate) mod doctor;
pub(crate) mod history;
pub(crate) mod index;
pub(crate) mod license;
pub(crate) mod pins;
