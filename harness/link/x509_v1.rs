//! X.509 version 1 certificates, which `openssl x509 -req` makes when it is given no extensions. Brokers take them
//! from clients, and rustls reads only version 3.
//!
//! Such a certificate has no extension to honour. So it is good if it is in date and a trusted CA has signed it.

use std::error::Error as StdError;
use std::io;
use std::sync::Arc;

use tokio_rustls::rustls::client::danger::HandshakeSignatureValid;
use tokio_rustls::rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use tokio_rustls::rustls::pki_types::{CertificateDer, UnixTime};
use tokio_rustls::rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use tokio_rustls::rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, OtherError, SignatureScheme,
};
use x509_parser::oid_registry::{OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA};
use x509_parser::prelude::{FromDer, X509Certificate, X509Error, X509Version};

/// None for any other version, which is left to rustls.
pub(super) fn parse<'a>(der: &'a CertificateDer) -> Option<X509Certificate<'a>> {
    let (rest, certificate) = X509Certificate::from_der(der).ok()?;
    let is_plain = certificate.version == X509Version::V1 && certificate.extensions().is_empty();
    (rest.is_empty() && is_plain).then_some(certificate)
}

/// Verifies version 1 itself, and leaves the others to `usual`.
#[derive(Debug)]
pub(super) struct AnyVersion {
    pub usual: Arc<dyn ClientCertVerifier>,
    pub authorities: Vec<CertificateDer<'static>>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

fn refusal(why: &str) -> Error {
    let cause = Box::<dyn StdError + Send + Sync>::from(format!("the client's X.509 v1 certificate {why}"));
    Error::Other(OtherError(cause.into()))
}

impl AnyVersion {
    fn verify(&self, client: &X509Certificate, has_chain: bool, now: UnixTime) -> Result<(), Error> {
        let all = self.authorities.iter().filter_map(|der| Some(X509Certificate::from_der(der).ok()?.1));
        let mut named = all.filter(|ca| ca.subject().as_raw() == client.issuer().as_raw()).peekable();
        let (validity, now) = (client.validity(), now.as_secs() as i64);
        if named.peek().is_none() && has_chain {
            Err(refusal(
                "must be signed directly by a CA in the file of client CAs; add its issuer to that file",
            ))
        } else if named.peek().is_none() {
            Err(CertificateError::UnknownIssuer.into())
        } else if [OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA].contains(&client.signature_algorithm.algorithm) {
            Err(refusal("is signed with SHA-1; sign it again with -sha256"))
        } else if now < validity.not_before.timestamp() {
            Err(CertificateError::NotValidYet.into())
        } else if now > validity.not_after.timestamp() {
            Err(CertificateError::Expired.into())
        } else {
            let mut failure = Error::from(CertificateError::BadSignature);
            let signer = named.find(|ca| {
                let verified = client.verify_signature(Some(ca.public_key()));
                if verified == Err(X509Error::SignatureUnsupportedAlgorithm) {
                    failure =
                        refusal("is signed by a method that the harness lacks; use RSA, P-256 or P-384");
                }
                verified.is_ok()
            });
            match signer.ok_or(failure)?.name_constraints() {
                Ok(None) => Ok(()),
                _ => Err(refusal("cannot be held to its CA's name constraints; sign it again with -extfile")),
            }
        }
    }
}

impl ClientCertVerifier for AnyVersion {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.usual.root_hint_subjects()
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }

    fn verify_client_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let Some(client) = parse(own) else { return self.usual.verify_client_cert(own, intermediates, now) };
        self.verify(&client, !intermediates.is_empty(), now).map(|()| ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(client) = parse(own) else { return self.usual.verify_tls12_signature(message, own, signed) };
        let key = &client.public_key().subject_public_key.data;
        // In TLS 1.2 a scheme names no curve, so it stands for several algorithms.
        let offered = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = offered.flat_map(|(_, algorithms)| *algorithms);
        match algorithms.any(|algorithm| algorithm.verify_signature(key, message, signed.signature()).is_ok())
        {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(client) = parse(own) else { return self.usual.verify_tls13_signature(message, own, signed) };
        verify_tls13_signature_with_raw_key(
            message,
            &client.public_key().raw.into(),
            signed,
            &self.algorithms,
        )
    }
}

/// For a failed handshake with a broker. rustls has no name of its own for this cause.
pub(super) fn explain_servers(error: io::Error) -> io::Error {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::InvalidCertificate(CertificateError::Other(cause)))
            if cause.to_string().contains("UnsupportedCertVersion") =>
        {
            let why = "the broker's certificate is X.509 v1, which has no subjectAltName to check its name by; \
                sign it again with -extfile and a line such as subjectAltName=DNS:HOST";
            io::Error::new(io::ErrorKind::InvalidData, why)
        }
        _ => error,
    }
}
