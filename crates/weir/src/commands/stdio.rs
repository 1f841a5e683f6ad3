//! `weir stdio`.

use std::cell::OnceCell;

use weir_admin::ControlClient;
use weir_bounds::{Bounds, Limit};
use weir_config::{Config, Project, Without};
use weir_gateway::{ClientOptions, ConfigFile, Endpoint, Gateway};
use weir_server::Caller;

use crate::announce::Announcer;
use crate::cli::Globals;
use crate::client_name::{self, ClientName};
use crate::error::{Error, Exit, Result};
use crate::launch::{announce_own, serve_until_stopped};
use crate::logging;
use crate::process::{Signals, block_on_threads};
use crate::project::{Place, ProjectArg};
use crate::relay::Relay;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  weir stdio\n  weir stdio --profile work")]
pub(crate) struct Args {
    /// Serve only this server, under its own names, as at /mcp/s/NAME
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Serve only this profile, as at /mcp/p/NAME
    #[arg(long, value_name = "NAME", conflicts_with = "server")]
    profile: Option<String>,
    #[command(flatten)]
    project: ProjectArg,
    /// Leave out this server, which the client has by other means; after DIR: only in that project. May be repeated
    #[arg(long, value_name = "[DIR:]NAME")]
    without: Vec<Without>,
    #[command(flatten)]
    log: logging::Options,
}

/// The config as it was read, and what follows its file from then on.
type Loaded = (ConfigFile, Result<Config>);

fn load(globals: &Globals) -> Loaded {
    (ConfigFile::watch(&globals.config_path()), globals.load_config())
}

pub(crate) fn run(args: &Args, globals: &Globals) -> Result {
    args.log.choose_format(globals.json);
    let loaded = load(globals);
    block_on_threads(loaded.1.as_ref().map_or(1, |config| config.threads), serve(args, globals, loaded))
}

async fn serve(args: &Args, globals: &Globals, loaded: Loaded) -> Result {
    let mut signals = Signals::catch()?;
    let _log = logging::start();
    let place = args.project.place()?;
    let without = args.without.iter().filter_map(|it| it.name_in(place.project.as_ref().map(Project::path)));
    let endpoint = Endpoint::named(args.server.as_deref(), args.profile.as_deref());
    let client = &ClientOptions { without: without.map(String::from).collect(), ..place.client(endpoint) };
    let (input, output) = weir_server::stdio();
    let (input, name) = client_name::overhear(input);
    let own = OwnGateway { globals, client, name, announcer: OnceCell::new() };

    if let Some(control) = running_gateway(globals, &place).await {
        let bounds = loaded.1.map(|config| Bounds::new(&config.limits)).unwrap_or_default();
        let reconnect = async || match running_gateway(globals, &place).await {
            Some(control) => Ok(control),
            None => own.start(load(globals)).await.map(ControlClient::Own),
        };
        let (stop, stopping) = tokio::sync::watch::channel(false);
        let patience = bounds[Limit::DrainSecs].duration();
        let out_of_time = async {
            signals.next().await;
            tracing::info!("stopping");
            stop.send_replace(true);
            // As when serving, a second signal ends the wait.
            let _ = tokio::time::timeout(patience, signals.next()).await;
        };
        return tokio::select! {
            relayed = Relay::new(input, output, bounds, stopping).run(control, client, reconnect) => relayed,
            () = out_of_time => Ok(()),
        };
    }

    let gateway = own.start(loaded).await?;
    let serving = gateway.serve_lines(Box::new(input), output, client.clone());
    let served = serve_until_stopped(&gateway, &mut signals, serving).await;
    served.unwrap_or(Ok(())).map_err(|error| Error::io("the connection to the client failed", &error))
}

/// A gateway that cannot be used is no reason to leave the client without servers.
async fn running_gateway(globals: &Globals, place: &Place) -> Option<ControlClient> {
    if !place.fits_a_url() {
        return None;
    }
    let control =
        globals.running_gateway_with_same_config().await.inspect_err(|error| tracing::warn!("{error}")).ok()??;
    tracing::info!("sharing the servers of the gateway at {}", control.announced()?.address);
    Some(control)
}

/// The gateway that this process runs when there is none to share.
struct OwnGateway<'a> {
    globals: &'a Globals,
    client: &'a ClientOptions,
    name: ClientName,
    announcer: OnceCell<Announcer>,
}

impl OwnGateway<'_> {
    async fn start(&self, (file, config): Loaded) -> Result<Gateway> {
        let config = config?;
        if config.servers.is_empty() && config.broken.is_empty() && config.projects.is_empty() {
            tracing::info!("{}", self.globals.how_to_add_a_server());
        }
        let options = self.globals.gateway_options(&config, Some(file))?;
        let gateway = Gateway::start_for(config, options, self.client.clone(), None);
        // Where the endpoint is missing, no server was started.
        gateway
            .check(self.client.clone(), &Caller::default())
            .await
            .map_err(|error| Error::new(Exit::Config, error.message))?;
        match announce_own(self.globals, &gateway, self.client.project.as_ref(), self.name.clone()).await {
            Ok(announcer) => _ = self.announcer.set(announcer),
            Err(error) => tracing::warn!("`weir status` will not show this gateway: {error}"),
        }
        Ok(gateway)
    }
}
