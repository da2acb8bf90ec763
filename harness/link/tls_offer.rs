//! What a client offers in its hello, and the error for a handshake that needs something the harness lacks.

use std::{fmt, io};

use tls_parser::{
    SignatureScheme, TlsExtension, TlsMessage, TlsMessageHandshake, TlsVersion,
    parse_tls_client_hello_extensions, parse_tls_plaintext,
};
use tokio_rustls::rustls::{self, AlertDescription, CertificateError, PeerIncompatible};

const MAX_NAMED: usize = 12;

/// By their registered names. All are empty if the hello could not be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TlsOffer {
    pub versions: Vec<String>,
    pub suites: Vec<String>,
    pub groups: Vec<String>,
    pub signature_schemes: Vec<String>,
    /// The most plaintext that it wants in a record.
    pub record_size: Option<usize>,
}

/// What the harness had none of that the client can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    Version,
    Suite,
    Group,
    SignatureScheme,
    /// Such as compression, or raw public keys.
    Feature,
    ShortRecords,
    /// A way to verify the client's certificate.
    CertificateKind,
}

/// A failed handshake that is no fault of the client's. It displays as the reason to skip a case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnsupportedTls {
    pub lack: Lack,
    pub offer: TlsOffer,
}

impl TlsOffer {
    pub(super) fn parse(record: &[u8]) -> Self {
        let messages = parse_tls_plaintext(record).map(|(_, record)| record.msg).unwrap_or_default();
        let Some(TlsMessage::Handshake(TlsMessageHandshake::ClientHello(hello))) = messages.first() else {
            return Self::default();
        };
        let suites = hello.ciphers.iter().map(|id| {
            id.get_ciphersuite().map_or_else(|| format!("{:#06x}", id.0), |suite| suite.name.to_owned())
        });
        let mut offer = Self {
            versions: version_name(&hello.version).into_iter().collect(),
            // The others are signals, not suites.
            suites: suites.filter(|name| !name.ends_with("_SCSV")).collect(),
            ..Self::default()
        };
        let extensions = parse_tls_client_hello_extensions(hello.ext.unwrap_or_default());
        for extension in extensions.map(|(_, extensions)| extensions).unwrap_or_default() {
            match extension {
                TlsExtension::SupportedVersions(all) => {
                    offer.versions = all.iter().filter_map(version_name).collect()
                }
                TlsExtension::EllipticCurves(all) => {
                    offer.groups = all.iter().map(|group| format!("{group:?}").to_lowercase()).collect();
                }
                TlsExtension::SignatureAlgorithms(all) => {
                    offer.signature_schemes = all.iter().map(|id| SignatureScheme(*id).to_string()).collect();
                }
                TlsExtension::MaxFragmentLength(code @ 1..=4) => offer.record_size = Some(256 << code),
                // In TLS 1.3 the limit counts a byte for the record's type.
                TlsExtension::RecordSizeLimit(limit @ 64..) => {
                    offer.record_size = Some(usize::from(limit) - 1)
                }
                _ => {}
            }
        }
        offer
    }

    /// Marks a handshake's error as [`UnsupportedTls`], if that is what it is.
    pub(super) fn explain(self, error: io::Error) -> io::Error {
        match error.get_ref().and_then(|inner| inner.downcast_ref()).and_then(Lack::behind) {
            Some(lack) => {
                io::Error::new(io::ErrorKind::InvalidData, UnsupportedTls { lack, offer: self }.refined())
            }
            None => error,
        }
    }
}

fn version_name(version: &TlsVersion) -> Option<String> {
    match version.0.to_be_bytes() {
        [3, 0] => Some("SSL 3.0".into()),
        [3, minor @ 1..=4] => Some(format!("TLS 1.{}", minor - 1)),
        _ => None,
    }
}

impl Lack {
    fn behind(error: &rustls::Error) -> Option<Self> {
        use PeerIncompatible::*;
        Some(match error {
            rustls::Error::PeerIncompatible(why) => match why {
                Tls12NotOffered | Tls12NotOfferedOrEnabled | SupportedVersionsExtensionRequired => {
                    Self::Version
                }
                NoCipherSuitesInCommon => Self::Suite,
                NoKxGroupsInCommon | NamedGroupsExtensionRequired | KeyShareExtensionRequired => Self::Group,
                NoSignatureSchemesInCommon | SignatureAlgorithmsExtensionRequired => Self::SignatureScheme,
                _ => Self::Feature,
            },
            rustls::Error::AlertReceived(AlertDescription::RecordOverflow) => Self::ShortRecords,
            rustls::Error::InvalidCertificate(
                CertificateError::UnsupportedSignatureAlgorithmContext { .. }
                | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
            ) => Self::CertificateKind,
            // An old version of X.509 that `x509_v1` does not take, as in an intermediate CA. rustls has no variant for it.
            rustls::Error::InvalidCertificate(CertificateError::Other(why))
                if why.to_string().contains("UnsupportedCertVersion") =>
            {
                Self::CertificateKind
            }
            _ => return None,
        })
    }
}

impl UnsupportedTls {
    /// Looks in an error of [`Acceptor::accept`](super::Acceptor::accept).
    pub fn of(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }

    /// rustls names the first thing that it misses, which for an old client is an extension and not the version.
    fn refined(mut self) -> Self {
        let versions = &self.offer.versions;
        if !versions.is_empty() && !versions.iter().any(|name| name == "TLS 1.2" || name == "TLS 1.3") {
            self.lack = Lack::Version;
        }
        self
    }

    /// The kind of key with which one of its suites would have done.
    fn other_key_type(&self) -> Option<&'static str> {
        let has = |prefix: &str| {
            let is_aead =
                |name: &String| name.contains("AES") && name.contains("GCM") || name.contains("CHACHA20");
            self.offer.suites.iter().any(|name| name.starts_with(prefix) && is_aead(name))
        };
        match (has("TLS_ECDHE_RSA"), has("TLS_ECDHE_ECDSA")) {
            (true, false) => Some("rsa2048"),
            (false, true) => Some("p256"),
            _ => None,
        }
    }
}

impl fmt::Display for UnsupportedTls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let offer = &self.offer;
        let (what, names) = match self.lack {
            Lack::Version => ("TLS version", &offer.versions),
            Lack::Suite => ("cipher suite", &offer.suites),
            Lack::Group => ("key exchange group", &offer.groups),
            Lack::SignatureScheme => ("signature scheme", &offer.signature_schemes),
            Lack::Feature => ("set of TLS options", &offer.suites),
            Lack::ShortRecords => {
                return f.write_str(
                    "the harness's TLS records are too long for the device; lower `tls.record_size`",
                );
            }
            Lack::CertificateKind => {
                return f.write_str(
                    "the harness cannot verify the device's kind of certificate (its version or algorithm)",
                );
            }
        };
        write!(f, "the harness has no {what} in common with the device, which offers ")?;
        match names.len() {
            0 => f.write_str("none by name")?,
            1..=MAX_NAMED => f.write_str(&names.join(", "))?,
            count => write!(f, "{} and {} more", names[..MAX_NAMED].join(", "), count - MAX_NAMED)?,
        }
        match self.other_key_type().filter(|_| matches!(self.lack, Lack::Suite | Lack::SignatureScheme)) {
            Some(key_type) => write!(f, "; give it `tls: {{ key_type: {key_type} }}` in the rig"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for UnsupportedTls {}
