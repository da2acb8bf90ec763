//! TLS settings for either end, from PEM files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore, ServerConfig};

use super::x509_v1::{self, AnyVersion};
use crate::error::InputError;
use crate::input::read_text;

#[derive(Clone, Debug, Default)]
pub struct ClientFiles {
    /// With none, the system's CAs are trusted.
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

/// A certificate chain and its key.
#[derive(Debug)]
pub struct Identity {
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
}

impl Identity {
    pub fn is_rsa(&self) -> bool {
        let key = provider().key_provider.load_private_key(self.key.clone_key());
        key.is_ok_and(|key| key.algorithm() == rustls::SignatureAlgorithm::RSA)
    }

    /// Fails if the key is not the certificate's.
    fn to_show(&self) -> Result<Arc<SingleCertAndKey>, InputError> {
        let (chain, key) = (self.chain.clone(), self.key.clone_key());
        let certified = match self.chain.first().and_then(x509_v1::parse) {
            None => CertifiedKey::from_der(chain, key, &provider()).map_err(unusable)?,
            Some(certificate) => {
                let key = provider().key_provider.load_private_key(key).map_err(unusable)?;
                if key.public_key().is_some_and(|own| own.as_ref() != certificate.public_key().raw) {
                    return Err(unusable("the key is not that of the certificate"));
                }
                CertifiedKey::new(chain, key)
            }
        };
        Ok(Arc::new(certified.into()))
    }

    pub fn read(cert: &Path, key: &Path) -> Result<Self, InputError> {
        let not_a_key = |error| {
            InputError::new(format!("no unencrypted private key in PEM form: {error}"))
                .at(key.display().to_string(), 0)
        };
        Ok(Self {
            chain: read_certificates(cert)?,
            key: PrivateKeyDer::from_pem_slice(read_text(key)?.as_bytes()).map_err(not_a_key)?,
        })
    }
}

pub fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, InputError> {
    let certificates =
        CertificateDer::pem_slice_iter(read_text(path)?.as_bytes()).collect::<Result<Vec<_>, _>>();
    let none = || InputError::new("no certificate in PEM form").at(path.display().to_string(), 0);
    certificates.ok().filter(|found| !found.is_empty()).ok_or_else(none)
}

fn roots(certificates: Vec<CertificateDer<'static>>) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    roots
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn unusable(error: impl std::fmt::Display) -> InputError {
    InputError::new(format!("the TLS certificate or key cannot be used: {error}"))
}

pub fn client(files: &ClientFiles) -> Result<Arc<ClientConfig>, InputError> {
    let trusted = files
        .ca
        .as_deref()
        .map_or_else(|| Ok(rustls_native_certs::load_native_certs().certs), read_certificates)?;
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(unusable)?.with_root_certificates(roots(trusted));
    Ok(Arc::new(match (&files.cert, &files.key) {
        (None, None) => builder.with_no_client_auth(),
        (Some(cert), Some(key)) => builder.with_client_cert_resolver(Identity::read(cert, key)?.to_show()?),
        _ => return Err(InputError::new("a client certificate and its key go together")),
    }))
}

/// With `client_ca`, it demands a client certificate. With `minor_version`, it speaks TLS 1.2 or 1.3 alone.
pub fn server(
    identity: &Identity,
    client_ca: Option<&[CertificateDer<'static>]>,
    minor_version: Option<u8>,
) -> Result<Arc<ServerConfig>, InputError> {
    let versions = match minor_version {
        Some(2) => &[&rustls::version::TLS12][..],
        Some(_) => &[&rustls::version::TLS13],
        None => rustls::DEFAULT_VERSIONS,
    };
    let builder =
        ServerConfig::builder_with_provider(provider()).with_protocol_versions(versions).map_err(unusable)?;
    let builder = match client_ca {
        Some(ca) => {
            let verifier = WebPkiClientVerifier::builder_with_provider(roots(ca.to_vec()).into(), provider());
            builder.with_client_cert_verifier(Arc::new(AnyVersion {
                usual: verifier.build().map_err(unusable)?,
                authorities: ca.to_vec(),
                algorithms: provider().signature_verification_algorithms,
            }))
        }
        None => builder.with_no_client_auth(),
    };
    let mut config = builder.with_cert_resolver(identity.to_show()?);
    // A resumed session would skip the certificate, which is what is under test.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config))
}
