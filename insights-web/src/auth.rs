//! Authorizes a request by its host, origin and API key.

use std::net::{IpAddr, SocketAddr};

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::response::Response;
use insights_app::FreeContext;
use insights_core::base::hash::Hash64;
use insights_ledger::READ_PERMISSION;

use crate::response::{HttpError, build_response};

/// The data that an API key may read.
#[derive(PartialEq, Eq)]
pub(crate) enum AccessScope {
    All,
    Item(String),
}

impl AccessScope {
    pub fn allows_item(&self, item: &str) -> bool {
        !matches!(self, AccessScope::Item(allowed_item) if allowed_item != item)
    }
}

/// Authorizes the requests to one listening address.
pub(crate) struct Authorizer {
    /// An API key that is valid for the lifetime of the server.
    pub ephemeral_key: String,
    pub address: SocketAddr,
}

impl Authorizer {
    pub fn authorize(
        &self,
        context: &FreeContext,
        request: &Request<()>,
    ) -> Result<AccessScope, HttpError> {
        let read_header =
            |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let host = read_header("host").unwrap_or_default();
        if !self.is_allowed_host(host) {
            return Err(HttpError::new(
                StatusCode::FORBIDDEN,
                "the Host header is not allowed for this server",
            ));
        }
        let url_key = find_url_key(request);
        // Another port of this host is the same site, so the browser would send the cookie.
        let is_cross_origin = read_header("origin")
            .is_some_and(|origin| origin.strip_prefix("http://") != Some(host))
            || matches!(read_header("sec-fetch-site"), Some("cross-site" | "same-site"))
                && url_key.is_none();
        if is_cross_origin {
            return Err(HttpError::new(
                StatusCode::FORBIDDEN,
                "cross-origin requests are not allowed",
            ));
        }
        let bearer = read_header("authorization")
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let find_cookie_key = || {
            read_header("cookie")?
                .split(';')
                .find_map(|pair| pair.trim().strip_prefix(&self.format_cookie_prefix()))
        };
        let secret = bearer
            .map(|(_, secret)| secret.trim())
            .or(url_key)
            .or_else(find_cookie_key)
            .unwrap_or_default();
        // Hashes are compared first, so that the timing reveals nothing about the key.
        if Hash64::from_bytes(secret) == Hash64::from_bytes(&self.ephemeral_key)
            && secret == self.ephemeral_key
        {
            return Ok(AccessScope::All);
        }
        match context
            .require_license()?
            .find_api_key(secret)?
            .filter(|key| key.permissions.iter().any(|name| name == READ_PERMISSION))
        {
            Some(key) => Ok(key.item.map_or(AccessScope::All, AccessScope::Item)),
            None => Err(HttpError::new(
                StatusCode::UNAUTHORIZED,
                "a key is needed: open the link that `insights serve` printed, or send one from `insights key create` as a bearer token",
            )),
        }
    }

    /// Returns `true` if `host` is `localhost` or an allowed IP address. Any other name could be a DNS
    /// rebinding attack.
    fn is_allowed_host(&self, host: &str) -> bool {
        host.parse::<Authority>().is_ok_and(|authority| {
            let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
            let is_allowed_address =
                |address: IpAddr| address.is_loopback() || !self.address.ip().is_loopback();
            !host.contains('@')
                && (authority.host() == "localhost" || address.is_ok_and(is_allowed_address))
        })
    }

    fn format_cookie_prefix(&self) -> String {
        format!("insights-{}=", self.address.port())
    }

    /// Returns a redirect that moves the key from the URL into a cookie, so that the URL can be shared.
    pub fn redirect_with_key_cookie(&self, request: &Request<()>) -> Option<Response> {
        let key = find_url_key(request)?;
        let other_parameters: Vec<_> =
            request.uri().query()?.split('&').filter(|pair| !pair.starts_with("key=")).collect();
        let location = format!(
            "/{}?{}",
            request.uri().path().trim_start_matches(['/', '\\']),
            other_parameters.join("&")
        );
        let cookie =
            format!("{}{key}; Path=/; HttpOnly; SameSite=Strict", self.format_cookie_prefix());
        let mut response = build_response(StatusCode::SEE_OTHER, "text/plain", String::new());
        response
            .headers_mut()
            .insert(header::LOCATION, location.trim_end_matches('?').parse().ok()?);
        response.headers_mut().insert(header::SET_COOKIE, cookie.parse().ok()?);
        Some(response)
    }
}

fn find_url_key(request: &Request<()>) -> Option<&str> {
    let pairs = request.uri().query().filter(|_| !request.uri().path().starts_with("/v1/"))?;
    pairs.split('&').find_map(|pair| pair.strip_prefix("key="))
}
