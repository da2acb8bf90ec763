//! MQTT over WebSocket as a byte stream: each write is one binary frame, and frame boundaries mean nothing on reading.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tokio_tungstenite::tungstenite::http::HeaderValue;
use tokio_tungstenite::tungstenite::http::header::SEC_WEBSOCKET_PROTOCOL;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use tokio_tungstenite::tungstenite::{Error, Message};
use url::Url;

use super::connection::MAX_FRAME;
use super::endpoint::{Stream, Transport};
use super::socket::Controls;

/// With a second name on offer, a server that merely echoes the first is told from one that chooses.
const OFFERED: &str = "x-decoy, mqtt";
const DECOY: &str = "x-decoy";

/// Ways for either end to depart from chapter 6, as planted defects do. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quirks {
    pub wrong_subprotocol: bool,
    pub accepts_text: bool,
    /// Takes each frame for one whole packet, and closes on any other.
    pub needs_aligned_frames: bool,
    /// Lets a client in that does not offer `mqtt`, so that the rest of it can be judged.
    pub needs_no_subprotocol: bool,
}

/// The error with which a read ends when the other side sends a text frame.
#[derive(Debug, thiserror::Error)]
#[error("a WebSocket text frame")]
pub struct TextFrame;

fn config() -> Option<WebSocketConfig> {
    let config = WebSocketConfig::default().read_buffer_size(4096).write_buffer_size(0);
    Some(config.max_message_size(Some(MAX_FRAME)).max_frame_size(Some(MAX_FRAME)))
}

pub(super) async fn connect(url: &Url, mut transport: Transport, quirks: Quirks) -> io::Result<Transport> {
    let mut request = url.as_str().into_client_request().map_err(io_error)?;
    let offered = if quirks.wrong_subprotocol { DECOY } else { OFFERED };
    request.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(offered));
    let (socket, response) = tokio_tungstenite::client_async_with_config(request, transport.stream, config())
        .await
        .map_err(io_error)?;
    let chosen = response.headers().get(SEC_WEBSOCKET_PROTOCOL);
    transport.handshake.subprotocol =
        chosen.map(|name| String::from_utf8_lossy(name.as_bytes()).into_owned());
    transport.stream =
        Box::new(Bridge { socket, unread: Bytes::new(), controls: transport.controls.clone(), quirks });
    Ok(transport)
}

struct ChooseSubprotocol<'a> {
    name: &'static str,
    insists: bool,
    chosen: &'a mut Option<String>,
}

impl Callback for ChooseSubprotocol<'_> {
    fn on_request(self, request: &Request, mut response: Response) -> Result<Response, ErrorResponse> {
        let offers =
            request.headers().get_all(SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|value| value.to_str().ok());
        if offers.flat_map(|list| list.split(',')).any(|name| name.trim() == self.name) {
            response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(self.name));
            *self.chosen = Some(self.name.to_owned());
        } else if self.insists {
            let mut refusal = ErrorResponse::new(Some("the subprotocol `mqtt` was not offered".into()));
            *refusal.status_mut() = tokio_tungstenite::tungstenite::http::StatusCode::BAD_REQUEST;
            return Err(refusal);
        }
        Ok(response)
    }
}

pub(super) async fn accept(mut transport: Transport, quirks: Quirks) -> io::Result<Transport> {
    let choice = ChooseSubprotocol {
        name: if quirks.wrong_subprotocol { DECOY } else { "mqtt" },
        insists: !quirks.needs_no_subprotocol,
        chosen: &mut transport.handshake.subprotocol,
    };
    let accepting = tokio_tungstenite::accept_hdr_async_with_config(transport.stream, choice, config());
    let socket = accepting.await.map_err(io_error)?;
    transport.stream =
        Box::new(Bridge { socket, unread: Bytes::new(), controls: transport.controls.clone(), quirks });
    Ok(transport)
}

fn io_error(error: Error) -> io::Error {
    match error {
        Error::Io(error) => error,
        other => io::Error::other(other),
    }
}

struct Bridge {
    socket: WebSocketStream<Box<dyn Stream>>,
    unread: Bytes,
    controls: Arc<Controls>,
    quirks: Quirks,
}

impl AsyncRead for Bridge {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        while self.unread.is_empty() {
            self.unread = match ready!(self.socket.poll_next_unpin(cx)) {
                Some(Ok(Message::Binary(bytes))) => bytes,
                Some(Ok(Message::Text(text))) if self.quirks.accepts_text => text.into(),
                Some(Ok(Message::Text(_)) | Err(Error::Utf8(_))) => {
                    return Poll::Ready(Err(io::Error::other(TextFrame)));
                }
                None
                | Some(
                    Ok(Message::Close(_)) | Err(Error::Protocol(ProtocolError::ResetWithoutClosingHandshake)),
                ) => {
                    return Poll::Ready(Ok(()));
                }
                Some(Ok(_)) => continue,
                Some(Err(error)) => return Poll::Ready(Err(io_error(error))),
            };
            let size = crate::wire::header(&self.unread).ok().flatten().map(|header| header.frame_size());
            if self.quirks.needs_aligned_frames && size != Some(self.unread.len()) {
                return Poll::Ready(Err(io::Error::other("a frame that is not one packet")));
            }
        }
        let taken = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread[..taken]);
        self.unread.advance(taken);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Bridge {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        ready!(self.socket.poll_ready_unpin(cx)).map_err(io_error)?;
        let data = if self.controls.text_frames.load(Ordering::Relaxed) { Data::Text } else { Data::Binary };
        let frame = Frame::message(Bytes::copy_from_slice(bytes), OpCode::Data(data), true);
        Poll::Ready(
            self.socket.start_send_unpin(Message::Frame(frame)).map(|()| bytes.len()).map_err(io_error),
        )
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_flush_unpin(cx).map_err(io_error)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // The close frame is a courtesy; the FIN must go out even if that cannot.
        let _ = ready!(self.socket.poll_close_unpin(cx));
        Pin::new(self.socket.get_mut()).poll_shutdown(cx)
    }
}
