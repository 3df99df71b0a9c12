//! Manages the API keys that let a program read the ledger over HTTP. Only their hashes are stored.

use base64ct::{Base64UrlUnpadded, Encoding};
use insights_core::base::text::to_json_line;
use insights_core::base::time::Millis;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::database::{parse_json_column, query_rows};
use crate::{Error, Ledger};

/// The permission that every API key has.
pub const READ_PERMISSION: &str = "evidence.read";

/// The metadata of an API key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApiKey {
    /// The first 12 characters of its secret.
    pub id: String,
    /// A label that describes its purpose.
    pub name: Option<String>,
    /// The permissions that it grants.
    pub permissions: Vec<String>,
    /// The only work item that it can read, if it is limited to one.
    pub item: Option<String>,
    /// The creation time.
    pub created_at: Millis,
}

/// Returns a secret with 256 random bits, after a 12-character prefix that may be displayed.
pub fn generate_secret() -> String {
    let mut bytes = [0; 36];
    getrandom::fill(&mut bytes).expect("the OS random number generator is available");
    let [a, b, c, d, secret @ ..] = bytes;
    format!(
        "ins_{:08x}_{}",
        u32::from_le_bytes([a, b, c, d]),
        Base64UrlUnpadded::encode_string(&secret)
    )
}

fn hash_secret(secret: &str) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}

impl Ledger {
    /// Creates an API key, and returns it with its secret, which cannot be retrieved later.
    pub fn create_api_key(
        &mut self,
        name: Option<String>,
        item: Option<String>,
        now: Millis,
    ) -> Result<(ApiKey, String), Error> {
        let secret = generate_secret();
        let api_key = ApiKey {
            id: secret[..12].to_owned(),
            name,
            permissions: vec![READ_PERMISSION.to_owned()],
            item,
            created_at: now,
        };
        let sql = "INSERT INTO access_keys (hash, json) VALUES (?, ?)";
        self.write(|database| {
            database.execute(sql, (hash_secret(&secret), to_json_line(&api_key)))
        })?;
        Ok((api_key, secret))
    }

    /// Returns every API key, oldest first.
    pub fn list_api_keys(&self) -> Result<Vec<ApiKey>, Error> {
        self.read(|database| {
            query_rows(database, "SELECT json FROM access_keys ORDER BY id", [], |row| {
                parse_json_column(row, 0)
            })
        })
    }

    /// Returns the API key with `secret`, if there is one.
    pub fn find_api_key(&self, secret: &str) -> Result<Option<ApiKey>, Error> {
        let sql = "SELECT json FROM access_keys WHERE hash = ?";
        Ok(self
            .read(|database| {
                query_rows(database, sql, [hash_secret(secret)], |row| parse_json_column(row, 0))
            })?
            .pop())
    }

    /// Deletes the API key with `id`.
    pub fn revoke_api_key(&mut self, id: &str) -> Result<(), Error> {
        match self.write(|database| {
            database.execute("DELETE FROM access_keys WHERE json ->> 'id' = ?", [id])
        })? {
            0 => Err(Error::NotFound(format!("there is no key `{id}`; see `insights key list`"))),
            _ => Ok(()),
        }
    }
}
