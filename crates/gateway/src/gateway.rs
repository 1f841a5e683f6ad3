//! Puts the parts together.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use tokio::io::{AsyncRead, AsyncWrite};
use weir_bounds::{Bounds, Seal};
use weir_config::{Config, Project};
use weir_replicas::Replicas;
use weir_server::{Caller, Runtime};
use weir_store::{Store, Tally};
use weir_wire::{Error, Json};

use crate::accounts::{AccountError, Accounts, Person};
use crate::admin::{self, InProject, LimitStatus, OwnAccount};
use crate::cache::Results;
use crate::control::{ConfigFile, Control};
use crate::history::History;
use crate::model::{ClientOptions, Grant, Grants, Principal, ServerId};
use crate::notify::{Listeners, Subscriptions};
use crate::paging::Pager;
use crate::request::{self, DryRun, ListCache, Pipeline, RegistryAccess, Scripts, Services};
use crate::review::Reviews;
use crate::route::Router;
use crate::rules::{self, Approvals, Undecided, WaitingCall};
use crate::scope::Scopes;
use crate::search::Search;
use crate::servers::{Host, Logins, Placement, Sandboxes, Selection, Servers};
use crate::telemetry::{Exported, Tracer};

pub struct Options {
    /// Made from the config's limits, and shared with the store.
    pub bounds: Bounds,
    pub store: Store,
    /// The file to follow, if edits are to take effect.
    pub file: Option<ConfigFile>,
    /// Seals task ids and request states. The same secret lets them outlive a restart.
    pub secret: Vec<u8>,
    /// The program that ends servers' process trees even if Weir is killed, and that runs scripts.
    pub warden: Option<PathBuf>,
    /// Hidden from servers, like the files that the config names.
    pub data_folder: PathBuf,
    pub config_file: PathBuf,
    /// Variables that tell a built-in server where this gateway's config and data are.
    pub builtin_env: Vec<(OsString, OsString)>,
    /// The file that keeps tools' embeddings for the next start.
    pub embeddings: Option<PathBuf>,
    pub logins: Logins,
    /// Without it, every caller but the owner gets nothing.
    pub grants: Option<Arc<dyn Grants>>,
    /// For one replica of several, which has joined them.
    pub replicas: Option<Replicas>,
}

/// A running gateway. Clones share it.
#[derive(Clone)]
pub struct Gateway {
    services: Arc<Services>,
    control: Arc<Control>,
    runtime: Runtime,
}

impl Gateway {
    /// Starts the servers that all projects share, in the background, and returns at once. A project's own start when
    /// its first client comes.
    pub fn start(config: Config, options: Options) -> Self {
        Self::start_for(config, options, ClientOptions::default(), None)
    }

