//! From a new connection to a client that may run statements: TLS, and the proof of the password.

use std::collections::BTreeMap;
use std::sync::Arc;

use pgwire::api::auth::sasl::scram::{
    SCRAM_ITERATIONS, ScramSecret, ScramServerAuth, gen_salted_password,
};
use pgwire::error::PgWireError;
use pgwire::messages::response::{GssEncResponse, SslResponse};
use pgwire::messages::startup::{Authentication, NegotiateProtocolVersion, Startup};
use pgwire::messages::{
    PgWireFrontendMessage as Frontend, SslNegotiationMetaMessage as Negotiation,
};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::fault::{Fault, Result, state};
use crate::links::{Links, random};
use crate::server::Error;
use crate::wire::Wire;

const SCRAM: &str = "SCRAM-SHA-256";
const SCRAM_WITH_BINDING: &str = "SCRAM-SHA-256-PLUS";

/// What a client must do to get in.
#[derive(Default)]
pub(crate) struct Gate {
    password: Option<SaltedPassword>,
    scram: ScramServerAuth,
    tls: Option<Arc<ServerConfig>>,
    pub requires_tls: bool,
}

struct SaltedPassword {
    salt: [u8; 16],
    hash: Vec<u8>,
}

/// A client that has got in.
pub(crate) struct Login {
    pub user: String,
    pub database: String,
    /// The rest of the start-up message.
    pub parameters: BTreeMap<String, String>,
}

impl Gate {
    pub fn set_password(&mut self, password: &str) -> Result<(), Error> {
        if password.is_empty() {
            return Err(Error::EmptyPassword);
        }
        let salt = random()?;
        let hash = gen_salted_password(password, &salt, SCRAM_ITERATIONS);
        self.password = Some(SaltedPassword { salt, hash });
        Ok(())
    }

    pub fn has_password(&self) -> bool {
        self.password.is_some()
    }

    pub fn has_tls(&self) -> bool {
        self.tls.is_some()
    }

    pub fn set_tls(&mut self, certificates: &[u8], key: &[u8]) -> Result<(), Error> {
        let fault =
            |what: &str, cause: &dyn std::fmt::Display| Error::Tls(format!("{what}: {cause}"));
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(certificates).collect();
        let chain = chain.ok().filter(|chain| !chain.is_empty());
        let chain = chain.ok_or_else(|| fault("the certificate", &"expected one in PEM format"))?;
        // The reader's own message may quote the key.
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| fault("the key", &"expected an unencrypted one in PEM format"))?;
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds in seconds"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|cause| fault("the certificate and the key", &cause))?;
        self.tls = Some(Arc::new(config));
        // Channel binding is not defined for every kind of signature, and is then not offered.
        self.scram.configure_certificate(certificates).ok();
        Ok(())
    }

    /// `None` for a connection that only brings a cancel request.
    pub fn log_in(&self, wire: &mut Wire, links: &Links) -> Result<Option<Login>> {
        // A client may ask for each kind of encryption once.
        for _ in 0..3 {
            match wire.receive_opening()? {
                Frontend::SslNegotiation(Negotiation::PostgresSsl(_)) if !wire.is_encrypted() => {
                    match &self.tls {
                        Some(config) => wire.encrypt(config.clone())?,
                        None => wire.send(SslResponse::Refuse)?,
                    }
                }
                Frontend::SslNegotiation(Negotiation::PostgresGss(_)) => {
                    wire.send(GssEncResponse::Refuse)?;
                }
                Frontend::CancelRequest(request) => {
                    if let Some(secret) = request.secret_key.as_i32() {
                        links.cancel(request.pid, secret);
                    }
                    return Ok(None);
                }
                Frontend::Startup(startup) => return self.start(wire, startup).map(Some),
                _ => break,
            }
        }
        Err(Fault::protocol("expected a start-up message"))
    }

    fn start(&self, wire: &mut Wire, startup: Startup) -> Result<Login> {
        let mut parameters = startup.parameters;
        let extensions = parameters.extract_if(.., |name, _| name.starts_with("_pq_."));
        let extensions: Vec<_> = extensions.map(|(name, _)| name).collect();
        if startup.protocol_number_minor > 0 || !extensions.is_empty() {
            wire.send(NegotiateProtocolVersion::new(
                Startup::PROTOCOL_VERSION_3_0,
                extensions,
            ))?;
        }
        if self.requires_tls && !wire.is_encrypted() {
            return Err(Fault::new(
                state::NOT_AUTHORIZED,
                "the server takes only connections with TLS",
            ));
        }
        let mut take = |name| parameters.remove(name).filter(|value| !value.is_empty());
        let user = take("user").ok_or_else(|| {
            Fault::new(state::NOT_AUTHORIZED, "the start-up message names no user")
        })?;
        let database = take("database").unwrap_or_else(|| user.clone());
        if take("replication").is_some_and(|mode| !["false", "off", "no", "0"].contains(&&*mode)) {
            return Err(Fault::unsupported("replication"));
        }
        if let Some(password) = &self.password {
            self.check_password(wire, password, &user)?;
        }
        Ok(Login {
            user,
            database,
            parameters,
        })
    }

    fn check_password(&self, wire: &mut Wire, password: &SaltedPassword, user: &str) -> Result<()> {
        let mut scram = self.scram.clone();
        scram.set_channel_binding_supported(wire.is_encrypted());
        let methods =
            &[SCRAM_WITH_BINDING, SCRAM][usize::from(!scram.supports_channel_binding())..];
        wire.send(Authentication::SASL(
            methods.iter().map(|name| name.to_string()).collect(),
        ))?;

        let first = wire.receive_proof()?.into_sasl_initial_response()?;
        if !methods.contains(&&*first.auth_method) {
            return Err(Fault::unsupported(format!(
                "the method {}",
                first.auth_method
            )));
        }
        // With only a verifier, how long the check takes says nothing of the right proof.
        let (salt, hash) = (password.salt.to_vec(), password.hash.clone());
        let secret = ScramSecret::verifier_from_salted_password(salt, hash, SCRAM_ITERATIONS);
        let (challenge, scram) =
            scram.on_client_first_message_with_secret(&first.data.unwrap_or_default(), secret)?;
        wire.send(Authentication::SASLContinue(challenge.into()))?;

        let proof = wire.receive_proof()?.into_sasl_response()?;
        match scram.on_client_final_message(&proof.data) {
            Ok(signature) => wire.send(Authentication::SASLFinal(signature.into())),
            Err(PgWireError::InvalidPassword(_)) => Err(Fault::new(
                state::WRONG_PASSWORD,
                format!("password authentication failed for user \"{user}\""),
            )),
            Err(other) => Err(other.into()),
        }
    }
}
