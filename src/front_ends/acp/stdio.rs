//! Lines on standard input and output.
//!
//! Invariant: a line that is read is bounded, and nothing is read while the editor does not read what it is sent.

use std::{io, sync::Arc};

use agent_client_protocol::{Error, Lines};
use futures_util::{Sink, Stream, sink, stream};
use serde_json::{Deserializer, Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Stdin, Stdout, stdin, stdout},
    sync::Mutex,
};

/// This has room for two pictures of the largest size.
const MAX_LINE_BYTES: usize = 64 << 20;
/// How far into a line that is too long its id is looked for.
const HEAD_BYTES: usize = 100;

/// Standard output, which is locked while a line is being written.
#[derive(Clone)]
pub(crate) struct Output(Arc<Mutex<Stdout>>);

impl Output {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Mutex::new(stdout())))
    }

    /// The connection's own queue has no bound, so whoever adds to it waits here first.
    pub(crate) async fn has_room(&self) {
        drop(self.0.lock().await);
    }

    async fn write(&self, line: String) -> io::Result<()> {
        let mut stdout = self.0.lock().await;
        stdout.write_all((line + "\n").as_bytes()).await?;
        stdout.flush().await
    }
}

pub(crate) fn lines(
    output: Output,
) -> Lines<impl Sink<String, Error = io::Error>, impl Stream<Item = io::Result<String>>> {
    let write = |output: Output, line| async move { output.write(line).await.map(|()| output) };
    let read = |(mut input, output)| async move {
        let line = read_line(&mut input, &output).await?;
        Ok(line.map(|line| (line, (input, output))))
    };
    Lines::new(sink::unfold(output.clone(), write), stream::try_unfold((BufReader::new(stdin()), output), read))
}

/// The next line that is neither blank nor too long.
async fn read_line(input: &mut BufReader<Stdin>, output: &Output) -> io::Result<Option<String>> {
    loop {
        output.has_room().await;
        let mut line = read_part(input).await?;
        if line.is_empty() {
            return Ok(None);
        }
        if is_cut(&line) {
            let refusal = refusal_of_long_line(&line);
            while is_cut(&line) {
                line = read_part(input).await?;
            }
            output.write(refusal.to_string()).await?;
            continue;
        }
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            return Ok(Some(line.into()));
        }
    }
}

async fn read_part(input: &mut BufReader<Stdin>) -> io::Result<Vec<u8>> {
    let mut part = Vec::new();
    input.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut part).await?;
    Ok(part)
}

fn is_cut(part: &[u8]) -> bool {
    part.len() == MAX_LINE_BYTES && !part.ends_with(b"\n")
}

/// An editor waits for ever for an answer with its request's id, which it writes near the start.
fn refusal_of_long_line(line: &[u8]) -> Value {
    let head = String::from_utf8_lossy(line.get(..HEAD_BYTES).unwrap_or(line));
    let after_name = head.split_once("\"id\":").map_or("", |(_, rest)| rest);
    let id: Option<Value> = Deserializer::from_str(after_name).into_iter().next().and_then(Result::ok);
    let message = format!("the message is larger than {} MB; attach less to it", MAX_LINE_BYTES >> 20);
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": i32::from(Error::invalid_request().code), "message": message}})
}
