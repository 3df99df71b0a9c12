//! The jobs that are built on the client: a run and an investigation.

pub(crate) mod investigate;
pub(crate) mod run;