    /// Starts only the servers that `client` has, and of those only the ones in `only`, if that is given.
    pub fn start_for(config: Config, options: Options, client: ClientOptions, only: Option<Vec<String>>) -> Self {
        let registries = RegistryAccess::new(options.data_folder.clone());
        let sandboxes = Sandboxes::new(options.data_folder, options.config_file);
        let Options { bounds, store, file, secret, warden, builtin_env, embeddings, logins, grants, replicas, .. } =
            options;
        bounds.apply(&config.limits);
        let history = History::start(store.clone(), &bounds, file.is_some());
        let runtime = Runtime::builder().bounds(bounds.clone()).session_store(Arc::new(store.clone()));
        let (placement, (tasks, changed, on_log)) = (Placement::of(replicas.clone(), &store), Default::default());
        let scripts = Scripts::new(&bounds, warden.clone());
        let host = Host {
            accounts: Accounts::new(&store, &bounds),
            bounds: bounds.clone(),
            store,
            warden,
            sandboxes,
            logins,
            builtin_env,
            placement,
            tasks,
            changed,
            on_log,
        };
        let servers = Servers::start(host, Selection { client, only }, config);
        let scopes = Arc::new(Scopes::new(servers.clone(), grants));
        let listeners = Arc::new(Listeners::new(Arc::clone(&scopes)));
        let hearers = Arc::downgrade(&listeners);
        servers.host().on_log.get_or_init(|| {
            Box::new(move |id, serial, caller, entry| {
                hearers.upgrade().iter().for_each(|it| it.log(id, serial, caller, entry))
            })
        });
        let services = Arc::new(Services {
            workers: Default::default(),
            history,
            tracer: Tracer::new(&bounds),
            reviews: Reviews::new(servers.clone()),
            router: Router::new(Seal::from_secret(&secret), &bounds),
            approvals: Approvals::new(&bounds),
            scripts,
            results: Results::new(&bounds),
            pager: Pager::new(&bounds),
            search: Arc::new(Search::new(&bounds, embeddings)),
            lists: ListCache::new(&bounds),
            registries,
            listeners,
            subscriptions: Subscriptions::new(Arc::clone(&scopes)),
            replicas: replicas.clone(),
            scopes,
            bounds,
        });
        let (control, pipeline) = (Control::start(Arc::clone(&services), file), Pipeline(Arc::clone(&services)));
        let Some(replicas) = replicas else { return Self { services, control, runtime: runtime.build(pipeline) } };

        rules::serve_others(&services.approvals, &replicas);
        let gateway =
            Self { services, control, runtime: runtime.registry(Arc::new(replicas.clone()), "").build(pipeline) };
        gateway.runtime.close_with(replicas.closed());
        let this = gateway.clone();
        servers.host().tasks.spawn(async move { replicas.keep_lease(|| this.clone().give_up_lease()).await });
        gateway
    }

    /// Keeps strict servers from a port that this gateway listens on.
    pub fn listens_on(&self, port: u16) {
        self.servers().host().sandboxes.hide_port(port);
    }

    /// Serves clients over HTTP, whose requests carry [`ClientOptions::scope`].
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Whether there is anything at this client's endpoint for this caller. The error says why not.
    pub async fn check(&self, client: ClientOptions, caller: &Caller) -> Result<(), Error> {
        let scope = self.services.scopes.take_for(caller, client).await?;
        scope.visible().check(scope.namespace())
    }

