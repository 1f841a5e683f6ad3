//! Works out a request's scope.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;
use weir_bounds::random_id;
use weir_config::Project;
use weir_server::{Caller, Context, Session};
use weir_upstream::{Connected, TenantId};
use weir_wire::names;

use super::roots;
use super::value::{Connection, Scope};
use crate::accounts::Person;
use crate::failure::Failure;
use crate::model::{AccessFilter, Client, ClientOptions, Grant, Grants, Principal};
use crate::servers::{Published, Servers};

pub(crate) struct Scopes {
    pub(crate) servers: Servers,
    /// Without it, every caller but the owner gets nothing.
    grants: Option<Arc<dyn Grants>>,
    /// The clients with a connection of their own, by the runtime's scope. Any other is read from that scope's text.
    connected: RwLock<HashMap<weir_server::Scope, Arc<Client>>>,
    plain: Arc<Client>,
}

/// A client on a connection of its own. Dropping it ends that client's own processes.
pub(crate) struct Attached<'a> {
    scopes: &'a Scopes,
    pub(crate) key: weir_server::Scope,
    scope: Scope,
}

/// A scope, less its snapshot.
struct Asker {
    caller: Caller,
    client: Arc<Client>,
    connection: Option<Connection>,
    /// It may yet say by its roots which project it is in.
    may_have_roots: bool,
    shows_widgets: bool,
}

impl Asker {
    /// A token's holder never chooses a folder on this machine.
    fn project(&self) -> Option<&Project> {
        self.client.options.project.as_ref().filter(|_| self.caller == Caller::default())
    }
}

impl Scopes {
    pub(crate) fn new(servers: Servers, grants: Option<Arc<dyn Grants>>) -> Self {
        Self { servers, grants, connected: RwLock::default(), plain: Arc::default() }
    }

    /// With no waiting. `None` if the client's project is not open.
    pub(crate) fn current(&self, context: &Context) -> Option<Scope> {
        let published = self.servers.published();
        self.scope_of(self.asker(context, &published), &published).ok()
    }

    /// The scope of a request, for which the client may be asked for its roots.
    pub(crate) async fn take(&self, context: &Context) -> Result<Scope, Failure> {
        let published = self.servers.published();
        let asker = self.asker(context, &published);
        if let Some(session) = context.session().filter(|_| asker.may_have_roots) {
            return Box::pin(self.take_by_roots(session, context)).await;
        }
        match self.if_open(asker, &published) {
            Ok(scope) => Ok(scope),
            Err(asker) => Box::pin(self.open(asker)).await,
        }
    }

    /// The scope of a handshake or a subscription, during which a client takes no question.
    pub(crate) async fn take_unasked(&self, context: &Context) -> Result<Scope, Failure> {
        self.open(self.asker(context, &self.servers.published())).await
    }

    /// The scope that such a client would get.
    pub(crate) async fn take_for(&self, caller: &Caller, options: ClientOptions) -> Result<Scope, Failure> {
        let client = Arc::new(Client { options, connection: None });
        self.open(Asker {
            caller: caller.clone(),
            client,
            connection: None,
            may_have_roots: false,
            shows_widgets: false,
        })
        .await
    }

    /// `scope` with the latest snapshot, unless it has that.
    pub(crate) fn renewed(&self, scope: &Scope) -> Option<Scope> {
        let (snapshot, _) = self.servers.published().snapshot(
            &scope.project,
            &scope.caller,
            scope.client.options.is_remote,
            scope.client_name(),
        )?;
        (!Arc::ptr_eq(&snapshot, &scope.snapshot)).then(|| Scope { snapshot, ..scope.clone() })
    }

    /// Gives `scope` the latest snapshot.
    pub(crate) fn renew(&self, scope: &mut Scope) {
        if let Some(renewed) = self.renewed(scope) {
            *scope = renewed;
        }
    }

    /// The same, once that has what the servers at its endpoint listed a moment ago, for which `which` holds.
    pub(crate) async fn catch_up(&self, scope: &mut Scope, which: impl Fn(&str) -> bool) {
        self.renew(scope);
        let members =
            scope.visible().members(scope.namespace()).filter(|it| which(it.name()) && scope.is_behind(it.at));
        self.servers.catch_up(members.map(|member| Arc::clone(scope.backend(member.at))).collect()).await;
        self.renew(scope);
        // Only a server's lists show that it has a flagged tool, and that tool may have been approved long ago.
        if scope.snapshot.awaits_approvals {
            Box::pin(self.servers.approvals_read()).await;
            self.renew(scope);
        }
    }

