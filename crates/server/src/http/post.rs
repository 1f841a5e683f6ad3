//! POST on Streamable HTTP: the path of every call.
//!
//! A call runs inside its connection's own future, and is answered with plain JSON. Only if it has something to say
//! first, or takes long, does it move to a task and the response become a stream.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode};
use tokio_util::task::AbortOnDropHandle;
use weir_bounds::Batch;
use weir_wire::{Error, Id, Revision, header, names};

use super::body::KEEP_ALIVE;
use super::request::{Accept, read_payload};
use super::{Body, Refused, RequestBody, response, sessions};
use crate::call::Answer;
use crate::context::Origin;
use crate::edge::{self, Inbound, Item, Opened, Peer, Pending};
use crate::outbox::{Kind, Outbox};
use crate::runtime::{Core, spawn_if_running};
use crate::session::Home;

/// A legacy client can resume only a stream that has begun, so a slow call's begins early. A modern one begins as late
/// as it can, because a stream can no longer carry an error status.
const LEGACY_QUIET: Duration = Duration::from_secs(1);

pub(super) async fn post(
    core: &Arc<Core>,
    origin: Arc<Origin>,
    body: impl RequestBody,
) -> Result<Response<Body>, Refused> {
    let payload = read_payload(core, &origin, body).await?;
    let accept = Accept::of(&origin.headers);
    let has_session_id = origin.headers.contains_key(header::SESSION_ID);
    let outbox = Outbox::new(&core.shares, &origin.caller);
    if !accept.events {
        outbox.close();
    }
    let mirrors_headers = !origin.is_relayed;
    let mut peer = Peer { origin, session: None, outbox, calls: None, mirrors_headers };
    let mut number = None;

    let (started, _session) = match payload {
        Inbound::Single(Item::Request(opened)) => {
            let opened = opened.map_err(Refused::of)?;
            if opened.is_initialize() {
                return Box::pin(initialize(core, opened, &peer.origin, accept)).await;
            }
            let is_modern = opened.is_modern(has_session_id) || (!has_session_id && claims_modern(&peer.origin));
            if is_modern && opened.request.method == names::LISTEN && !accept.events {
                let error = Error::invalid_request("subscriptions/listen needs Accept: text/event-stream.");
                return Err(Refused::new(StatusCode::NOT_ACCEPTABLE, Some(&opened.id), &error));
            }
            let session = if is_modern { None } else { Some(join_session(core, &mut peer, Some(&opened.id)).await?) };
            number = session.as_ref().and_then(|_| str::from_utf8(opened.id.json().as_bytes()).ok()?.parse().ok());
            (Some(edge::start(core, opened, &peer)), session)
        }
        Inbound::Single(Item::Notification(_)) if !has_session_id => (None, None),
        Inbound::Single(Item::Rejected(rejected)) => {
            let session = sessions::find(core, &peer.origin, None).await.ok();
            return Err(Refused::of(edge::reject(rejected, session.as_deref())));
        }
        Inbound::Single(item) => {
            let session = join_session(core, &mut peer, None).await?;
            (edge::receive(core, item, &peer), Some(session))
        }
        Inbound::Batch(items) => {
            let session = if has_session_id { Some(join_session(core, &mut peer, None).await?) } else { None };
            let started = edge::receive_batch(core, items, &peer).transpose().map_err(Refused::of)?;
            (started.map(Ok), session)
        }
    };
    match started {
        None => Ok(response::empty(StatusCode::ACCEPTED)),
        Some(Ok(pending)) => Ok(respond(core, pending, number, &peer, accept).await),
        // Legacy clients show the error in a 200, but only the status of anything else. A wait needs its header.
        Some(Err(answer))
            if peer.session.is_some() && response::retry_secs(&answer).is_none() && !core.is_handing_over() =>
        {
            Ok(single(StatusCode::OK, answer, accept))
        }
        Some(Err(answer)) => Err(Refused::of(answer)),
    }
}

/// Whether the version header names something other than a legacy revision.
fn claims_modern(origin: &Origin) -> bool {
    let version = origin.headers.get(header::PROTOCOL_VERSION).and_then(|version| version.to_str().ok());
    version.is_some_and(|version| Revision::parse(version).is_none_or(Revision::is_modern))
}

