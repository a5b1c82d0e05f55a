//! Reads the statements that a node sends to PostgreSQL, so that a test can hold one back.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Mutex},
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter},
    sync::oneshot,
};

/// A statement that waits on its way to the database, with all that follows it on its connection, until this is
/// dropped.
pub struct Caught {
    _release: oneshot::Sender<()>,
}

/// What a test waits for on one node's connections.
#[derive(Clone, Default)]
pub(super) struct Watch(Arc<Mutex<Option<Wanted>>>);

struct Wanted {
    /// Pieces of the statements that have yet to come.
    pieces: &'static [&'static str],
    caught: oneshot::Sender<Caught>,
}

impl Watch {
    pub(super) fn catch(&self, pieces: &'static [&'static str]) -> oneshot::Receiver<Caught> {
        let (caught, receiver) = oneshot::channel();
        *self.0.lock().unwrap() = Some(Wanted { pieces, caught });
        receiver
    }

    /// Copies what a client sends on a connection without TLS.
    pub(super) async fn copy(&self, from: impl AsyncRead + Unpin, to: impl AsyncWrite + Unpin) -> io::Result<()> {
        let (mut from, mut to) = (BufReader::new(from), BufWriter::new(to));
        // The first message has no kind.
        write_body(&mut to, &read_body(&mut from).await?).await?;
        let (mut prepared, mut begun) = (HashMap::new(), None);
        loop {
            if from.buffer().is_empty() {
                to.flush().await?;
            }
            let (kind, body) = (from.read_u8().await?, read_body(&mut from).await?);
            let mut fields = body.split(|byte| *byte == 0).map(|field| String::from_utf8_lossy(field).into_owned());
            let (first, second) = (fields.next().unwrap_or_default(), fields.next().unwrap_or_default());
            let sql = match kind {
                b'Q' => first.as_str(),
                b'B' => prepared.get(&second).map_or("", String::as_str),
                b'P' => {
                    prepared.insert(first, second);
                    ""
                }
                _ => "",
            };
            let is_next = |wanted: &mut Wanted| sql.contains(wanted.pieces[0]);
            match begun.take_if(is_next).or_else(|| self.0.lock().unwrap().take_if(is_next)) {
                Some(Wanted { pieces: [_], caught }) => {
                    to.flush().await?;
                    let (release, released) = oneshot::channel();
                    drop(caught.send(Caught { _release: release }));
                    let _ = released.await;
                }
                Some(wanted) => begun = Some(Wanted { pieces: &wanted.pieces[1..], ..wanted }),
                None => {}
            }
            to.write_u8(kind).await?;
            write_body(&mut to, &body).await?;
        }
    }
}

async fn read_body(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut body = vec![0; from.read_u32().await? as usize - 4];
    from.read_exact(&mut body).await.map(|_| body)
}

async fn write_body(to: &mut (impl AsyncWrite + Unpin), body: &[u8]) -> io::Result<()> {
    to.write_u32(body.len() as u32 + 4).await?;
    to.write_all(body).await
}
