//! The certificates that the harness shows a device, and those that it gives an agent.

use std::path::PathBuf;

use rcgen::KeyPair;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_rustls::rustls::pki_types::CertificateDer;

use crate::error::{InputError, RigError};
use crate::link::Acceptor;
use crate::link::certs::{Authority, KeyType, Use};
use crate::link::tls::{self, Identity};
use crate::scenario::action::{Certificate, TlsSettings};

/// The name that an agent is told to verify, and a shipped image's if its rig gives none.
pub const SERVER_NAME: &str = "broker.mqtt-hil.test";
const AUTHORITY_NAME: &str = "mqtt-hil test CA";
/// The least that a client may ask for, so every client has room for it.
const RECORD_SIZE: usize = 512;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TlsProfile {
    /// The keys that the harness makes. Default: p256, or rsa2048 beside an RSA key of the rig's.
    pub key_type: Option<KeyType>,
    /// The most data that the harness puts in one record. Default: 512.
    #[schemars(range(min = 64, max = 16384))]
    pub record_size: Option<usize>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerTls {
    /// The host name that the firmware expects in the certificate.
    pub server_name: Option<String>,
    /// Make a CA for this run and write its certificate to this file, for the firmware to trust.
    pub generate: Option<PathBuf>,
    /// The server's certificate chain (PEM), with `key`.
    pub cert: Option<PathBuf>,
    /// The server's private key (PEM).
    pub key: Option<PathBuf>,
    /// The certificate (PEM) of the CA that the firmware trusts.
    pub ca: Option<PathBuf>,
    /// That CA's private key (PEM). With it the harness issues its own certificates, expired and misnamed ones too.
    pub ca_key: Option<PathBuf>,
    /// Ask for a client certificate, and verify it against this CA (PEM).
    pub client_ca: Option<PathBuf>,
}

/// Every key is made at the start, so that no case waits for one.
pub struct Credentials {
    names: Vec<String>,
    /// The CA that the device trusts, if its key is at hand.
    authority: Option<Authority>,
    /// Our own CA's name under another key, which catches a device that compares names alone.
    impostor: Authority,
    server_key: KeyPair,
    client_key: KeyPair,
    supplied: Option<Identity>,
    client_ca: Option<Vec<CertificateDer<'static>>>,
    record_size: usize,
    usual: Acceptor,
}

impl Credentials {
    /// For an agent, which is given a CA made for the run.
    pub fn made_up(profile: TlsProfile, host: &str) -> Result<Self, InputError> {
        let authority = Authority::generate(AUTHORITY_NAME, profile.key_type.unwrap_or_default())?;
        Self::new(profile, Some(authority), None, [SERVER_NAME, host])
    }

    /// For a shipped image, which always speaks TLS.
    pub fn of_rig(settings: &ServerTls, profile: TlsProfile, host: &str) -> Result<Self, InputError> {
        let supplied = settings.cert.as_ref().zip(settings.key.as_ref());
        let supplied = supplied.map(|(cert, key)| Identity::read(cert, key)).transpose()?;
        let authority = match (settings.ca.as_ref().zip(settings.ca_key.as_ref()), &settings.generate) {
            (Some((cert, key)), _) => Some(Authority::read(cert, key)?),
            (None, Some(path)) => {
                let authority = Authority::generate(AUTHORITY_NAME, profile.key_type.unwrap_or_default())?;
                let unwritable = |error| {
                    InputError::new(format!("cannot write the CA's certificate: {error}"))
                        .at(path.display().to_string(), 0)
                };
                std::fs::write(path, authority.pem()).map_err(unwritable)?;
                Some(authority)
            }
            (None, None) => None,
        };
        let name = settings.server_name.as_deref().unwrap_or(SERVER_NAME);
        let mut credentials = Self::new(profile, authority, supplied, [name, host])?;
        credentials.client_ca = settings.client_ca.as_deref().map(tls::read_certificates).transpose()?;
        credentials.usual = credentials.server(&TlsSettings::default())?;
        Ok(credentials)
    }

    fn new(
        profile: TlsProfile,
        authority: Option<Authority>,
        supplied: Option<Identity>,
        names: [&str; 2],
    ) -> Result<Self, InputError> {
        // A device that has an RSA certificate to trust may have no ECDSA, and would refuse ours for that alone.
        let is_rsa = supplied.as_ref().map(Identity::is_rsa).or(authority.as_ref().map(Authority::is_rsa));
        let key_type =
            profile.key_type.unwrap_or(if is_rsa == Some(true) { KeyType::Rsa2048 } else { KeyType::P256 });
        Ok(Self {
            names: names.map(str::to_owned).into(),
            authority,
            impostor: Authority::generate(AUTHORITY_NAME, key_type)?,
            server_key: key_type.generate()?,
            client_key: key_type.generate()?,
            supplied,
            client_ca: None,
            record_size: profile.record_size.unwrap_or(RECORD_SIZE),
            usual: Acceptor::default(),
        })
    }

    /// How connections are taken until a step says otherwise.
    pub fn usual(&self) -> Acceptor {
        self.usual.clone()
    }

    fn authority(&self) -> Result<&Authority, InputError> {
        self.authority
            .as_ref()
            .ok_or_else(|| InputError::new("needs the key of the CA that the device trusts (`ca_key`)"))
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
                let elsewhere = ["elsewhere.mqtt-hil.test".to_owned()];
                let (issuer, names, purpose) = match kind {
                    Certificate::Valid => (self.authority()?, &self.names[..], Use::Server),
                    Certificate::Expired => (self.authority()?, &self.names[..], Use::ExpiredServer),
                    Certificate::WrongName => (self.authority()?, &elsewhere[..], Use::Server),
                    Certificate::UnknownCa => (&self.impostor, &self.names[..], Use::Server),
                };
                issued = issuer.issue(names, purpose, &self.server_key)?;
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
        Ok(Acceptor {
            tls: Some(tls),
            websocket: None,
            cut: settings.cut,
            record_size: Some(self.record_size),
        })
    }

    /// The blobs to `store`, in DER.
    pub fn for_agent(&self, with_client_certificate: bool) -> Result<Vec<(&'static str, Vec<u8>)>, RigError> {
        let blobs = || {
            let authority = self.authority()?;
            let mut blobs = vec![("ca", authority.certificate.to_vec())];
            if with_client_certificate {
                let identity =
                    authority.issue(&["device.mqtt-hil.test".to_owned()], Use::Client, &self.client_key)?;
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
