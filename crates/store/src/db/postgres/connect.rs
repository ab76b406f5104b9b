//! Connecting, with TLS as libpq's `sslmode` means it.

use std::{
    sync::{Arc, LazyLock, mpsc},
    time::Duration,
};

use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::form_urlencoded;

use crate::error::Cause;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Drives the sockets, so that a connection can be used from any thread, in a runtime or not.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("carbon-postgres")
        .enable_all()
        .build()
});

pub(super) fn connect(url: &str) -> Result<Client, Cause> {
    // The client knows neither `verify-full` nor `sslrootcert`.
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut kept, mut roots, mut verifies) = (Vec::new(), None, false);
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match form_urlencoded::parse(pair.as_bytes()).next() {
            Some((key, file)) if key == "sslrootcert" => roots = Some(file.into_owned()),
            Some((key, mode)) if key == "sslmode" && mode.starts_with("verify-") => verifies = true,
            _ => kept.push(pair),
        }
    }
    verifies |= roots.is_some();
    kept.extend(verifies.then_some("sslmode=require"));
    let malformed = || Cause::Refused("the URL is malformed, or has an unknown option".into());
    let mut config: Config =
        format!("{base}?{}", kept.join("&")).parse().map_err(|_| malformed())?;
    // A server that vanishes must not hold a commit for the hours that TCP would wait.
    config
        .keepalives_idle(Duration::from_secs(30))
        .keepalives_interval(Duration::from_secs(10))
        .keepalives_retries(3);
    config.tcp_user_timeout(Duration::from_secs(60));
    let tls = MakeRustlsConnect::new(tls(verifies, roots.filter(|it| it != "system"))?);

    let (sender, connected) = mpsc::sync_channel(1);
    RUNTIME.as_ref().map_err(refused)?.spawn(async move {
        match tokio::time::timeout(CONNECT_TIMEOUT, config.connect(tls)).await {
            Ok(Ok((client, connection))) => {
                // The client sees for itself when either of these fails.
                let _ = (sender.send(Ok(client)), connection.await);
            }
            Ok(Err(error)) => drop(sender.send(Err(error.into()))),
            Err(_) => {}
        }
    });
    connected.recv().unwrap_or_else(|_| Err(Cause::Passing("connecting timed out".into())))
}

#[allow(deprecated, reason = "the rest of Carbon uses this provider")]
fn tls(verifies: bool, root_file: Option<String>) -> Result<ClientConfig, Cause> {
    let provider = Arc::new(crypto::ring::default_provider());
    let any_server = AnyServer(provider.signature_verification_algorithms);
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(refused)?;
    if !verifies {
        return Ok(builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(any_server))
            .with_no_client_auth());
    }
    let certificates = match root_file {
        None => rustls_native_certs::load_native_certs().certs,
        Some(file) => CertificateDer::pem_file_iter(&file)
            .and_then(Iterator::collect)
            .map_err(|error| refused(format_args!("sslrootcert {file}: {error}")))?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

fn refused(cause: impl ToString) -> Cause {
    Cause::Refused(cause.to_string())
}

/// For `prefer` and `require`, which encrypt without asking who the server is.
#[derive(Debug)]
struct AnyServer(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyServer {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
