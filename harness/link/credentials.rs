//! The certificates that the harness shows a device, and those that it gives an agent.

use std::sync::OnceLock;

use tokio_rustls::rustls::pki_types::CertificateDer;

use crate::error::{InputError, RigError};
use crate::link::Acceptor;
use crate::link::certs::{Authority, Use};
use crate::link::tls::{self, Identity};
use crate::rig::ServerTls;
use crate::scenario::action::{Certificate, TlsSettings};

/// The name that an agent is told to verify, and a shipped image's if its rig gives none.
pub const SERVER_NAME: &str = "broker.mqtt-hil.test";
const AUTHORITY_NAME: &str = "mqtt-hil test CA";

pub struct Credentials {
    names: Vec<String>,
    /// The CA that the device trusts, if its key is at hand.
    authority: Option<OnceLock<Authority>>,
    supplied: Option<Identity>,
    client_ca: Option<Vec<CertificateDer<'static>>>,
    usual: Acceptor,
}

impl Credentials {
    /// For an agent, which is given a CA made for the run.
    pub fn made_up(host: &str) -> Self {
        let names = vec![SERVER_NAME.to_owned(), host.to_owned()];
        Self {
            names,
            authority: Some(OnceLock::new()),
            supplied: None,
            client_ca: None,
            usual: Acceptor::default(),
        }
    }

    /// For a shipped image, which always speaks TLS.
    pub fn of_rig(settings: &ServerTls, host: &str) -> Result<Self, InputError> {
        let mut credentials = Self::made_up(host);
        credentials.names[0] = settings.server_name.clone().unwrap_or_else(|| SERVER_NAME.to_owned());
        credentials.supplied = settings
            .cert
            .as_ref()
            .zip(settings.key.as_ref())
            .map(|(cert, key)| Identity::read(cert, key))
            .transpose()?;
        credentials.client_ca = settings.client_ca.as_deref().map(tls::read_certificates).transpose()?;
        credentials.authority = match (settings.ca.as_ref().zip(settings.ca_key.as_ref()), &settings.generate)
        {
            (Some((cert, key)), _) => Some(Authority::read(cert, key)?.into()),
            (None, Some(path)) => {
                let authority = Authority::generate(AUTHORITY_NAME)?;
                let unwritable = |error| {
                    InputError::new(format!("cannot write the CA's certificate: {error}"))
                        .at(path.display().to_string(), 0)
                };
                std::fs::write(path, authority.pem()).map_err(unwritable)?;
                Some(authority.into())
            }
            (None, None) => None,
        };
        credentials.usual = credentials.acceptor(&TlsSettings::default()).map_err(InputError::new)?;
        Ok(credentials)
    }

    /// How connections are taken until a step says otherwise.
    pub fn usual(&self) -> Acceptor {
        self.usual.clone()
    }

    fn authority(&self) -> Result<&Authority, InputError> {
        let slot = self
            .authority
            .as_ref()
            .ok_or_else(|| InputError::new("needs the key of the CA that the device trusts (`ca_key`)"))?;
        if let Some(authority) = slot.get() {
            return Ok(authority);
        }
        let made = Authority::generate(AUTHORITY_NAME)?;
        Ok(slot.get_or_init(|| made))
    }

    /// The error is the reason to skip.
    pub fn acceptor(&self, settings: &TlsSettings) -> Result<Acceptor, String> {
        self.server(settings).map_err(|error| error.message)
    }

    fn server(&self, settings: &TlsSettings) -> Result<Acceptor, InputError> {
        let issued;
        let identity = match (settings.certificate, &self.supplied) {
            (Certificate::Valid, Some(supplied)) => supplied,
            (kind, _) => {
                issued = match kind {
                    Certificate::Valid => self.authority()?.issue(&self.names, Use::Server),
                    Certificate::Expired => self.authority()?.issue(&self.names, Use::ExpiredServer),
                    Certificate::WrongName => {
                        self.authority()?.issue(&["elsewhere.mqtt-hil.test".to_owned()], Use::Server)
                    }
                    // The same name under another key, which catches a device that compares names alone.
                    Certificate::UnknownCa => {
                        Authority::generate(AUTHORITY_NAME)?.issue(&self.names, Use::Server)
                    }
                }?;
                &issued
            }
        };
        let client_ca = match &self.client_ca {
            None if settings.client_certificate && self.usual.tls.is_some() => {
                return Err(InputError::new("needs `client_ca` in the rig"));
            }
            None if settings.client_certificate => Some(vec![self.authority()?.certificate.clone()]),
            given => given.clone(),
        };
        let tls = tls::server(identity, client_ca.as_deref(), settings.minor_version)?;
        Ok(Acceptor { tls: Some(tls), websocket: None, cut: settings.cut })
    }

    /// The blobs to `store`, in DER.
    pub fn for_agent(&self, with_client_certificate: bool) -> Result<Vec<(&'static str, Vec<u8>)>, RigError> {
        let blobs = || {
            let authority = self.authority()?;
            let mut blobs = vec![("ca", authority.certificate.to_vec())];
            if with_client_certificate {
                let identity = authority.issue(&["device.mqtt-hil.test".to_owned()], Use::Client)?;
                blobs.extend([
                    ("cert", identity.chain[0].to_vec()),
                    ("key", identity.key.secret_der().to_vec()),
                ]);
            }
            Ok(blobs)
        };
        blobs().map_err(|error: InputError| RigError::new(error.message))
    }
}
