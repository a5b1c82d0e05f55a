//! How much of a database's certificate is checked. The levels are those of `sslmode` in PostgreSQL's own clients.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Check {
    Nothing,
    /// A trusted authority has signed the certificate.
    Authority,
    /// It is also for the host in the address.
    AuthorityAndHost,
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    /// There is none if nothing is checked.
    authorities: Option<Arc<dyn ServerCertVerifier>>,
    /// A certificate that is itself in the file of authorities, as a self-signed one is, needs no signature.
    listed: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
}

/// Without a file of authorities, those of the system are trusted.
pub(super) fn connector(check: Check, authorities_file: Option<&Path>) -> Result<MakeRustlsConnect> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let mut verifier = Verifier { check, authorities: None, listed: Vec::new(), provider: provider.clone() };
    match (check, authorities_file) {
        (Check::Nothing, _) => {}
        (_, None) => verifier.authorities = Some(Arc::new(rustls_platform_verifier::Verifier::new(provider.clone())?)),
        (_, Some(file)) => {
            let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
            verifier.listed =
                read.with_context(|| format!("cannot read {}, which `sslrootcert` names", file.display()))?;
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(verifier.listed.clone());
            ensure!(!roots.is_empty(), "{}, which `sslrootcert` names, holds no certificate in PEM", file.display());
            verifier.authorities =
                Some(WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build()?);
        }
    }
    let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(MakeRustlsConnect::new(
        config.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth(),
    ))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(authorities) = &self.authorities else { return Ok(ServerCertVerified::assertion()) };
        if self.listed.iter().any(|listed| listed == certificate) {
            return Ok(ServerCertVerified::assertion());
        }
        // The host is checked last, so this error says that the authority is good.
        match authorities.verify_server_cert(certificate, intermediates, host, ocsp_response, now) {
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if self.check == Check::Authority => Ok(ServerCertVerified::assertion()),
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
