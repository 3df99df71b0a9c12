//! Manages the API keys that may read the ledger through `insights serve`.

use insights_ledger::ApiKey;

use crate::{Context, Error};

impl Context<'_> {
    /// Creates an API key for `insights serve`, and returns it with its secret, which is not
    /// stored.
    pub fn create_api_key(
        &self,
        name: Option<String>,
        item: Option<String>,
    ) -> Result<(ApiKey, String), Error> {
        Ok(self.open_writable_ledger()?.create_api_key(name, item, self.now())?)
    }

    /// Returns all API keys.
    pub fn list_api_keys(&self) -> Result<Vec<ApiKey>, Error> {
        Ok(self.open_ledger()?.list_api_keys()?)
    }

    /// Returns the API key that has `secret`.
    pub fn find_api_key(&self, secret: &str) -> Result<Option<ApiKey>, Error> {
        Ok(self.open_ledger()?.find_api_key(secret)?)
    }

    /// Revokes the API key `id` immediately, including for a running server.
    pub fn revoke_api_key(&self, id: &str) -> Result<(), Error> {
        Ok(self.open_ledger()?.revoke_api_key(id)?)
    }
}