    /// For one of the owner's clients. Its project stays open until the result is dropped.
    pub(crate) async fn attach(&self, options: ClientOptions) -> Result<Attached<'_>, Failure> {
        let id: Arc<str> = random_id().into();
        let client = Arc::new(Client { options, connection: Some(Arc::clone(&id)) });
        let (key, connection) = (client.scope(), Some(Connection::Lines(id)));
        let asker =
            Asker { caller: Caller::default(), client, connection, may_have_roots: false, shows_widgets: false };
        let scope = self.open(asker).await?;
        self.connected.write().insert(key.clone(), Arc::clone(&scope.client));
        Ok(Attached { scopes: self, key, scope })
    }

    pub(crate) fn roots_changed(&self, session: &Session) {
        if roots::known(session).is_some() {
            roots::forget(session);
            self.servers.announce_again();
        }
    }

    async fn take_by_roots(&self, session: &Session, context: &Context) -> Result<Scope, Failure> {
        let config = Arc::clone(&self.servers.published().config);
        roots::ask(session, context, config, &self.servers.host().bounds).await?;
        let scope = self.take_unasked(context).await;
        self.servers.announce_again();
        scope
    }

    async fn open(&self, mut asker: Asker) -> Result<Scope, Failure> {
        loop {
            let published = self.servers.published();
            asker = match self.if_open(asker, &published) {
                Ok(scope) => return Ok(scope),
                Err(asker) => asker,
            };
            match self.unopened(&asker, &published) {
                Some((principal, grant)) => {
                    self.servers.open_caller(Person::of(principal, &asker.caller), asker.caller.clone(), grant).await?;
                }
                None => self.servers.open(asker.project().cloned()).await?,
            }
        }
    }

    /// Gives the asker back if servers that it would have are yet to be started.
    fn if_open(&self, asker: Asker, published: &Published) -> Result<Scope, Asker> {
        let lacks_servers = published.is_provisional && asker.project().is_none() && !asker.may_have_roots;
        if lacks_servers || self.unopened(&asker, published).is_some() {
            return Err(asker);
        }
        self.scope_of(asker, published)
    }

    /// Who it is, if their own servers are yet to be looked for. A guest has none.
    fn unopened(&self, asker: &Asker, published: &Published) -> Option<(Principal, Option<Arc<Grant>>)> {
        if !published.awaits(&asker.caller) || asker.client.options.is_remote {
            return None;
        }
        if asker.caller == Caller::default() {
            return Some((Principal::Owner, None));
        }
        self.grants.as_ref()?.identify(&asker.caller).map(|(principal, grant)| (principal, Some(grant)))
    }

    fn asker(&self, context: &Context, published: &Published) -> Asker {
        let (caller, session) = (context.caller().clone(), context.session());
        let connected = || self.connected.read().get(context.scope()).cloned();
        let mut client = match context.scope().as_str() {
            "" => Arc::clone(&self.plain),
            // The connection that another replica's text names is not here.
            _ => connected().unwrap_or_else(|| Arc::new(Client { connection: None, ..Client::of(context.scope()) })),
        };
        let mut may_have_roots = published.has_projects
            && caller == Caller::default()
            && client.options.project.is_none()
            && !client.options.is_remote
            && client.connection.is_none()
            && !context.client().revision.is_modern()
            && context.client().declares(&["roots"]);
        if let Some(place) = session.filter(|_| may_have_roots).and_then(roots::known) {
            let options = &mut Arc::make_mut(&mut client).options;
            ((options.project, options.folder), may_have_roots) = (place.unzip(), false);
        }
        let lines = || client.connection.clone().map(Connection::Lines);
        let connection = session.cloned().map(Connection::Session).or_else(lines);
        let shows_widgets = context.client().declares(&["extensions", names::UI_EXTENSION]);
        Asker { connection, caller, client, may_have_roots, shows_widgets }
    }

    /// Gives the asker back if its project is not open.
    fn scope_of(&self, asker: Asker, published: &Published) -> Result<Scope, Asker> {
        let (is_owner, options) = (asker.caller == Caller::default(), &asker.client.options);
        let project = asker.project().cloned();
        let name =
            TenantId::client_name(asker.connection.as_ref().map(Connected::id), options.folder_in(project.as_ref()));
        let Some((snapshot, hold)) = published.snapshot(&project, &asker.caller, options.is_remote, name) else {
            return Err(asker);
        };
        let (principal, grant) = if is_owner { (Principal::Owner, None) } else { self.identify(&asker.caller) };
        let access = AccessFilter {
            grant,
            profile: options.endpoint.profile().cloned(),
            without: options.without.clone(),
            shows_widgets: asker.shows_widgets,
            is_model: false,
        };
        let Asker { caller, client, connection, .. } = asker;
        Ok(Scope { principal, project, client, snapshot, access, caller, connection, hold })
    }

    fn identify(&self, caller: &Caller) -> (Principal, Option<Arc<Grant>>) {
        let stranger = || (Principal::Token(caller.as_str().into()), Arc::new(Grant::nothing()));
        let (principal, grant) =
            self.grants.as_ref().and_then(|grants| grants.identify(caller)).unwrap_or_else(stranger);
        (principal, Some(grant))
    }
}

impl Drop for Attached<'_> {
    fn drop(&mut self) {
        self.scopes.connected.write().remove(&self.key);
        let id = self.scope.connection.as_ref().map(Connected::id).unwrap_or_default();
        self.scopes.servers.published().backends().for_each(|backend| backend.upstream.session_ended(id));
    }
}
