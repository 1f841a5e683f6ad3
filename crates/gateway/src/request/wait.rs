//! Routing, with the waits for servers that are starting or have only just changed their lists. These are the only
//! places where a request takes a newer snapshot.

use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::timeout;
use weir_bounds::{Lease, Limit, Share};
use weir_server::Context;
use weir_wire::{Error, Object};

use super::services::Services;
use crate::downstream::Requester;
use crate::failure::Failure;
use crate::model::{Kind, Namespace};
use crate::route::{Miss, Route, unknown, unlisted};
use crate::scope::{Scope, Scopes};
use crate::search::Menu;
use crate::servers::Backend;

/// What one comparison with a template costs, in bytes of a payload.
const COST_OF_A_TEMPLATE: usize = 1 << 10;

pub(super) async fn route(
    services: &Services,
    scope: &mut Scope,
    context: &Context,
    method: &str,
    params: &mut Object,
) -> Result<Route, Failure> {
    if params.get("name").is_none() {
        context.offload_for(scope.snapshot.catalog.uri_steps * COST_OF_A_TEMPLATE).await;
    }
    let attempt = |scope: &Scope| services.router.route(scope.into(), context.client(), method, params);
    until_routed(services, scope, attempt).await
}

/// Makes `attempt`, and again whenever a server that could have what it missed has listed.
pub(super) async fn until_routed(
    services: &Services,
    scope: &mut Scope,
    mut attempt: impl FnMut(&Scope) -> Result<Route, Miss> + Send,
) -> Result<Route, Failure> {
    match attempt(scope) {
        Ok(route) => Ok(route),
        Err(Miss::Refused(error)) => Err(error.into()),
        Err(Miss::Uri(uri)) => Box::pin(await_uri(&services.scopes, scope, &uri, &mut attempt)).await,
        Err(Miss::Item(kind, name)) => Box::pin(await_item(services, scope, kind, name, &mut attempt)).await,
    }
}

type Attempt<'a> = &'a mut (dyn FnMut(&Scope) -> Result<Route, Miss> + Send);

/// Gives `scope` the snapshot for a list: after a bounded wait for servers that are starting, or are being listed.
pub(crate) async fn settle(scopes: &Scopes, scope: &mut Scope) {
    join_all(Vec::from_iter(scope.backends().map(|backend| scope.settled(backend)))).await;
    scopes.catch_up(scope, |_| true).await;
}

/// A strict server's resources may be the files of the owner's home there. So for anyone else it is asked in their own
/// process, and left out of the list if that does not start in time.
pub(super) async fn own_resources(scopes: &Scopes, scope: &mut Scope, context: &Context) -> Result<(), Failure> {
    let asked = scope.clone();
    let start = async |at: usize| {
        let (backend, requester) = (asked.backend(at), Requester::towards(context, &asked, at, None));
        let starting = backend.upstream.start_for(&*requester);
        let has_started = match asked.namespace() {
            Namespace::All => {
                timeout(backend.bounds[Limit::ListWaitSecs].duration(), starting).await.is_ok_and(|it| it.is_ok())
            }
            Namespace::Server(_) => starting.await.map(|()| true).map_err(|failure| asked.explain(failure))?,
        };
        Ok::<_, Failure>(has_started.then_some(backend.serial))
    };
    let doubtful = |scope: &Scope| {
        let members = scope.visible().members(scope.namespace()).map(|member| member.at);
        Vec::from_iter(members.filter(|at| scope.snapshot.backends[*at].may_list_owners_files()))
    };
    let started = try_join_all(Vec::from_iter(doubtful(&asked).into_iter().map(start))).await?;
    if !started.is_empty() {
        settle(scopes, scope).await;
        // Looked for again, since another server may have listed meanwhile.
        let others = doubtful(scope).into_iter().map(|at| scope.backend(at));
        let others = others.filter(|backend| !started.contains(&Some(backend.serial)));
        let names = Vec::from_iter(others.map(|backend| backend.id.name.to_string()));
        scope.access.without.extend(names);
    }
    Ok(())
}

