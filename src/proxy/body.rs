//! A request's body over HTTP: read within a limit, and sent on with as little copying as can be.

use std::convert::Infallible;
use std::io::Read;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, header};
use bytes::{Bytes, BytesMut};
use futures_util::{StreamExt, stream};

use super::forward::header_text;
use super::relay::REQUEST_LIMIT;
use super::rewrite;
use crate::codex::wire::request::{ParsedPrefix, Request, TURN_METADATA};
use crate::routing::edit::Edit;

/// A shorter stretch of the original is cheaper to copy than to send by itself.
const WORTH_SHARING: usize = 16 << 10;

/// The request as Codex sent it, kept in case the edited one is rejected.
pub struct OriginalBody {
    headers: HeaderMap,
    sent: Bytes,
    /// Empty if the body cannot be decoded within the limit.
    pub json: Bytes,
}

pub enum Received {
    Whole(OriginalBody),
    TooLarge(HeaderMap, reqwest::Body),
}

pub struct Outgoing {
    pub headers: HeaderMap,
    chunks: Vec<Bytes>,
}

pub async fn receive(headers: HeaderMap, body: Body) -> Result<Received, axum::Error> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut chunks = body.into_data_stream();
    let mut buffered = Vec::with_capacity(if announced <= REQUEST_LIMIT { announced } else { 0 });
    while buffered.len().max(announced) <= REQUEST_LIMIT {
        let Some(chunk) = chunks.next().await else {
            let sent = Bytes::from(buffered);
            return Ok(Received::Whole(OriginalBody {
                json: decoded(&sent, &headers).unwrap_or_default(),
                headers,
                sent,
            }));
        };
        buffered.extend_from_slice(&chunk?);
    }
    Ok(Received::TooLarge(headers, reqwest::Body::wrap_stream(stream::iter([Ok(buffered.into())]).chain(chunks))))
}

fn decoded(sent: &Bytes, headers: &HeaderMap) -> Option<Bytes> {
    match header_text(headers, "content-encoding") {
        None => Some(sent.clone()),
        Some("zstd") => {
            let mut json = Vec::new();
            zstd::Decoder::with_buffer(&sent[..]).ok()?.take(REQUEST_LIMIT as u64 + 1).read_to_end(&mut json).ok()?;
            (json.len() <= REQUEST_LIMIT).then(|| json.into())
        }
        Some(_) => None,
    }
}

impl OriginalBody {
    /// A body that continues an earlier response does not hold its whole input, so it is not ours to route.
    pub fn parse(&self, prefix: Option<&ParsedPrefix>) -> Option<Request<'_>> {
        let text = std::str::from_utf8(&self.json).ok()?;
        let metadata = header_text(&self.headers, TURN_METADATA);
        Request::parse_after(prefix, text, metadata).filter(|request| request.previous_response_id.is_none())
    }

    pub fn outgoing(&self, edited: Option<(&Request<'_>, &Edit)>) -> Outgoing {
        let mut headers = self.headers.clone();
        let Some((request, edit)) = edited else { return Outgoing { headers, chunks: vec![self.sent.clone()] } };
        rewrite::headers(&mut headers, edit);
        let body = rewrite::body(request, edit);
        // Put back only if compressing succeeds; plain JSON is always acceptable.
        let chunks = if let Some(encoding) = headers.remove(header::CONTENT_ENCODING)
            && let Ok(compressed) = zstd::bulk::compress(body.to_json().as_bytes(), 1)
        {
            headers.insert(header::CONTENT_ENCODING, encoding);
            vec![compressed.into()]
        } else {
            self.share(body.pieces())
        };
        headers.insert(header::CONTENT_LENGTH, chunks.iter().map(Bytes::len).sum::<usize>().into());
        Outgoing { headers, chunks }
    }

    /// The pieces as chunks. A long one that lies in the original is not copied.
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

impl Outgoing {
    pub fn body(&self) -> reqwest::Body {
        match &self.chunks[..] {
            [whole] => whole.clone().into(),
            _ => reqwest::Body::wrap_stream(stream::iter(self.chunks.clone()).map(Ok::<_, Infallible>)),
        }
    }
}
