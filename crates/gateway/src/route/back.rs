//! Puts a reply in the client's terms.

use weir_store::Epoch;
use weir_wire::{Json, Object, Reply, names};

use super::router::Router;
use super::tasks::Task;
use super::value::{Asker, Route};
use super::widget_calls::{Subject, rename_requests};
use crate::catalog::{Member, Widgets, claims, owners_of};
use crate::model::{Alias, Namespace, prefixed, rename_widgets, split_prefixed};
use crate::payload::{edit_items, edited};

/// `replica` is this one, where there are several. With links in it, a result takes as long as it is large.
pub(crate) fn map_back(
    router: &Router,
    asker: Asker<'_>,
    route: &Route,
    method: &str,
    replica: Option<Epoch>,
    reply: &mut Reply,
) {
    let member = || asker.visible.member_at(route.server);
    let result = match reply {
        Reply::Complete(result) => result,
        Reply::NeedsInput(round) => {
            return member()
                .into_iter()
                .for_each(|member| router.envelopes.seal(asker.caller, member.id, replica, round));
        }
    };
    match &route.alias {
        Some(alias @ Alias::Task(_)) => alias.apply(result),
        Some(alias @ Alias::Prefixed(_)) => edit_items(result, "contents", |it| edited(it, |it| alias.apply(it))),
        None if result.get("resultType").is_some_and(|kind| kind.is_str("task")) => {
            if let Some((member, id)) = member().zip(result.str("taskId")) {
                // A process's tasks are on the replica that runs it. A remote server's can be reached from any.
                let replica = replica.filter(|_| !member.entry.is_remote());
                let task = Task { server: member.id.key(), id: id.into(), replica };
                result.set("taskId", task.seal(&router.seal, asker.caller));
            }
        }
        None => {}
    }
    let key = match (method, asker.namespace) {
        (names::READ_RESOURCE, Namespace::All) => return member().iter().for_each(|it| tell_apart(asker, it, result)),
        (names::CALL_TOOL, Namespace::All) => {
            rename_widgets(result, |uri| public_uri(router, asker, &member()?, uri));
            "content"
        }
        (names::GET_PROMPT, Namespace::All) => "messages",
        _ => return,
    };
    let serves_resources = |member: &Member<'_>| member.offer.is_some_and(|offer| offer.listed.has_resources());
    if let Some(member) = member().filter(|it| serves_resources(it) && result.get(key).is_some_and(mentions_uri)) {
        edit_items(result, key, |entry| match Some(entry).filter(|entry| mentions_uri(entry))? {
            message if key == "messages" => {
                with_member(message, "content", |it| route_block(router, asker, &member, it))
            }
            block => route_block(router, asker, &member, block),
        });
    }
}

fn mentions_uri(value: &Json) -> bool {
    static FINDER: std::sync::LazyLock<memchr::memmem::Finder<'_>> =
        std::sync::LazyLock::new(|| memchr::memmem::Finder::new(b"\"uri\""));
    FINDER.find(value.as_bytes()).is_some()
}

/// Makes sure that a resource which a block links or embeds can be read through Weir.
fn route_block(router: &Router, asker: Asker<'_>, member: &Member<'_>, block: &Json) -> Option<Json> {
    let link = |resource: &mut Object| {
        if let Some(public) = resource.str("uri").and_then(|uri| public_uri(router, asker, member, &uri)) {
            resource.set("uri", public);
        }
    };
    match block.member("type")?.as_str().as_deref()? {
        "resource_link" => edited(block, link),
        "resource" => with_member(block, "resource", |resource| edited(resource, link)),
        _ => None,
    }
}

/// For a URI in a result of `member`: another, if that one would not lead back to it.
fn public_uri(router: &Router, asker: Asker<'_>, member: &Member<'_>, uri: &str) -> Option<String> {
    let leads_elsewhere = match &owners_of(asker.visible, uri)[..] {
        _ if split_prefixed(uri).is_some() => true,
        [] => {
            router.links.remember(asker, uri, &member.id.name);
            false
        }
        [owner] if owner.at == member.at => false,
        // A link to another server's resource stays one.
        _ => claims(member, uri),
    };
    leads_elsewhere.then(|| prefixed(member.name(), uri))
}

/// Has a widget ask by their public names for the tools and resources whose own names could be another server's.
fn tell_apart(asker: Asker<'_>, member: &Member<'_>, result: &mut Object) {
    let Some(widgets) = member.has_widgets().then(|| Widgets::of(asker.visible)) else { return };
    let distinct = |subject: Subject, name: &str| match subject {
        Subject::Tool => widgets.distinct_name(member, name),
        Subject::Resource => {
            let is_alone = matches!(&owners_of(asker.visible, name)[..], [owner] if owner.at == member.at);
            (!is_alone && claims(member, name)).then(|| prefixed(member.name(), name))
        }
    };
    let rename = |content: &mut Object| {
        let is_widget = content.str("uri").is_some_and(|uri| uri.starts_with("ui://"));
        let code = is_widget.then(|| content.str("text")).flatten();
        if let Some(code) = code.and_then(|code| rename_requests(&code, distinct)) {
            content.set("text", code);
        }
    };
    edit_items(result, "contents", |content| edited(content, rename));
}

fn with_member(parent: &Json, key: &str, edit: impl FnOnce(&Json) -> Option<Json>) -> Option<Json> {
    let value = edit(&parent.member(key)?)?;
    edited(parent, |parent| parent.set(key, value))
}
