//! Cuts a stream of server-sent events at its events, without changing a byte, and writes an [`answer`] of our own
//! in that format.

use std::num::NonZeroUsize;

use bytes::{Buf, Bytes, BytesMut};
use sse_core::{SseDecoder, SseEvent};

/// Turns chunks of any size into [`StreamPiece`]s that end where an event does, so that each event can be read before
/// it is forwarded.
pub struct EventSplitter {
    decoder: SseDecoder,
    /// The start of an event, which is of no use to Codex until its end comes.
    held: BytesMut,
    /// The most bytes that are held back. A larger event passes unread, in several pieces.
    limit: usize,
}

/// A stretch of the stream, usually one event with any comments before it.
pub struct StreamPiece {
    /// The bytes exactly as they came.
    pub bytes: Bytes,
    /// The event's data. It is absent if the piece is no event, or is too large to read.
    pub data: Option<String>,
}

impl EventSplitter {
    pub fn new(limit: usize) -> Self {
        let decoder = SseDecoder::with_limit(NonZeroUsize::new(limit).unwrap_or(NonZeroUsize::MIN));
        Self { decoder, held: BytesMut::new(), limit }
    }

    /// Gives the next piece that ends in `chunk`, which is advanced past it. `None` means that the chunk is used up.
    pub fn next(&mut self, chunk: &mut Bytes) -> Option<StreamPiece> {
        let whole = chunk.clone();
        let decoded = self.decoder.next(chunk);
        let taken = whole.slice(..whole.len() - chunk.remaining());
        if decoded.is_none() && self.held.len() + taken.len() <= self.limit {
            self.held.extend_from_slice(&taken);
            return None;
        }
        let data = match decoded {
            Some(Ok(SseEvent::Message(message))) => Some(message.data),
            _ => None,
        };
        if self.held.is_empty() {
            return Some(StreamPiece { bytes: taken, data });
        }
        self.held.extend_from_slice(&taken);
        Some(StreamPiece { bytes: self.rest(), data })
    }

    /// Takes the bytes that are still held back, as when the stream ends within an event.
    pub fn rest(&mut self) -> Bytes {
        std::mem::take(&mut self.held).freeze()
    }
}

/// The events of a whole response in which the model says this text.
pub fn answer(text: &str) -> Bytes {
    crate::codex::wire::events::answer(text).map(|event| format!("data: {event}\n\n")).concat().into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn split(stream: &[u8], sizes: &[usize], limit: usize) -> (Vec<u8>, Vec<String>) {
        let (mut splitter, mut stream) = (EventSplitter::new(limit), Bytes::copy_from_slice(stream));
        let (mut forwarded, mut events) = (Vec::new(), Vec::new());
        for size in sizes.iter().cycle() {
            let mut chunk = stream.split_to(stream.len().min(*size));
            while let Some(piece) = splitter.next(&mut chunk) {
                forwarded.extend(piece.bytes);
                events.extend(piece.data);
            }
            assert!(splitter.held.len() <= limit);
            if stream.is_empty() {
                break;
            }
        }
        forwarded.extend(splitter.rest());
        (forwarded, events)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_chunking_gives_the_same_bytes_and_events(
            events in prop::collection::vec("[a-z{}é語]{1,20}", 0..8),
            newline in "\n|\r\n",
            unfinished in "(data: cut)?",
            sizes in prop::collection::vec(1..40usize, 1..6),
        ) {
            let framed = events.iter().map(|data| format!(": keep-alive\n\nevent: e\ndata: {data}\n\n").replace('\n', &newline));
            let stream = framed.collect::<String>() + &unfinished;
            prop_assert_eq!(split(stream.as_bytes(), &sizes, 1000), (stream.into_bytes(), events));
        }
    }

    #[test]
    fn an_event_past_the_limit_passes_unread() {
        let stream = format!("data: {}\n\ndata: next\n\n", "x".repeat(500));
        assert_eq!(split(stream.as_bytes(), &[7], 64), (stream.into_bytes(), vec!["next".to_owned()]));
    }
}
