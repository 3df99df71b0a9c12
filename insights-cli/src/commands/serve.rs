//! `insights serve`: runs the web dashboard and HTTP API.

use std::net::IpAddr;

use clap::Args;
use insights_app::{Context, defaults};
use insights_web::Server;
use serde_json::json;
use tokio::net::TcpListener;

use super::options::query::QueryArgs;
use crate::ui::error::CommandError;
use crate::ui::output::{DIM, eprint, print_json, print_raw, styled};
use crate::ui::runtime::{block_on, shutdown_signal};

#[derive(Args)]
pub struct ServeArgs {
    /// TCP port to listen on; 0 selects a free port
    #[arg(long, default_value_t = defaults::SERVER_PORT)]
    pub port: u16,
    /// IP address to listen on; on a non-loopback address, API keys and pages cross the network
    /// unencrypted
    #[arg(long, value_name = "ADDRESS", default_value_t = defaults::SERVER_HOST)]
    pub host: IpAddr,
    #[command(flatten)]
    pub query: QueryArgs,
}

pub fn run_serve(
    context: &Context,
    ServeArgs { port, host, query }: ServeArgs,
    json: bool,
) -> Result<(), CommandError> {
    let mut app = context.app().clone();
    app.on_reading = None;
    let query = query.into_query()?;
    block_on(async {
        let listener = TcpListener::bind((host, port)).await.map_err(|error| {
            CommandError::new(format!("cannot listen on {host}:{port}: {error}"))
                .with_hint("Select another port with --port.")
        })?;
        let (server, shutdown) =
            (Server::new(app, query, listener.local_addr()?), shutdown_signal()?);
        if json {
            print_json(&json!({"url": server.format_login_url()}))?
        } else {
            print_raw(&(server.format_login_url() + "\n"))?
        }
        eprint(styled(
            DIM,
            "Open this URL in a browser. Its access key is valid until the server stops. Press Ctrl-C to stop it.",
        ));
        tokio::select! {
            result = server.serve(listener) => Ok(result?),
            () = shutdown => Ok(()),
        }
    })?
}
