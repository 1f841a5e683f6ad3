//! Picks a request's server, and puts its `params` in that server's terms.

use std::sync::Arc;

use serde_json::json;
use weir_bounds::{Bounds, Seal};
use weir_server::Caller;
use weir_store::Epoch;
use weir_wire::{Client, Error, Json, Object, names};

use super::envelope::Envelopes;
use super::fields::subject;
use super::items::route_item;
use super::links::Links;
use super::tasks::Task;
use super::value::{Asker, Miss, Route};
use crate::catalog::owners_of;
use crate::model::{Alias, Kind, Namespace, Principal, prefixed, split_prefixed};
use crate::payload::open;

pub(crate) struct Router {
    pub(crate) envelopes: Envelopes,
    pub(super) seal: Seal,
    pub(super) links: Links,
}

impl Router {
    pub(crate) fn new(seal: Seal, bounds: &Bounds) -> Self {
        Self { envelopes: Envelopes(seal.clone()), seal, links: Links::new(bounds) }
    }

    /// Stands for a caller in a link to their page. Nobody can work out another's, or whose it is.
    pub(crate) fn link_tag(&self, principal: &Principal) -> String {
        self.seal.close(&[], &[b"link", principal.key().as_bytes()])[..20].into()
    }

    /// After a miss, `params` can be routed again.
    pub(crate) fn route(
        &self,
        asker: Asker<'_>,
        client: &Client,
        method: &str,
        params: &mut Object,
    ) -> Result<Route, Miss> {
        match (method, asker.namespace) {
            (names::CALL_TOOL, _) => {
                // Some servers fail without `arguments`, and a task of the 2025 design could never be fetched.
                if params.get("arguments").is_none_or(Json::is_null) {
                    params.set("arguments", Json::EMPTY_OBJECT);
                }
                params.remove("task");
                route_item(asker, Kind::Tool, params)
            }
            (names::GET_PROMPT, _) => route_item(asker, Kind::Prompt, params),
            (names::READ_RESOURCE, _) => self.route_resource(asker, params),
            (names::GET_TASK | names::UPDATE_TASK | names::CANCEL_TASK, _) => {
                let (route, id) = self.route_task(asker, client, &subject(params, "taskId")?)?;
                params.set("taskId", id);
                Ok(route)
            }
            // Any other would list or name tasks without their seal.
            _ if method.starts_with("tasks/") => Err(Error::method_not_found(method).into()),
            (names::COMPLETE, Namespace::All) => self.route_completion(asker, params),
            (_, Namespace::Server(name)) => match asker.visible.member(name)? {
                member if member.has_full_access() || method == names::COMPLETE => Ok(Route::to(&member)),
                _ => Err(Error::method_not_found(method).into()),
            },
            (_, Namespace::All) => Err(Error::method_not_found(method).into()),
        }
    }

    /// By listing, then by template, then to the server whose result linked it. With the URI as that server knows it.
    pub(crate) fn route_uri<'u>(&self, asker: Asker<'_>, uri: &'u str) -> Result<(Route, &'u str), Miss> {
        if let Namespace::Server(server) = asker.namespace {
            return Ok((Route::to(&asker.visible.member(server)?), uri));
        }
        if let Some((server, own)) = split_prefixed(uri) {
            let member = asker.visible.find_member(&server).ok_or_else(|| Error::resource_not_found(uri))?;
            return Ok((
                Route { alias: Some(Alias::Prefixed(Arc::clone(&member.id.name))), ..Route::to(&member) },
                own,
            ));
        }
        match &owners_of(asker.visible, uri)[..] {
            [] => {
                let linked = self.links.server_of(asker, uri).and_then(|server| asker.visible.find_member(&server));
                linked.map(|member| (Route::to(&member), uri)).ok_or_else(|| Miss::Uri(uri.into()))
            }
            [member] => Ok((Route::to(member), uri)),
            several => {
                let choices = Vec::from_iter(several.iter().map(|member| prefixed(member.name(), uri))).join(", ");
                Err(Error::invalid_params(format!(
                    "Several servers have this resource. Ask for one of: {choices:.1000}"
                ))
                .into())
            }
        }
    }

    /// The route, and the task's id as the server knows it.
    pub(crate) fn route_task(&self, asker: Asker<'_>, client: &Client, sealed: &str) -> Result<(Route, String), Error> {
        if !client.declares(&["extensions", names::TASKS_EXTENSION]) {
            return Err(Error::missing_capability(json!({ "extensions": { names::TASKS_EXTENSION: {} } })));
        }
        let unknown = || Error::invalid_params("Unknown task. Use the taskId exactly as the call returned it.");
        let task = Task::open(&self.seal, asker.caller, sealed).ok_or_else(unknown)?;
        let (name, _) = weir_store::split_server_key(&task.server);
        if ![Namespace::All, Namespace::Server(name)].contains(&asker.namespace) {
            return Err(unknown());
        }
        let member = asker.visible.member(name)?;
        if member.id.key() != task.server {
            return Err(unknown());
        }
        Ok((Route { alias: Some(Alias::Task(sealed.into())), ..Route::to(&member) }, task.id))
    }

    pub(crate) fn replica_of_task(&self, caller: &Caller, sealed: &str) -> Option<Epoch> {
        Task::open(&self.seal, caller, sealed)?.replica
    }

    pub(crate) fn expire(&self) {
        self.links.expire();
    }

    fn route_resource(&self, asker: Asker<'_>, params: &mut Object) -> Result<Route, Miss> {
        let uri = subject(params, "uri")?.into_owned();
        let (route, own) = self.route_uri(asker, &uri)?;
        if route.alias.is_some() {
            params.set("uri", own);
        }
        Ok(route)
    }

    fn route_completion(&self, asker: Asker<'_>, params: &mut Object) -> Result<Route, Miss> {
        let reference = params.get("ref").and_then(open).filter(|reference| reference.repeated_key().is_none());
        let mut reference = reference.unwrap_or_default();
        let route = match reference.str("type").as_deref() {
            Some("ref/prompt") => route_item(asker, Kind::Prompt, &mut reference)?,
            Some("ref/resource") => self.route_resource(asker, &mut reference)?,
            _ => return Err(Error::invalid_params(r#""ref" needs one "type": "ref/prompt" or "ref/resource"."#).into()),
        };
        params.set("ref", reference);
        Ok(route)
    }
}
