//! The formats that are exchanged with a model or with Agent Deck.

pub mod agent_deck;
pub mod field_labels;
pub mod investigation;
pub mod payload;
pub mod pin_proposal;
pub mod response;
mod session_statistics;