/// Waits for the first start of the server of this name, unless it has listed.
pub(super) async fn first_listing(scopes: &Scopes, scope: &mut Scope, server: &str) -> Result<(), Failure> {
    let member = scope.visible().member(server)?;
    if member.offer.is_some() {
        return Ok(());
    }
    let at = member.at;
    scope.backend(at).upstream.ready().await.map_err(|failure| scope.explain(failure))?;
    scopes.catch_up(scope, |name| name == server).await;
    let replaced = || Error::internal(format!("Server {server:?} was replaced while it started. Try again."));
    Ok(scope.visible().member(server)?.offer.map(drop).ok_or_else(replaced)?)
}

/// Any server that is starting or listing could turn out to have it.
async fn await_uri(scopes: &Scopes, scope: &mut Scope, uri: &str, attempt: Attempt<'_>) -> Result<Route, Failure> {
    let asked = scope.clone();
    let mut waits = FuturesUnordered::from_iter(asked.backends().map(|it| asked.settled(it).map(|()| &it.id.name)));
    while let Some(server) = waits.next().await {
        let before = Arc::clone(&scope.snapshot.catalog);
        scopes.catch_up(scope, |name| name == &**server).await;
        match (!Arc::ptr_eq(&before, &scope.snapshot.catalog)).then(|| attempt(scope)) {
            Some(Ok(route)) => return Ok(route),
            Some(Err(Miss::Refused(error))) => return Err(error.into()),
            _ => {}
        }
    }
    Err(Error::resource_not_found(uri).into())
}

/// The name may be that of a server which is still starting, or which has only just added it.
async fn await_item(
    services: &Services,
    scope: &mut Scope,
    kind: Kind,
    name: String,
    attempt: Attempt<'_>,
) -> Result<Route, Failure> {
    let (asked, scopes) = (scope.clone(), &*services.scopes);
    let is_candidate =
        |member: &crate::catalog::Member<'_>| asked.namespace() != Namespace::All || member.naming.may_name(&name);
    let candidates = Vec::from_iter(asked.visible().members(asked.namespace()).filter(is_candidate).map(|it| it.at));
    let wait = |at| await_listed(scopes, asked.clone(), at, kind, &name);
    let (mut waits, mut failure) = (FuturesUnordered::from_iter(candidates.into_iter().map(wait)), None);
    while let Some(waited) = waits.next().await {
        scopes.renew(scope);
        if let Ok(route) = attempt(scope) {
            return Ok(route);
        }
        failure = failure.or(waited.err());
    }
    drop(waits);
    failure.map_or(Ok(()), Err)?;
    if let Namespace::Server(server) = scope.namespace() {
        return Ok(unlisted(&scope.visible().member(server)?, kind, &name)?);
    }
    // A widget's name for a tool does not say which server to wait for.
    if kind == Kind::Tool && scope.access.shows_widgets {
        settle(scopes, scope).await;
        match attempt(scope) {
            Ok(route) => return Ok(route),
            Err(Miss::Refused(error)) => return Err(error.into()),
            Err(_) => {}
        }
    }
    let explain = move |scope: &Scope| {
        let own =
            Menu::new(scope.visible(), Namespace::All, scope.mode()).own_tools().iter().filter(|_| kind == Kind::Tool);
        unknown(scope.visible(), kind, &name, &Vec::from_iter(own.map(|tool| tool.name())))
    };
    Err(scope.examine(&services.workers, explain).await.into())
}

async fn await_listed(scopes: &Scopes, mut scope: Scope, at: usize, kind: Kind, name: &str) -> Result<(), Failure> {
    let backend = Arc::clone(scope.backend(at));
    let (_place, is_it) = (place_at(&scope, &backend)?, |server: &str| server == &*backend.id.name);
    // A server's own endpoint forwards what is not listed, so there a call finds out for itself how the server is.
    if scope.namespace() == Namespace::All || scope.snapshot.catalog.offers[at].is_none() {
        backend.upstream.ready().await.map_err(|failure| scope.explain(failure))?;
    }
    scopes.catch_up(&mut scope, is_it).await;
    // Its other lists may be slow to come, and are no reason to hold up a call that can be routed.
    if scope.visible().item(kind, scope.namespace(), name).is_none() {
        scope.settled(&backend).await;
        scopes.catch_up(&mut scope, is_it).await;
    }
    Ok(())
}

/// Counts a call that waits for a server's lists against that server's limits.
fn place_at(scope: &Scope, backend: &Backend) -> Result<(Share, Lease), Failure> {
    Ok((backend.shares.take(scope.caller.as_str())?, backend.upstream.expect_call().map_err(Failure::Server)?))
}
