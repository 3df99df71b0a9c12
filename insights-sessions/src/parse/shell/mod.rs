//! Derives the program name, hash and class of a shell command.

mod classify;
mod command_key;
mod program_name;
mod tokenizer;

pub(crate) use self::classify::classify_command;
pub use self::command_key::CommandKey;
pub use self::program_name::UNKNOWN_PROGRAM;
pub(crate) use self::program_name::could_be_password;
