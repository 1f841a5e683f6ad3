//! A channel that carries MCP for the data folder's owner, framed as on stdio, and one modern request on it.

use std::fmt::Display;
use std::io;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use weir_bounds::Bounds;
use weir_gateway::{ClientOptions, Gateway};
use weir_server::Caller;
use weir_wire::names::meta;
use weir_wire::{Frame, Json, LineReader, Message, Notification, Object, Payload, Reply, Revision, code, write_frames};

const RETRY_PAUSE: Duration = Duration::from_millis(250);
const PIPE_SIZE: usize = 64 << 10;

pub trait Lines: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Lines for T {}

pub struct Channel(pub Box<dyn Lines>);

/// What becomes of the calls under way when a channel's input ends.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AtEnd {
    /// As on stdio, where a client may close its end and read on.
    #[default]
    Finish,
    /// The command that waited for them is gone.
    Cancel,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// It was sent, and no answer came.
    #[error("the gateway did not answer ({0}). Check whether the call took effect before trying again")]
    Lost(String),
    #[error("{0}{advice}", advice = if .0.code == code::MISSING_CAPABILITY { NO_ANSWERS } else { "" })]
    Answered(weir_wire::Error),
}

const NO_ANSWERS: &str = ". `weir call` cannot answer a tool's questions: call it from an MCP client";

fn lost(cause: impl Display) -> CallError {
    CallError::Lost(cause.to_string())
}

/// The gateway's end of a channel.
pub(crate) async fn serve(
    gateway: &Gateway,
    lines: impl Lines,
    client: ClientOptions,
    at_end: AtEnd,
) -> io::Result<()> {
    let (mut input, output) = tokio::io::split(lines);
    if at_end == AtEnd::Finish {
        return gateway.serve_lines(Box::new(input), Box::new(output), client).await;
    }
    // The gateway is never shown the end. It cancels the calls of a connection that is dropped.
    let (endless, mut feed) = tokio::io::duplex(PIPE_SIZE);
    tokio::select! {
        served = gateway.serve_lines(Box::new(endless), Box::new(output), client) => served,
        fed = tokio::io::copy(&mut input, &mut feed) => fed.map(drop),
    }
}

impl Channel {
    /// To a gateway in this process.
    pub(crate) async fn within(
        gateway: &Gateway,
        client: ClientOptions,
        at_end: AtEnd,
    ) -> Result<Self, weir_wire::Error> {
        gateway.check(client.clone(), &Caller::default()).await?;
        let ((near, far), gateway) = (tokio::io::duplex(PIPE_SIZE), gateway.clone());
        tokio::spawn(async move { serve(&gateway, far, client, at_end).await });
        Ok(Self(Box::new(near)))
    }

    /// Sends one request, as the client named `client`.
    pub async fn ask(
        self,
        client: &str,
        method: &str,
        mut params: Object,
        on_progress: impl Fn(&Notification),
    ) -> Result<Object, CallError> {
        params.set(
            "_meta",
            json!({
                meta::PROTOCOL_VERSION: Revision::V2026_07_28,
                meta::CLIENT_INFO: { "name": client, "version": env!("CARGO_PKG_VERSION") },
                meta::CLIENT_CAPABILITIES: {},
                meta::PROGRESS_TOKEN: 1,
            }),
        );
        let (input, mut output) = tokio::io::split(self.0);
        let bounds = Bounds::for_checked_messages();
        let mut lines = LineReader::new(input, bounds.clone());
        let request = |id: u64, params: &Object| [Frame::request(&id.into(), method, params)];
        write_frames(&mut output, &request(1, &params)).await.map_err(lost)?;
        loop {
            let line = lines.next().await.map_err(lost)?.ok_or_else(|| lost("it stopped"))?;
            match line.and_then(|line| Payload::parse(line, &bounds)).map_err(|rejected| lost(rejected.error))? {
                Payload::Single(Message::Notification(progress)) => on_progress(&progress),
                Payload::Single(Message::Response(response)) => {
                    match response.outcome.and_then(Reply::from_result).map_err(CallError::Answered)? {
                        Reply::Complete(result) => return Ok(result),
                        // With no capability declared, a round has no questions: the server only asks to be called again.
                        Reply::NeedsInput(round) => {
                            params.set("requestState", round.state.unwrap_or(Json::NULL));
                            tokio::time::sleep(RETRY_PAUSE).await;
                            let id = response.id.and_then(|id| id.as_ours()).unwrap_or_default() + 1;
                            write_frames(&mut output, &request(id, &params)).await.map_err(lost)?;
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
