//! The files that `insights` stores: settings, history, probe records and keys.
//!
//! All are in the two directories of [`DataDirs`], are readable only by the user, and are written
//! so that a crash or a concurrent process loses no existing data.
//!
//! ```
//! let directory = tempfile::tempdir()?;
//! let data_dirs = insights_store::DataDirs::from_directory(directory.path());
//! data_dirs.update_setting("window.days", Some("30"))?;
//! assert_eq!(data_dirs.load_settings()?.window.days.get(), 30);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cache;
mod data_dirs;
mod edit;
mod engine_settings;
mod error;
mod files;
mod fixes;
mod instruction_files;
mod journal;
mod keys;
mod pins;
mod probes;
mod response_cache;
mod run_history;
mod settings;
mod stored_path;

pub use data_dirs::DataDirs;
pub use edit::{AppliedEdit, EditOperation, FileChange};
pub use engine_settings::{
    CLAUDE_PROJECT_SETTINGS_FILES, EffectiveValue, EngineSettings, list_setting_variables,
    read_document,
};
pub use error::Error;
pub use files::{create_private_file, lock_file, resolve_symlinks, write_private_file};
pub use fixes::{CorrectionPattern, Fix, FixStore};
pub use instruction_files::{InstructionFiles, is_markdown};
pub use pins::{Pin, PinStore};
pub use response_cache::CachedResponse;
pub use run_history::{Filters, History, LastScan, StoredRun};
pub use settings::{
    InvestigateSettings, Setting, Settings, StoreSettings, TimeoutSettings, WindowSettings,
};
