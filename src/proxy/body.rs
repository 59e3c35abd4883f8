//! Reads the body of an HTTP model call within a limit, and builds the one to send on with as little copying as
//! possible.

use std::convert::Infallible;
use std::io::Read;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, header};
use bytes::{Bytes, BytesMut};
use futures_util::{StreamExt, stream};

use super::forward::header_text;
use super::rewrite;
use super::state::REQUEST_LIMIT;
use crate::codex::wire::request::{ParsedPrefix, Request, TURN_METADATA};
use crate::platform::trace::OrLog;
use crate::routing::edit::Edit;

/// The shortest stretch of the original that is sent as a chunk of its own. A shorter one is cheaper to copy.
const WORTH_SHARING: usize = 16 << 10;

/// The request as Codex sent it, kept in case the edited one is rejected.
pub struct OriginalRequest {
    headers: HeaderMap,
    /// The body's bytes as they came, which may be compressed.
    raw: Bytes,
    /// The decompressed body. It is empty if the body cannot be decoded within [`REQUEST_LIMIT`].
    pub json: Bytes,
}

/// The result of reading a request's body.
pub enum ReceivedBody {
    Whole(OriginalRequest),
    /// The body is over [`REQUEST_LIMIT`]. This holds the request's headers, and a stream of the whole body to pass on
    /// unread.
    TooLarge(HeaderMap, reqwest::Body),
}

/// The headers and body of a request, edited or not, that is ready for the upstream.
pub struct OutgoingRequest {
    pub headers: HeaderMap,
    chunks: Vec<Bytes>,
}

/// Reads a body into memory, unless it is announced or turns out to be too large.
pub async fn receive(headers: HeaderMap, body: Body) -> Result<ReceivedBody, axum::Error> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut chunks = body.into_data_stream();
    let mut buffered = Vec::with_capacity(if announced <= REQUEST_LIMIT { announced } else { 0 });
    while buffered.len().max(announced) <= REQUEST_LIMIT {
        let Some(chunk) = chunks.next().await else {
            let raw = Bytes::from(buffered);
            return Ok(ReceivedBody::Whole(OriginalRequest {
                json: decoded(&raw, &headers).unwrap_or_default(),
                headers,
                raw,
            }));
        };
        buffered.extend_from_slice(&chunk?);
    }
    Ok(ReceivedBody::TooLarge(headers, reqwest::Body::wrap_stream(stream::iter([Ok(buffered.into())]).chain(chunks))))
}

/// Decompresses a body. Gives `None` if its encoding is unknown, or it is damaged or grows past the limit.
fn decoded(raw: &Bytes, headers: &HeaderMap) -> Option<Bytes> {
    match header_text(headers, "content-encoding") {
        None => Some(raw.clone()),
        Some("zstd") => {
            let mut json = Vec::new();
            let decoder = zstd::Decoder::with_buffer(&raw[..]).or_log("cannot start to decompress a request")?;
            decoder.take(REQUEST_LIMIT as u64 + 1).read_to_end(&mut json).or_log("cannot decompress a request")?;
            (json.len() <= REQUEST_LIMIT).then(|| json.into())
        }
        Some(_) => None,
    }
}

impl OriginalRequest {
    /// Parses the body, reusing what `prefix` knows of its beginning. Gives `None` if it is not understood, or if it
    /// continues an earlier response: it then does not hold its whole input, and is not ours to route.
    pub fn parse(&self, prefix: Option<&ParsedPrefix>) -> Option<Request<'_>> {
        let text = std::str::from_utf8(&self.json).ok()?;
        let metadata = header_text(&self.headers, TURN_METADATA);
        Request::parse_after(prefix, text, metadata).filter(|request| request.previous_response_id.is_none())
    }

    /// The request to send: the original, or the parsed request with an edit made. An edited body is compressed if the
    /// original was.
    pub fn outgoing(&self, edited: Option<(&Request<'_>, &Edit)>) -> OutgoingRequest {
        let mut headers = self.headers.clone();
        let Some((request, edit)) = edited else { return OutgoingRequest { headers, chunks: vec![self.raw.clone()] } };
        rewrite::request_headers(&mut headers, edit);
        let body = rewrite::body(request, edit);
        // The encoding header is put back only if compressing succeeds. Plain JSON is always acceptable.
        let chunks = if let Some(encoding) = headers.remove(header::CONTENT_ENCODING)
            && let Ok(compressed) = zstd::bulk::compress(body.to_json().as_bytes(), 1)
        {
            headers.insert(header::CONTENT_ENCODING, encoding);
            vec![compressed.into()]
        } else {
            self.share(body.pieces())
        };
        headers.insert(header::CONTENT_LENGTH, chunks.iter().map(Bytes::len).sum::<usize>().into());
        OutgoingRequest { headers, chunks }
    }

    /// Turns the pieces of an edited body into chunks. A long piece that lies in the original is not copied.
    fn share<'p>(&self, pieces: impl Iterator<Item = &'p str>) -> Vec<Bytes> {
        let mut chunks = Vec::new();
        let mut copied = BytesMut::new();
        for piece in pieces.map(str::as_bytes) {
            if piece.len() >= WORTH_SHARING && self.json.as_ptr_range().contains(&piece.as_ptr()) {
                chunks.extend([copied.split().freeze(), self.json.slice_ref(piece)]);
            } else {
                copied.extend_from_slice(piece);
            }
        }
        chunks.push(copied.freeze());
        chunks
    }
}

impl OutgoingRequest {
    /// A body for one try at sending. No bytes are copied.
    pub fn body(&self) -> reqwest::Body {
        match &self.chunks[..] {
            [whole] => whole.clone().into(),
            _ => reqwest::Body::wrap_stream(stream::iter(self.chunks.clone()).map(Ok::<_, Infallible>)),
        }
    }
}
