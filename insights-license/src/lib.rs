//! Signs and verifies licence keys offline.
//!
//! A key is `base64url(payload).base64url(signature)`. An [`Issuer`] verifies a key and returns a
//! [`License`], a [`Vendor`] signs new keys, and a [`Policy`] determines whether a key is required.
//!
//! ```
//! use insights_license::Vendor;
//!
//! let vendor = Vendor::from_seed([7; 32]);
//! let key = vendor.issue("order-1", "2030-01-01T00:00:00Z".parse()?);
//! let now_ms = 1_800_000_000_000;
//! assert_eq!(vendor.issuer().verify(&key, now_ms)?.subject(), "order-1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fmt;
use std::str::FromStr;

use base64ct::{Base64UrlUnpadded, Encoding};
use chrono::{DateTime, SecondsFormat, Utc};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The environment variable that contains the issuer's public key, at compile time or at run time.
pub const ISSUER_VARIABLE: &str = "INSIGHTS_LICENSE_ISSUER";

const BUILT_IN_ISSUER: &str = match option_env!("INSIGHTS_LICENSE_ISSUER") {
    Some(issuer) => issuer,
    None => "",
};
const _: () = assert!(
    BUILT_IN_ISSUER.is_empty() || BUILT_IN_ISSUER.len() == 43,
    "INSIGHTS_LICENSE_ISSUER must be a 32-byte public key in unpadded base64url"
);

const VERSION: u32 = 1;
const TIER: &str = "solo";
const MAX_KEY_BYTES: usize = 8192;

/// A licence verification error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A key is required but none is set.
    #[error("no licence key is set")]
    Missing,
    /// The key cannot be parsed, or has an unsupported version or tier.
    #[error("the licence key is malformed: {0}")]
    Malformed(&'static str),
    /// The key was signed by another issuer, or modified after signing.
    #[error("the licence key was not signed by this build's issuer")]
    InvalidSignature,
    /// The key has expired.
    #[error("the licence key expired on {}", .0.date_naive())]
    Expired(DateTime<Utc>),
    /// The issuer's public key is invalid.
    #[error("{ISSUER_VARIABLE} is not an Ed25519 public key in unpadded base64url")]
    InvalidIssuer,
}

/// Determines whether a licence key is required, and from which issuer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy(Option<Issuer>);

impl Policy {
    /// Creates a policy that requires a key from `issuer`, or no key if it is `None`. A built-in
    /// issuer takes precedence in both cases.
    pub fn new(issuer: Option<&str>) -> Result<Policy, Error> {
        let issuer = if Policy::is_built_in() { Some(BUILT_IN_ISSUER) } else { issuer };
        issuer.map(str::parse).transpose().map(Policy)
    }

    /// Returns `true` if this build has an issuer compiled in.
    pub const fn is_built_in() -> bool {
        !BUILT_IN_ISSUER.is_empty()
    }

    /// Returns the issuer whose key is required, if any.
    pub fn issuer(&self) -> Option<&Issuer> {
        self.0.as_ref()
    }

    /// Verifies `key` at `now_ms`, in milliseconds since the Unix epoch. Returns `None` if no key
    /// is required.
    pub fn check(&self, key: Option<&str>, now_ms: i64) -> Result<Option<License>, Error> {
        self.issuer().map(|issuer| issuer.verify(key.ok_or(Error::Missing)?, now_ms)).transpose()
    }
}

/// The public key that licence keys are verified against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issuer(VerifyingKey);

impl Issuer {
    /// Verifies the signature and expiry of `key`. Whitespace is ignored, because email clients
    /// wrap long lines.
    pub fn verify(&self, key: &str, now_ms: i64) -> Result<License, Error> {
        if key.len() > MAX_KEY_BYTES {
            return Err(Error::Malformed("it exceeds the maximum length"));
        }
        let key: String = key.chars().filter(|c| !c.is_whitespace() && *c != '\u{feff}').collect();
        let (payload, signature) =
            (key.split_once('.').and_then(|(a, b)| decode_base64url(a).zip(decode_base64url(b))))
                .ok_or(Error::Malformed("it should be two base64url parts joined by a dot"))?;
        let signature = Signature::from_slice(&signature)
            .map_err(|_| Error::Malformed("its signature has the wrong length"))?;
        self.0.verify_strict(&payload, &signature).map_err(|_| Error::InvalidSignature)?;
        let claims: Claims = serde_json::from_slice(&payload)
            .map_err(|_| Error::Malformed("its payload cannot be parsed"))?;
        if claims.version != VERSION || claims.tier != TIER {
            return Err(Error::Malformed("its version or tier is unknown to this build"));
        }
        let expires_at = DateTime::parse_from_rfc3339(&claims.expires_at)
            .map_err(|_| Error::Malformed("its expiry is not an RFC 3339 timestamp"))?
            .to_utc();
        if now_ms >= expires_at.timestamp_millis() {
            return Err(Error::Expired(expires_at));
        }
        Ok(License(claims))
    }
}

