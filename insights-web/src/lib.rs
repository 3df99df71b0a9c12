//! The HTML pages, standalone HTML files and HTTP API. All are read-only.
//!
//! A [`Server`] handles the requests of a listener. [`render_finding_set_file`] renders a run or a
//! scan from the same templates, as one file that loads no external resource.
//!
//! ```
//! use insights_app::{App, Context, DataDirs, Policy, Query};
//!
//! let directory = tempfile::tempdir()?;
//! let app = App::new(DataDirs::from_directory(directory.path()), Policy::new(None)?);
//! let set = Context::new(&app)?.scan(&Query::default())?.value;
//! let html = insights_web::render_finding_set_file(&set);
//! assert!(html.contains("No findings"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api;
mod auth;
mod layout;
mod openapi;
mod pages;
mod query_string;
mod response;
mod server;

pub use openapi::build_openapi_document;
pub use pages::report::render_report_file;
pub use pages::run::render_finding_set_file;
pub use server::Server;
