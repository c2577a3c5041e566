//! TLS as libpq's `sslmode` asks for it.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use postgres::config::SslMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::address::Address;

#[derive(Clone)]
pub(crate) struct Tls {
    /// The ways to connect, to be tried in turn.
    pub modes: &'static [SslMode],
    pub connector: MakeRustlsConnect,
}

impl Tls {
    pub fn new(address: &Address) -> Result<Self, String> {
        let wants_system = address.get("sslrootcert") == Some("system");
        let mode = address.get("sslmode").unwrap_or(if wants_system {
            "verify-full"
        } else {
            "prefer"
        });
        let modes: &[SslMode] = match mode {
            "disable" => &[SslMode::Disable],
            "allow" => &[SslMode::Disable, SslMode::Require],
            "prefer" => &[SslMode::Prefer, SslMode::Disable],
            "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
            _ => {
                return Err(
                    "sslmode must be disable, allow, prefer, require, verify-ca or verify-full"
                        .into(),
                );
            }
        };
        let file = address
            .file("sslrootcert", ".postgresql/root.crt")
            .filter(|_| !wants_system);
        let roots = match (mode, file) {
            ("require" | "verify-ca" | "verify-full", Some(file)) => Some(certificates(&file)?),
            ("verify-full", None) => Some(rustls_native_certs::load_native_certs().certs),
            // Anyone can get a certificate from a public authority, for a name of their own.
            ("verify-ca", None) => {
                return Err("sslmode=verify-ca needs a file as sslrootcert".into());
            }
            _ if wants_system => return Err("sslrootcert=system needs sslmode=verify-full".into()),
            _ => None,
        };
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but needs only a C compiler"
        )]
        let provider = Arc::new(ring::default_provider());
        let verifier = Verifier {
            roots,
            checks_name: mode == "verify-full",
            algorithms: provider.signature_verification_algorithms,
        };
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|cause| cause.to_string())?.dangerous();
        let builder = builder.with_custom_certificate_verifier(Arc::new(verifier));
        let config = match address
            .file("sslcert", ".postgresql/postgresql.crt")
            .filter(|_| mode != "disable")
        {
            None => builder.with_no_client_auth(),
            Some(own) => {
                let path = address.file("sslkey", ".postgresql/postgresql.key");
                let path = path.ok_or("sslcert needs an sslkey")?;
                let key =
                    PrivateKeyDer::from_pem_file(&path).map_err(|cause| in_file(&path, cause))?;
                let config = builder.with_client_auth_cert(certificates(&own)?, key);
                config.map_err(|cause| in_file(&own, cause))?
            }
        };
        Ok(Self {
            modes,
            connector: MakeRustlsConnect::new(config),
        })
    }
}

fn in_file(path: &Path, cause: impl Display) -> String {
    format!("{}: {cause}", path.display())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match all.map_err(|cause| in_file(path, cause))? {
        none if none.is_empty() => Err(in_file(path, "it has no certificate in PEM form")),
        all => Ok(all),
    }
}

#[derive(Debug)]
struct Verifier {
    /// Without these, the connection is encrypted, but the server may be anyone.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let (parsed, mut store) = (ParsedCertificate::try_from(own)?, RootCertStore::empty());
            // A self-signed certificate that is itself trusted has no chain to follow.
            if !roots.contains(own) {
                store.add_parsable_certificates(roots.iter().cloned());
                verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    &store,
                    intermediates,
                    now,
                    self.algorithms.all,
                )?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
