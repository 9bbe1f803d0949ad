//! The socket: binding it safely, accepting connections, and stopping gracefully.

use std::{convert::Infallible, io, net::SocketAddr, path::PathBuf, pin::pin, sync::Arc, time::Duration};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::pki_types::{
    CertificateDer, PrivateKeyDer,
    pem::{self, PemObject},
};
use socket2::{SockRef, TcpKeepalive};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
    time::timeout,
};
use tokio_rustls::TlsAcceptor;

use crate::{
    Services, Settings, TlsFiles,
    admission::{Admission, ConnectionSlot},
    dispatch::Dispatcher,
};

/// How long a stop waits for requests that are under way.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);

/// How many connections may wait to be accepted. The system may allow fewer.
const BACKLOG: u32 = 4096;

/// How long a connection that is one too many may take to receive its refusal.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(2);

/// It is also the most that a connection reads at a time, and so the size of the buffer that it then keeps.
const MAX_HEAD_BYTES: usize = 64 << 10;

/// Why the server cannot start.
#[derive(Debug, thiserror::Error)]
pub enum BindError {
    /// Anyone on the network could run workflows.
    #[error(
        "refusing to listen on {0}, where other machines could run workflows: set STEPWELL_ACCESS_KEYS=ID:SECRET, \
         or pass --no-auth if the network is trusted"
    )]
    Unprotected(SocketAddr),
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {0}: {1}; choose another address with --listen")]
    Address(SocketAddr, io::Error),
    /// A certificate or key cannot be read.
    #[error("cannot read {0} as PEM: {1}")]
    Pem(PathBuf, pem::Error),
    /// The key is not the certificate's, or is of a kind that is not supported.
    #[error("cannot serve TLS with this certificate and key: {0}")]
    Tls(#[from] rustls::Error),
}

/// A bound socket. Connections queue until it serves.
pub struct Server {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    settings: Settings,
}

impl Server {
    /// Binds the address, if that is safe. Needs a tokio runtime.
    pub fn bind(mut settings: Settings) -> Result<Self, BindError> {
        let address = settings.listen;
        if settings.is_unprotected() {
            return Err(BindError::Unprotected(address));
        }
        let tls = settings.tls.as_ref().map(acceptor).transpose()?;
        let listener = listen(address).map_err(|error| BindError::Address(address, error))?;
        settings.listen = listener.local_addr().map_err(|error| BindError::Address(address, error))?;
        Ok(Self { listener, tls, settings })
    }

    /// The address, with the port that was chosen.
    pub fn address(&self) -> SocketAddr {
        self.settings.listen
    }

    /// The endpoint to give a client.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address())
    }

    /// Serves until `stop` is ready. Then it takes no more requests, ends every poll for an activity task, and returns
    /// when the requests under way have been answered.
    pub async fn serve(self, services: Services, stop: impl Future<Output = ()>) {
        let Self { listener, tls, settings } = self;
        let mut admission = Admission::new(listener, settings.max_connections);
        let dispatcher = Arc::new(Dispatcher::new(settings, services));
        let accepting = async {
            loop {
                let (stream, slot) = admission.next().await;
                spawn_connection(stream, slot, tls.clone(), &dispatcher);
            }
        };
        tokio::select! {
            () = stop => {}
            () = accepting => {}
        }
        drop(admission);
        dispatcher.stopping.cancel();
        dispatcher.tasks.close();
        if timeout(STOP_TIMEOUT, dispatcher.tasks.wait()).await.is_err() {
            tracing::warn!(requests = dispatcher.tasks.len(), "stopping with requests unanswered");
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // A restart must not wait for the last run's connections to leave TIME_WAIT. On Windows it never does, and the
    // option means something else.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn acceptor(files: &TlsFiles) -> Result<TlsAcceptor, BindError> {
    let chain = CertificateDer::pem_file_iter(&files.certificate)
        .and_then(Iterator::collect)
        .map_err(|error| BindError::Pem(files.certificate.clone(), error))?;
    let key = PrivateKeyDer::from_pem_file(&files.key).map_err(|error| BindError::Pem(files.key.clone(), error))?;
    #[expect(deprecated, reason = "the alternative, aws-lc, is a large C build")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    Ok(Arc::new(config).into())
}

/// It is not generic, so the serving of requests is compiled in this crate and not in the one that calls `serve`.
fn spawn_connection(stream: TcpStream, slot: ConnectionSlot, tls: Option<TlsAcceptor>, dispatcher: &Arc<Dispatcher>) {
    dispatcher.tasks.spawn(serve_connection(stream, slot, tls, Arc::clone(dispatcher)));
}

async fn serve_connection(
    stream: TcpStream,
    slot: ConnectionSlot,
    tls: Option<TlsAcceptor>,
    dispatcher: Arc<Dispatcher>,
) {
    let serving = pin!(serve_stream(stream, &slot, tls, &dispatcher));
    if slot.is_served { serving.await } else { _ = timeout(REFUSAL_TIMEOUT, serving).await }
}

async fn serve_stream(stream: TcpStream, slot: &ConnectionSlot, tls: Option<TlsAcceptor>, dispatcher: &Dispatcher) {
    let read_timeout = dispatcher.settings.read_timeout;
    if let Err(error) = set_socket_options(&stream, read_timeout) {
        tracing::debug!(%error, "cannot set a connection's options");
    }
    let Some(tls) = tls else { return serve_http(stream, slot, dispatcher).await };
    if let Some(Ok(Ok(stream))) =
        dispatcher.stopping.run_until_cancelled(timeout(read_timeout, tls.accept(stream))).await
    {
        Box::pin(serve_http(stream, slot, dispatcher)).await;
    }
}

/// Has the system give up on a client that has vanished, or that does not read its reply.
fn set_socket_options(stream: &TcpStream, read_timeout: Duration) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let socket = SockRef::from(stream);
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(read_timeout))?;
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(read_timeout))
}

async fn serve_http(stream: impl AsyncRead + AsyncWrite + Unpin, slot: &ConnectionSlot, dispatcher: &Dispatcher) {
    let service = service_fn(|request| async move {
        let response = if slot.is_served {
            dispatcher.handle(request, slot.client).await
        } else {
            dispatcher.refuse_as_full(request).await
        };
        Ok::<_, Infallible>(response)
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .keep_alive(slot.is_served)
            .max_header_size(MAX_HEAD_BYTES)
            .max_buf_size(MAX_HEAD_BYTES)
            .header_read_timeout(dispatcher.settings.read_timeout)
            .serve_connection(TokioIo::new(stream), service)
    );
    // A token of its own, so that polling it takes no lock that every connection shares.
    let stopping = dispatcher.stopping.child_token();
    // A connection's errors are the client's doing, and hyper has already answered it if it could.
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        _ = connection.await;
    }
}
