//! What the runtime asks of the gateway.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use tokio::time::timeout;
use weir_bounds::Limit;
use weir_config::RoutingMode;
use weir_server::{Context, Description, Handler, Request, Session, SessionEvent, Subscription, Topic, async_trait};
use weir_wire::{Error, Json, Object, Reply, ToolShape, names};

use super::call::{Call, SCRIPT};
use super::services::Services;
use super::{own_tools, path, run_code, wait};
use crate::catalog::ListKind;
use crate::failure::Failure;
use crate::mask;
use crate::model::{Kind, Namespace};
use crate::rules::CallTier;
use crate::scope::Scope;
use crate::search::{Menu, OwnTool};

const RECALL_WAIT: Duration = Duration::from_millis(500);

pub(crate) struct Pipeline(pub(crate) Arc<Services>);

#[async_trait]
impl Handler for Pipeline {
    async fn describe(&self, context: &Context) -> Result<Description, Error> {
        let mut scope = self.0.scopes.take_unasked(context).await?;
        let mut description = match scope.endpoint().clone().namespace() {
            Namespace::All => describe_all(&self.0, &mut scope).await,
            Namespace::Server(name) => describe_one(&self.0, &mut scope, name).await?,
        };
        description.instructions.iter_mut().chain([&mut description.info]).for_each(|text| mask::listed(&scope, text));
        Ok(description)
    }

    async fn handle(&self, request: Request, context: &Context) -> Result<Reply, Error> {
        tokio::select! {
            biased;
            () = context.cancelled() => Err(Error::internal("The request was cancelled.")),
            reply = answer(&self.0, &request.method, request.params, context) => reply,
        }
    }

    async fn subscribe(&self, topic: Topic, context: &Context) -> Result<Subscription, Error> {
        let (services, mut scope) = (&*self.0, self.0.scopes.take_unasked(context).await?);
        let (route, topic) = match topic {
            Topic::Resource(uri) => {
                let mut own = "";
                let attempt =
                    |scope: &Scope| services.router.route_uri(scope.into(), &uri).map(|it| (own = it.1, it.0).1);
                let route = wait::until_routed(services, &mut scope, attempt).await?;
                (route, weir_upstream::Topic::Resource(own.into()))
            }
            Topic::Task(id) => {
                let (route, id) = services.router.route_task((&scope).into(), context.client(), &id)?;
                (route, weir_upstream::Topic::Task(id))
            }
            topic => return Ok(services.listeners.subscribe(&scope, &topic, context)),
        };
        Ok(services.subscriptions.subscribe(&scope, route.server, topic, route.alias, context).await?)
    }

    fn tool_shape(&self, name: &str, context: &Context) -> Option<Arc<ToolShape>> {
        // A modern call's headers are checked once it is routed. Only one that may go to another replica cannot wait.
        if context.session().is_none() && self.0.replicas.is_none() {
            return None;
        }
        let scope = self.0.scopes.current(context)?;
        scope.visible().item(Kind::Tool, scope.namespace(), name).map(|(_, found)| Arc::clone(&found.item.shape))
    }

    fn session_changed(&self, session: &Session, event: SessionEvent) {
        if event == SessionEvent::RootsChanged {
            self.0.scopes.roots_changed(session);
        }
        for backend in self.0.scopes.servers.published().backends() {
            match event {
                SessionEvent::Ended => backend.upstream.session_ended(session.id()),
                SessionEvent::RootsChanged => backend.upstream.roots_changed(session.id()),
                _ => {}
            }
        }
    }
}

async fn answer(services: &Arc<Services>, method: &str, mut params: Object, context: &Context) -> Result<Reply, Error> {
    let mut scope = services.scopes.take(context).await?;
    // Spares the first requests after a start from seeing approved tools as held.
    if scope.snapshot.awaits_approvals {
        drop(Box::pin(services.reviews.read_approvals()).await);
        services.scopes.renew(&mut scope);
    }
    let call = |tier, params: Object| {
        let original = services.replicas.as_ref().map(|_| params.clone());
        Call { original, tier, ..Call::new(method, params, context) }
    };
    let own_tool = match own_tool(method, &params) {
        // Under `auto` they work in every form, since a client's list may be a moment old.
        tool if scope.mode() != RoutingMode::Direct => tool,
        Some(OwnTool::ServerInfo) if Box::pin(cuts_instructions(services, &scope)).await => Some(OwnTool::ServerInfo),
        _ => None,
    };
    scope.access.is_model = own_tool.is_some();
    let mut reply = match (ListKind::of(method), own_tool) {
        (Some(kind), _) => Box::pin(list(services, &mut scope, kind, &params, context)).await?.into(),
        (_, Some(OwnTool::Call(tier))) => {
            // Only another replica says that a call is a script's.
            let mark = services.replicas.as_ref().and_then(|_| params.edit("_meta", |meta| meta.remove(SCRIPT)));
            let script = mark.as_ref().and_then(Json::as_str).filter(|_| context.is_relayed());
            let call = Call { script: script.as_deref(), ..call(Some(CallTier(tier)), params) };
            Box::pin(path::call(services, &mut scope, call)).await?
        }
        (_, Some(OwnTool::Run(tier))) => Box::pin(run_code::run(services, &scope, tier, params, context)).await?,
        (_, Some(tool)) => Box::pin(own_tools::run(services, &mut scope, tool, params, context)).await?,
        (None, None) => path::call(services, &mut scope, call(None, params)).await?,
    };
    // A server's "public" would let a shared cache hand this to callers with other grants.
    if let Reply::Complete(result) = &mut reply
        && !scope.is_owner()
        && names::is_cacheable(method)
    {
        result.remove("cacheScope");
    }
    Ok(reply)
}