async fn join_session(core: &Arc<Core>, peer: &mut Peer, id: Option<&Id>) -> Result<crate::session::Busy, Refused> {
    let session = sessions::find(core, &peer.origin, id).await?;
    peer.calls = Some(Arc::clone(session.calls()));
    peer.session = Some(session.clone());
    Ok(session)
}

async fn initialize(
    core: &Arc<Core>,
    opened: Opened,
    origin: &Arc<Origin>,
    accept: Accept,
) -> Result<Response<Body>, Refused> {
    let outcome = edge::initialize(core, &opened.request.params, origin, Home::Table).await;
    let (session, result) = outcome.map_err(|error| Refused::because(Some(&opened.id), error))?;
    let mut response = single(StatusCode::OK, Answer::new(Some(&opened.id), Ok(result)), accept);
    let id = HeaderValue::from_str(session.id()).expect("a session id fits a header");
    response.headers_mut().insert(header::SESSION_ID, id);
    Ok(response)
}

fn single(status: StatusCode, answer: Answer, accept: Accept) -> Response<Body> {
    if accept.json || status != StatusCode::OK {
        return response::json(status, answer.frame);
    }
    response::event_stream(Body::of(answer.frame.to_event(None)))
}

/// `number` is the id of a legacy request, if that is a whole number.
async fn respond(
    core: &Arc<Core>,
    pending: Pending,
    number: Option<u64>,
    peer: &Peer,
    accept: Accept,
) -> Response<Body> {
    let Peer { session, outbox, .. } = peer;
    let quiet = if session.is_some() { LEGACY_QUIET } else { KEEP_ALIVE };
    let mut call = InConnection { pending: Some(pending), outlives_connection: session.is_some(), outbox };
    let batch = Batch::under(&core.bounds);
    batch.end_stage(0).await;
    let finished = tokio::select! {
        biased;
        answer = call.finish() => Some(answer),
        () = outbox.readable() => None,
        () = async { tokio::time::sleep(quiet).await }, if accept.events => None,
    };
    let pending: Pending = match (finished, call.pending.take()) {
        (None, Some(pending)) => pending,
        (Some(Some(answer)), _) if outbox.is_empty() => {
            let status = if session.is_some() { StatusCode::OK } else { response::modern_status(&answer) };
            batch.end_stage(answer.frame.size()).await;
            return single(status, answer, accept);
        }
        // Cancelled, so there is nothing to say.
        (Some(None), _) if !accept.events => return response::empty(StatusCode::ACCEPTED),
        (Some(None), _) if outbox.is_empty() => return response::event_stream(Body::empty()),
        (answer, _) => Box::pin(std::future::ready(answer.flatten())),
    };

    let stream = session.as_ref().and_then(|session| session.streams().keep(outbox, number));
    let reader = outbox.attach();
    let task = core.requests.spawn(deliver(pending, Arc::clone(outbox)));
    response::event_stream(match session {
        Some(session) => Body::events(sessions::opening(session, stream, &reader), reader, stream, session.busy()),
        // Closing a modern stream cancels its call.
        None => {
            let opening = if outbox.is_empty() { super::body::COMMENT } else { Bytes::new() };
            Body::events(opening, reader, None, AbortOnDropHandle::new(task))
        }
    })
}

async fn deliver(pending: Pending, outbox: Arc<Outbox>) {
    if let Some(answer) = pending.await {
        outbox.push(answer.frame, Kind::Essential);
    }
    outbox.close();
}

/// A call that its connection is running. If that drops, a modern call is cancelled, and a legacy one carries on.
struct InConnection<'a> {
    pending: Option<Pending>,
    outlives_connection: bool,
    outbox: &'a Outbox,
}

impl InConnection<'_> {
    /// Cancel safe.
    async fn finish(&mut self) -> Option<Answer> {
        let answer = self.pending.as_mut()?.await;
        self.pending = None;
        answer
    }
}

impl Drop for InConnection<'_> {
    fn drop(&mut self) {
        if let Some(pending) = self.pending.take().filter(|_| self.outlives_connection) {
            // The client has no event id to resume from, so nothing more can reach it this way.
            self.outbox.close();
            spawn_if_running(async move { drop(pending.await) });
        }
    }
}
