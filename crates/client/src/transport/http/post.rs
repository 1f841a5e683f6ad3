//! One request as a POST, and its response, read in the caller's own task.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, StatusCode};
use tokio::time::sleep;
use weir_wire::{Frame, Payload, ToolShape, code, header, names};

use super::client::HttpClient;
use super::rejection::{foreign, rejection};
use super::stream::Events;
use crate::connection::{Connection, Post, Sending, receive};
use crate::types::Cause;
use crate::types::Fault;
use weir_bounds::Batch;
use weir_http::{Cookies, Header, Response};

const RESUME_PAUSE: Duration = Duration::from_millis(100);
/// Attempts in a row to resume a stream that bring nothing.
const MOST_RESUMES: usize = 4;

fn headers_of(post: &Post<'_>) -> Vec<Header> {
    let Some(revision) = post.modern else { return Vec::new() };
    let encoded = |text: &str| HeaderValue::from_str(&header::encode(text)).ok();
    let subject = names::subject_key(post.method).and_then(|key| post.params.str(key));
    let mut headers = Vec::with_capacity(6);
    headers.push((header::PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str())));
    headers.extend(encoded(post.method).map(|method| (header::METHOD, method)));
    headers.extend(subject.and_then(|name| Some((header::NAME, encoded(&name)?))));

    let mirrors = post.shape.map(ToolShape::mirrors).unwrap_or_default();
    let mirrored = mirrors.iter().map(|it| Some((it.header.parse().ok()?, encoded(&it.value(post.params)?)?)));
    headers.extend(mirrored.flatten());
    // Those that the tool declares come from the arguments alone, so that header and body cannot disagree.
    let given =
        post.downstream.map(|downstream| downstream.headers_with_prefix(header::PARAM_PREFIX)).unwrap_or_default();
    let unknown = given.iter().filter(|(name, _)| !mirrors.iter().any(|it| it.header.eq_ignore_ascii_case(name)));
    // Of one that is given twice, the last.
    let last = BTreeMap::from_iter(unknown.map(|(name, value)| (name, value)));
    headers.extend(last.into_iter().filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?))));
    headers
}

/// Ends with `Ok` once the request is answered, or when its answer will come on the session's stream.
pub(super) fn post(
    http: Arc<HttpClient>,
    connection: Arc<Connection>,
    id: u64,
    frame: Frame,
    post: &Post<'_>,
) -> Sending {
    let (headers, opens_session) = (headers_of(post), post.method == names::INITIALIZE);
    let cookies = http.jars.of(&connection, post.downstream);
    if opens_session {
        // A server may have given out a session with its refusal of an earlier `initialize`.
        *http.session.lock() = None;
    }
    Box::pin(async move {
        Batch::under(&connection.server().bounds).end_stage(frame.size()).await;
        let response = match http.send(&cookies, Method::POST, headers, Some(&frame)).await {
            Ok(refused) if !refused.status.is_success() => {
                Err(Box::pin(refusal(&http, &connection, id, refused, opens_session)).await)
            }
            response => response,
        };
        drop(frame);
        http.note_health(&connection, &response);
        let response = response?;
        if opens_session {
            *http.session.lock() = response.headers().remove(header::SESSION_ID);
        }
        let is_plain_text =
            || response.headers().get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"text/plain"));
        let may_refuse_revision = opens_session && !http.is_sse && is_plain_text();
        read_answer(&http, &connection, &cookies, id, response).await.map_err(|cause| match cause {
            Cause::Protocol(why) if may_refuse_revision => Cause::Incompatible(why).after_sending(),
            cause => cause.after_sending(),
        })
    })
}

async fn refusal(
    http: &HttpClient,
    connection: &Connection,
    id: u64,
    response: Response,
    is_initialize: bool,
) -> Fault {
    // These speak of the address, or of the moment. Any other may be how a server refuses a revision.
    let is_about_content = !matches!(response.status.as_u16(), 300..400 | 404 | 405 | 408 | 410 | 429 | 502..=504);
    match rejection(http, connection, response, Some(id)).await {
        Fault { cause: Cause::Protocol(why), .. } if is_initialize && is_about_content => {
            Cause::Incompatible(why).before_sending()
        }
        fault => fault,
    }
}

async fn read_answer(
    http: &HttpClient,
    connection: &Connection,
    cookies: &Cookies,
    id: u64,
    mut response: Response,
) -> Result<(), Cause> {
    let is_deferred = response.status == StatusCode::ACCEPTED && connection.listening.load(Relaxed);
    if http.is_sse || (is_deferred && !connection.is_modern()) {
        http.agent.release(response);
        return Ok(());
    }
    if response.is_event_stream() {
        return Box::pin(read_stream(http, connection, cookies, id, response)).await;
    }
    let (server, status) = (connection.server(), response.status);
    let body = response.body.collect(&server.bounds).await?;
    http.agent.release(response);
    Batch::under(&server.bounds).end_stage(body.len()).await;
    match Payload::read_lossy(body.clone(), &server.bounds).await {
        Ok(payload) => receive(connection, payload, Some(id)),
        Err(rejected) if rejected.error.code == code::LIMIT_REACHED => return Err(Cause::Limit(rejected.error)),
        Err(_) => {}
    }
    if connection.is_finished(id) { Ok(()) } else { Err(foreign(server, status, &body)) }
}

/// Reads events up to the answer. A legacy stream that breaks is resumed; the request is never sent again.
async fn read_stream(
    http: &HttpClient,
    connection: &Connection,
    cookies: &Cookies,
    id: u64,
    response: Response,
) -> Result<(), Cause> {
    let mut events = Events::new(response, connection.server().bounds.clone());
    let mut fruitless = 0;
    loop {
        let received_up_to = events.last_id().map(String::from);
        let end = events.relay(connection, Some(id)).await;
        if connection.is_finished(id) {
            http.agent.release(events.into_response());
            return Ok(());
        }
        let was_cut = end.is_err();
        let cause = end.err().unwrap_or_else(|| Cause::Ended("ended the stream (HTTP 200) without an answer".into()));
        let can_resume = matches!(cause, Cause::Ended(_)) && !connection.is_modern();
        let Some(last_id) = events.last_id().filter(|_| can_resume).map(String::from) else { return Err(cause) };
        // A server that says when to come back may be polled for as long as the call's time lasts.
        let asked_for = events.retry().filter(|_| !was_cut);
        if asked_for.is_some() || received_up_to.as_ref() != Some(&last_id) {
            fruitless = 0;
        }
        let mut pause = asked_for.unwrap_or_default().max(RESUME_PAUSE);
        loop {
            fruitless += 1;
            if fruitless > MOST_RESUMES {
                return Err(cause);
            }
            sleep(std::mem::replace(&mut pause, RESUME_PAUSE)).await;
            match http.get(cookies, Some(&last_id)).await {
                Ok(response) if response.is_event_stream() => break events.continue_with(response),
                Ok(response) if response.status.is_client_error() && response.status != StatusCode::CONFLICT => {
                    return Err(cause);
                }
                _ => {}
            }
        }
    }
}
