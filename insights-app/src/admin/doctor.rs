//! Diagnoses the installation of `insights` on this machine.

use std::path::PathBuf;

use insights_core::base::time::Millis;
use insights_core::engine::Engine;
use insights_sessions::{LoadWarning, RootKind};
use serde::Serialize;

use crate::{AgentStatus, Error, FreeContext, LicenseStatus};

/// The directories, sessions, agent CLIs and licence of this machine.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DoctorReport {
    /// The settings file.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize")]
    pub settings_file: PathBuf,
    /// The error from reading the settings file, if any.
    pub settings_error: Option<String>,
    /// The directory that contains the history.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize")]
    #[serde(rename = "dataFolder")]
    pub data_dir: PathBuf,
    /// Every directory that is searched for sessions.
    #[serde(rename = "folders")]
    pub directories: Vec<DirectoryStatus>,
    /// Files and lines that could not be read.
    #[serde(rename = "problems")]
    pub warnings: Vec<LoadWarning>,
    /// The agent CLIs that were found.
    pub agents: Vec<AgentStatus>,
    /// The licence.
    pub license: LicenseStatus,
}

/// A directory that is searched for sessions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DirectoryStatus {
    /// Its engine; `None` for Agent Deck's store, or for a directory that the user added.
    pub engine: Option<Engine>,
    /// Whether it comes from the `folders` setting.
    pub is_added: bool,
    /// The directory's path.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize")]
    pub path: PathBuf,
    /// Whether the directory exists.
    pub exists: bool,
    /// The number of sessions in it, of any age.
    pub sessions: usize,
    /// When the newest session was last active.
    pub last_activity_at: Option<Millis>,
}

impl FreeContext<'_> {
    /// Checks everything that a run depends on. Requires no licence and sends nothing.
    pub async fn run_diagnostics(&self) -> Result<DoctorReport, Error> {
        let settings = self.settings();
        let loader = self.create_loader(self.app.home.index_file()).unwrap_or_default();
        let (mut directories, mut warnings) = (Vec::new(), Vec::new());
        for root in &self.list_roots().unwrap_or(self.app.roots.clone()) {
            let mut transcripts = loader.clone().discover_roots([root]);
            transcripts.exclude_deleted_roots();
            let loaded = transcripts.load(0);
            let activity_times = (loaded.sessions.iter().map(|session| session.last_activity_at))
                .chain(loaded.records.iter().map(|record| record.last_activity()));
            directories.push(DirectoryStatus {
                engine: if let RootKind::Engine(engine) = root.kind { Some(engine) } else { None },
                is_added: root.kind == RootKind::User,
                path: root.path.clone(),
                exists: root.path.exists(),
                sessions: loaded.sessions.len() + loaded.records.len(),
                last_activity_at: activity_times.max(),
            });
            warnings.extend(loaded.warnings);
        }
        Ok(DoctorReport {
            settings_file: self.app.home.settings_file(),
            settings_error: settings.as_ref().err().map(ToString::to_string),
            data_dir: self.app.home.data.clone(),
            directories,
            warnings,
            agents: self
                .list_agent_statuses(settings.ok().and_then(|settings| settings.agent.clone()))
                .await,
            license: self.app.load_license_status()?,
        })
    }
}