fn own_tool(method: &str, params: &Object) -> Option<OwnTool> {
    OwnTool::named(params.get("name").filter(|_| method == names::CALL_TOOL)?)
}

async fn cuts_instructions(services: &Services, scope: &Scope) -> bool {
    let cuts = |scope: &Scope| Menu::new(scope.visible(), scope.namespace(), scope.mode()).cuts_instructions;
    scope.examine(&services.workers, cuts).await
}

async fn list(
    services: &Services,
    scope: &mut Scope,
    kind: ListKind,
    params: &Object,
    context: &Context,
) -> Result<Object, Failure> {
    if params.get("cursor").is_some_and(|cursor| !cursor.is_null() && !cursor.is_str("")) {
        return Err(
            Error::invalid_params("Unknown cursor. Weir answers a list in one page; ask without a cursor.").into()
        );
    }
    if let Namespace::Server(name) = scope.endpoint().clone().namespace() {
        wait::first_listing(&services.scopes, scope, name).await?;
    }
    wait::settle(&services.scopes, scope).await;
    if kind == ListKind::Resources && !scope.is_owner() {
        wait::own_resources(&services.scopes, scope, context).await?;
    }
    services.lists.list(&services.workers, scope, kind).await
}

/// A legacy client asks only once, and `weir stdio` is asked at once, so stored instructions are worth a short wait.
async fn describe_all(services: &Services, scope: &mut Scope) -> Description {
    let unlisted = scope.visible().members(Namespace::All).filter(|member| member.offer.is_none());
    let recalls = Vec::from_iter(unlisted.map(|member| scope.backend(member.at).upstream.recalled()));
    let _ = timeout(RECALL_WAIT, join_all(recalls)).await;
    let _ = timeout(RECALL_WAIT, services.scopes.catch_up(scope, |_| true)).await;
    let mut capabilities = json!({
        "tools": { "listChanged": true },
        "prompts": { "listChanged": true },
        "resources": { "listChanged": true, "subscribe": true },
        "completions": {},
        "logging": {},
        "extensions": { names::TASKS_EXTENSION: {} },
    });
    if scope.access.shows_widgets {
        capabilities["extensions"][names::UI_EXTENSION] = json!({});
    }
    let info = json!({ "name": "weir", "title": "Weir", "version": env!("CARGO_PKG_VERSION") });
    let mut description = Description::new(info, Json::from(capabilities).to_object().unwrap_or_default());
    let instructions = |scope: &Scope| {
        let menu = Menu::new(scope.visible(), Namespace::All, scope.mode());
        (menu.instructions(), menu.cuts_instructions)
    };
    let (instructions, are_cut) = scope.examine(&services.workers, instructions).await;
    if are_cut {
        services.bounds[Limit::InstructionsBytes].note_eviction();
    }
    description.instructions = instructions;
    description
}

async fn describe_one(services: &Services, scope: &mut Scope, name: &str) -> Result<Description, Failure> {
    wait::first_listing(&services.scopes, scope, name).await?;
    let offer = scope.visible().member(name)?.offer;
    let listing = offer.map(|offer| &offer.listed.listing);
    let info = listing.and_then(|it| it.info.clone()).unwrap_or_else(|| json!({ "name": name, "version": "" }).into());
    let mut description = Description::new(info, listing.map(|it| it.capabilities.clone()).unwrap_or_default());
    // The design of tasks from 2025 does not pass through Weir.
    description.capabilities.remove("tasks");
    description.instructions = offer.and_then(|it| it.instructions().cloned());
    Ok(description)
}
