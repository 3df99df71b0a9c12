//! Vendor commands that generate a signing key and issue licence keys.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use base64ct::{Base64UrlUnpadded, Encoding};
use chrono::{DateTime, Months, Utc};
use insights_license::Vendor;

#[derive(clap::Subcommand)]
pub enum Task {
    /// Generate a private key, and print the public key for `dist --issuer`
    Keygen {
        /// The file to create. Keep it out of version control
        #[arg(long)]
        out: PathBuf,
    },
    /// Print a licence key
    Issue {
        /// The file that `keygen` wrote
        #[arg(long)]
        key: PathBuf,
        /// The licensee
        #[arg(long)]
        subject: String,
        /// The validity period from now, in months
        #[arg(long, default_value_t = 12)]
        months: u32,
        /// The expiry time in RFC 3339 format, instead of `--months`
        #[arg(long, conflicts_with = "months")]
        expires: Option<DateTime<Utc>>,
    },
}

const KEY_PREFIX: &str = "insights-private-key-v1:";

pub fn run(task: Task) -> Result<()> {
    match task {
        Task::Keygen { out } => {
            let mut seed = [0; 32];
            getrandom::fill(&mut seed)?;
            let mut options = OpenOptions::new();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let mut file = options
                .write(true)
                .create_new(true)
                .open(&out)
                .with_context(|| out.display().to_string())?;
            writeln!(file, "{KEY_PREFIX}{}", Base64UrlUnpadded::encode_string(&seed))?;
            println!("{}", Vendor::from_seed(seed).issuer());
        }
        Task::Issue { key, subject, months, expires } => {
            let text = fs::read_to_string(&key).with_context(|| key.display().to_string())?;
            let seed = (text.trim().strip_prefix(KEY_PREFIX))
                .and_then(|seed| Base64UrlUnpadded::decode_vec(seed).ok()?.try_into().ok())
                .with_context(|| {
                    format!("{} was not written by `license keygen`", key.display())
                })?;
            let expires = expires
                .or(Utc::now().checked_add_months(Months::new(months)))
                .context("`--months` is out of range")?;
            println!("{}", Vendor::from_seed(seed).issue(&subject, expires));
        }
    }
    Ok(())
}
