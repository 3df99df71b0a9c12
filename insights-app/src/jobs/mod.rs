//! The commands that send requests to a model through an agent CLI.

pub(crate) mod agent_choice;
pub(crate) mod conversations;
pub(crate) mod flywheel;
pub(crate) mod investigate;
pub(crate) mod model_client;
pub(crate) mod payload;
pub(crate) mod pin_proposal;
pub(crate) mod recap;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod run_store;
pub(crate) mod suggest;