    /// Serves one of the owner's clients, framed as on stdio, until the input ends. Its own processes end with it.
    // Neither generic nor `async`, so that it is compiled once, and not in each crate that awaits it.
    pub fn serve_lines<'a>(
        &'a self,
        input: Box<dyn AsyncRead + Send + Unpin + 'a>,
        output: Box<dyn AsyncWrite + Send + Unpin + 'a>,
        client: ClientOptions,
    ) -> BoxFuture<'a, io::Result<()>> {
        Box::pin(async move {
            let attached = self.services.scopes.attach(client).await.map_err(|it| io::Error::other(Error::from(it)))?;
            self.runtime.serve_lines(input, output, Caller::default(), attached.key.clone()).await
        })
    }

    /// For an administrator in `project`, or in none.
    pub fn in_project(&self, project: Option<Project>) -> InProject<'_> {
        InProject { services: &self.services, control: &self.control, project }
    }

    /// Callers' own credentials.
    pub fn accounts(&self) -> &Accounts {
        &self.servers().host().accounts
    }

    /// The `for` of a link that was made for `principal`.
    pub fn link_tag(&self, principal: &Principal) -> String {
        self.services.router.link_tag(principal)
    }

    /// For a caller on their own page, who has `grant`.
    pub async fn own_account(
        &self,
        person: Person,
        caller: &Caller,
        grant: Arc<Grant>,
    ) -> Result<OwnAccount<'_>, AccountError> {
        OwnAccount::open(&self.services, person, caller, grant).await
    }

    /// Where it listens, if it does.
    pub fn address(&self) -> Option<SocketAddr> {
        self.control.address
    }

    /// The calls that wait for the owner's approval, on any replica. Oldest first.
    pub async fn waiting_calls(&self) -> Vec<WaitingCall> {
        rules::list_everywhere(&self.services.approvals, self.replicas()).await
    }

    /// Gives one of those the owner's decision.
    pub async fn decide_call(&self, id: &str, is_allowed: bool) -> Result<(), Undecided> {
        rules::decide_anywhere(&self.services.approvals, self.replicas(), id, is_allowed).await
    }

    /// Which rule would decide this call of the owner's, or of the `caller` that rules know by this name.
    pub async fn dry_run(
        &self,
        project: Option<Project>,
        tool: &str,
        arguments: Json,
        caller: Option<String>,
    ) -> Result<DryRun, Error> {
        let mut outcome = request::dry_run(&self.services, project, tool, arguments, caller).await?;
        let stale = |fault| format!("this is by the last good config, which is still in force: {fault}");
        outcome.warnings.extend(self.control.config_fault().map(stale));
        Ok(outcome)
    }

    pub fn bounds(&self) -> &Bounds {
        &self.services.bounds
    }

    pub fn data_folder(&self) -> &Path {
        &self.services.registries.data_folder
    }

    /// As in [`Options`].
    pub fn warden(&self) -> Option<&Path> {
        self.servers().host().warden.as_deref()
    }

    pub fn store(&self) -> &Store {
        &self.servers().host().store
    }

    pub fn replicas(&self) -> Option<&Replicas> {
        self.services.replicas.as_ref()
    }

    /// The config in force.
    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.servers().published().config)
    }

    /// Takes up an edit of the config file now, rather than at the next look.
    pub async fn check_config(&self) {
        self.control.reload().await;
    }

    /// Ends what outlives these callers' requests: their HTTP sessions, waiting calls and own processes.
    pub fn dismiss(&self, callers: &HashSet<Caller>) {
        self.runtime.end_sessions_of(|caller| callers.contains(caller));
        self.services.scripts.dismiss(|caller| callers.contains(caller));
        // The owner is still there, on the command line.
        let has_left = |name: &str| !name.is_empty() && callers.contains(&Caller::new(name));
        self.servers().published().backends().for_each(|backend| backend.upstream.callers_left(&has_left));
        self.servers().dismiss(callers);
    }

    /// Writes all that there is to record, for someone who is about to read it.
    pub async fn flush_history(&self) {
        self.services.history.catch_up(&self.servers().published(), true);
        self.store().flush().await;
    }

    pub async fn limits(&self) -> Vec<LimitStatus> {
        admin::limits(&self.services).await
    }

    /// Each running server's calls since it was started.
    pub fn tallies(&self) -> Vec<(ServerId, Tally)> {
        self.servers()
            .published()
            .running
            .iter()
            .map(|it| (it.backend.id.clone(), it.backend.recorder.tally()))
            .collect()
    }

    pub fn exported_spans(&self) -> Exported {
        self.services.tracer.exported()
    }

    /// Drains calls against `drain_secs`, then ends every server.
    pub async fn stop(&self) {
        let (services, servers) = (&self.services, self.servers());
        self.control.stop();
        services.approvals.stop();
        self.runtime.shutdown().await;
        services.scripts.dismiss(|_| true);
        services.reviews.record_last_changes().await;
        servers.close().await;
        let published = servers.published();
        // Another replica may start a server of this kind as soon as this one has left.
        let (single, others): (Vec<_>, Vec<_>) = published.all_running().partition(|it| it.entry.is_single_replica());
        let leave = async {
            join_all(single.iter().map(|server| server.backend.upstream.stop())).await;
            if let Some(replicas) = self.replicas() {
                replicas.leave().await;
            }
        };
        tokio::join!(leave, join_all(others.iter().map(|server| server.backend.upstream.stop())));
        services.tracer.close();
        servers.host().tasks.close();
        servers.host().tasks.wait().await;
        services.history.close(&published).await;
    }

    fn servers(&self) -> &Servers {
        &self.services.scopes.servers
    }

    /// Drops all that was tied to a lease which has ended.
    async fn give_up_lease(self) {
        for backend in self.servers().published().backends() {
            backend.upstream.callers_left(&|_| true);
            backend.follow_owner();
        }
        self.services.scripts.dismiss(|_| true);
        self.runtime.abandon_sessions().await;
    }
}
