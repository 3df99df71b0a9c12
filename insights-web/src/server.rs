//! The HTTP server and its routes.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use insights_app::{App, FreeContext, Query};
use percent_encoding::percent_decode_str;
use tokio::net::TcpListener;

use crate::auth::{AccessScope, Authorizer};
use crate::openapi::build_openapi_document;
use crate::response::{HttpError, HttpResult, respond_with_json};
use crate::{api, pages};

/// Serves one user's pages and API.
pub struct Server {
    app: App,
    /// The query for the overview's sessions.
    query: Query,
    authorizer: Authorizer,
}

impl Server {
    /// Creates a server for a listener on `address`.
    pub fn new(app: App, query: Query, address: SocketAddr) -> Server {
        let ephemeral_key = insights_ledger::generate_secret();
        Server { app, query, authorizer: Authorizer { ephemeral_key, address } }
    }

    /// Returns the URL that opens the pages. It contains a key that is valid until the server stops.
    pub fn format_login_url(&self) -> String {
        let is_wildcard_address = self.authorizer.address.ip().is_unspecified();
        let address = if is_wildcard_address {
            (Ipv4Addr::LOCALHOST, self.authorizer.address.port()).into()
        } else {
            self.authorizer.address
        };
        format!("http://{address}/?key={}", self.authorizer.ephemeral_key)
    }

    /// Serves the requests of `listener` until the future is dropped.
    pub async fn serve(self, listener: TcpListener) -> io::Result<()> {
        let server = Arc::new(self);
        let handler = move |request: Request| async move {
            let request = request.map(drop);
            let response =
                tokio::task::spawn_blocking(move || server.handle_request(&request)).await;
            response.unwrap_or_else(|panic| {
                HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, panic).to_json_response()
            })
        };
        axum::serve(listener, Router::new().fallback(handler)).await
    }

    fn handle_request(&self, request: &Request<()>) -> Response {
        let is_api =
            request.uri().path().starts_with("/v1/") || request.uri().path() == "/openapi.json";
        self.route_request(request).unwrap_or_else(|error| {
            if is_api { error.to_json_response() } else { error.to_html_response() }
        })
    }

    fn route_request(&self, request: &Request<()>) -> HttpResult {
        let context = &FreeContext::new(&self.app);
        let access_scope = self.authorizer.authorize(context, request)?;
        if !matches!(*request.method(), Method::GET | Method::HEAD) {
            return Err(HttpError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "this server accepts only GET and HEAD",
            ));
        }
        if let Some(redirect) = self.authorizer.redirect_with_key_cookie(request) {
            return Ok(redirect);
        }
        let segments = request.uri().path().split('/').skip(1);
        let segments: Vec<_> =
            segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
        let query = request.uri().query().unwrap_or_default();
        match segments.iter().map(|segment| &**segment).collect::<Vec<_>>()[..] {
            ["openapi.json"] | ["v1", "openapi.json"] => {
                respond_with_json(&build_openapi_document())
            }
            ["v1", "work-items", item, "findings"] if access_scope.allows_item(item) => {
                api::get_work_item_findings(context, item, query)
            }
            ["items", item] if access_scope.allows_item(item) => {
                pages::item::render_page(context, item, query, &access_scope)
            }
            _ if access_scope != AccessScope::All => {
                Err(HttpError::new(StatusCode::FORBIDDEN, "this key reads only its own work item"))
            }
            ["v1", "problems"] => api::list_problems(context, query),
            ["v1", "problems", id] => api::get_problem(context, id, query),
            ["v1", "findings", "summary"] => api::get_findings_summary(context, query),
            [""] => pages::overview::render_page(context, &self.query, query),
            ["runs", id] => pages::run::render_page(context, id),
            ["pins"] => pages::pins::render_page(context),
            ["findings"] => pages::problems::render_page(context, query),
            ["findings", number, "session"] => pages::session::render_page(context, number),
            _ => Err(HttpError::new(StatusCode::NOT_FOUND, "there is no route for this path")),
        }
    }
}