impl FromStr for Issuer {
    type Err = Error;

    fn from_str(text: &str) -> Result<Issuer, Error> {
        let key =
            decode_base64url(text.trim()).and_then(|bytes| VerifyingKey::try_from(&bytes[..]).ok());
        key.filter(|key| !key.is_weak()).map(Issuer).ok_or(Error::InvalidIssuer)
    }
}

impl fmt::Display for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Base64UrlUnpadded::encode_string(self.0.as_bytes()))
    }
}

fn decode_base64url(text: &str) -> Option<Vec<u8>> {
    Base64UrlUnpadded::decode_vec(text).ok()
}

/// The claims of a verified licence key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct License(Claims);

impl License {
    /// Returns the subject that the licence was issued to.
    pub fn subject(&self) -> &str {
        &self.0.subject
    }

    /// Returns the expiry time in RFC 3339 format.
    pub fn expires_at(&self) -> &str {
        &self.0.expires_at
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Terms")]
struct Claims {
    #[serde(rename = "v")]
    version: u32,
    tier: String,
    subject: String,
    expires_at: String,
}

/// The private key that signs licences.
pub struct Vendor(SigningKey);

impl Vendor {
    /// Creates the signing key from a secret `seed`.
    pub fn from_seed(seed: [u8; 32]) -> Vendor {
        Vendor(SigningKey::from_bytes(&seed))
    }

    /// Returns the corresponding public key.
    pub fn issuer(&self) -> Issuer {
        Issuer(self.0.verifying_key())
    }

    /// Signs a licence key for `subject` that is valid until `expires_at`.
    pub fn issue(&self, subject: &str, expires_at: DateTime<Utc>) -> String {
        let expires_at = expires_at.to_rfc3339_opts(SecondsFormat::Secs, true);
        let claims =
            Claims { version: VERSION, tier: TIER.into(), subject: subject.into(), expires_at };
        self.sign(&serde_json::to_vec(&claims).expect("claims serialize to JSON"))
    }

    fn sign(&self, payload: &[u8]) -> String {
        [payload, &self.0.sign(payload).to_bytes()].map(Base64UrlUnpadded::encode_string).join(".")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXPIRY_MS: i64 = 1_900_000_000_000;

    fn build_vendor() -> Vendor {
        Vendor::from_seed([1; 32])
    }

    fn issue_key() -> String {
        build_vendor().issue("order-1", DateTime::from_timestamp_millis(EXPIRY_MS).unwrap())
    }

    #[test]
    fn line_wrapped_key_is_valid_until_expiry() {
        let wrapped = format!(" {}\r\n{}\n", &issue_key()[..60], &issue_key()[60..]);
        assert!(build_vendor().issuer().verify(&wrapped, EXPIRY_MS - 1).is_ok());
        assert!(matches!(
            build_vendor().issuer().verify(&issue_key(), EXPIRY_MS),
            Err(Error::Expired(_))
        ));
    }

    #[test]
    fn tampered_key_and_wrong_issuer_are_rejected() {
        let key = issue_key();
        for index in (0..key.len()).step_by(7) {
            let replacement = if key[index..].starts_with('A') { 'B' } else { 'A' };
            let tampered_key = format!("{}{replacement}{}", &key[..index], &key[index + 1..]);
            assert!(build_vendor().issuer().verify(&tampered_key, 0).is_err(), "{index}");
        }
        assert_eq!(
            Vendor::from_seed([2; 32]).issuer().verify(&key, 0),
            Err(Error::InvalidSignature)
        );
    }

    #[test]
    fn signed_key_with_unsupported_claims_is_malformed() {
        for claims in [
            r#"{"v":2,"tier":"solo","subject":"a","expiresAt":"2099-01-01T00:00:00Z"}"#,
            r#"{"v":1,"tier":"team","subject":"a","expiresAt":"2099-01-01T00:00:00Z"}"#,
            r#"{"v":1,"tier":"solo","subject":"a","expiresAt":"never"}"#,
            "[]",
        ] {
            let key = build_vendor().sign(claims.as_bytes());
            assert!(
                matches!(build_vendor().issuer().verify(&key, 0), Err(Error::Malformed(_))),
                "{claims}"
            );
        }
    }

    #[test]
    fn policy_requires_a_key_only_if_it_has_an_issuer() {
        assert_eq!(Policy::new(None).unwrap().check(None, 0), Ok(None));
        let policy = Policy::new(Some(&build_vendor().issuer().to_string())).unwrap();
        assert_eq!(policy.check(None, 0), Err(Error::Missing));
        assert_eq!(Policy::new(Some("not-a-key")), Err(Error::InvalidIssuer));
    }
}
