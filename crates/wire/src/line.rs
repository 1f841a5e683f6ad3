//! One message per line, as on stdio.

use std::io::{self, IoSlice};
use std::ops::RangeInclusive;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use weir_bounds::Bounds;

use crate::{Collector, Frame, Rejected};

/// What a pipe holds on Linux.
const READ_SIZE: usize = 64 << 10;
/// The room for a read into a long line. The most is what a widened pipe holds.
const IN_PLACE: RangeInclusive<usize> = (16 << 10)..=(256 << 10);
/// The executor ends a task's turn after 128 operations. This many bytes count as one.
const BYTES_PER_OPERATION: usize = 2 << 10;

/// Splits bytes into lines, without I/O. Blank lines are skipped.
#[derive(Debug)]
pub struct LineDecoder(Collector);

impl LineDecoder {
    pub fn new(bounds: Bounds) -> Self {
        Self(Collector::new(bounds))
    }

    /// The next complete line, advancing `input` past it; `None` once `input` is used up.
    pub fn decode(&mut self, input: &mut &[u8]) -> Option<Result<Bytes, Rejected>> {
        while let Some(end) = memchr::memchr(b'\n', input) {
            self.0.push(&input[..end]);
            *input = &input[end + 1..];
            if let Some(line) = self.finish() {
                return Some(line);
            }
        }
        self.0.push(std::mem::take(input));
        None
    }

    /// A last line that had no line break.
    pub fn finish(&mut self) -> Option<Result<Bytes, Rejected>> {
        Some(self.0.finish()).filter(|line| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()))
    }
}

#[derive(Debug)]
pub struct LineReader<R> {
    input: R,
    unread: BytesMut,
    decoder: LineDecoder,
    /// Bytes taken that the executor has not been told of.
    uncounted: usize,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(input: R, bounds: Bounds) -> Self {
        Self { input, unread: BytesMut::new(), decoder: LineDecoder::new(bounds), uncounted: 0 }
    }

    pub fn input(&self) -> &R {
        &self.input
    }

    /// What comes next, without taking it. Empty at the end of the input.
    pub async fn peek(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty() {
            self.unread.reserve(READ_SIZE);
            self.input.read_buf(&mut self.unread).await?;
        }
        Ok(&self.unread)
    }

    /// Drops bytes that [`peek`](Self::peek) has shown.
    pub fn skip(&mut self, count: usize) {
        self.unread.advance(count);
    }

    /// The next `size` bytes as one message, line breaks and all. Not cancel safe.
    pub async fn exactly(&mut self, mut size: usize) -> io::Result<Result<Bytes, Rejected>> {
        while size > 0 && !self.peek().await?.is_empty() {
            let used = self.unread.len().min(size);
            self.decoder.0.push(&self.unread[..used]);
            self.unread.advance(used);
            size -= used;
        }
        Ok(self.decoder.0.finish())
    }

    /// The next line, or `None` at the end of the input. Cancel safe.
    pub async fn next(&mut self) -> io::Result<Option<Result<Bytes, Rejected>>> {
        // One read can hold a thousand lines; those who consume them must get a turn.
        tokio::task::consume_budget().await;
        loop {
            while self.uncounted >= BYTES_PER_OPERATION {
                tokio::task::consume_budget().await;
                self.uncounted -= BYTES_PER_OPERATION;
            }
            if self.unread.is_empty() && self.read_in_place().await? {
                continue;
            }
            let available = self.peek().await?.len();
            if available == 0 {
                return Ok(self.decoder.finish());
            }
            let mut rest = &self.unread[..];
            let line = self.decoder.decode(&mut rest);
            let used = available - rest.len();
            self.unread.advance(used);
            self.uncounted += used;
            if line.is_some() {
                return Ok(line);
            }
        }
    }

    /// Reads on in a long line without copying it, if its buffer has the room. Tells whether anything came.
    async fn read_in_place(&mut self) -> io::Result<bool> {
        let Some(line) = self.decoder.0.with_spare(*IN_PLACE.start()) else { return Ok(false) };
        let start = line.len();
        let room = (line.capacity() - start).min(*IN_PLACE.end());
        let read = self.input.read_buf(&mut (&mut *line).limit(room)).await?;
        let end = start + memchr::memchr(b'\n', &line[start..]).unwrap_or(read);
        self.unread.extend_from_slice(&line[end..]);
        line.truncate(end);
        self.decoder.0.push(&[]);
        self.uncounted += end - start;
        Ok(read > 0)
    }
}

/// Writes each frame as a line, in as few system calls as the output allows. Not cancel safe.
pub async fn write_frames(output: &mut (impl AsyncWrite + Unpin), frames: &[Frame]) -> io::Result<()> {
    let mut slices = Vec::with_capacity(frames.len() * 2);
    for frame in frames {
        slices.extend(frame.pieces().map(|piece| IoSlice::new(piece)).chain([IoSlice::new(b"\n")]));
    }
    let mut rest = slices.as_mut_slice();
    while !rest.is_empty() {
        match output.write_vectored(rest).await? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => IoSlice::advance_slices(&mut rest, written),
        }
    }
    output.flush().await
}
