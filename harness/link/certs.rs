//! A certificate authority that issues good certificates, and bad ones on purpose. Keys are P-256.

use std::path::Path;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, date_time_ymd,
};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::tls::{Identity, read_certificates};
use crate::error::InputError;
use crate::input::read_text;

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    pub certificate: CertificateDer<'static>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Server,
    ExpiredServer,
    Client,
}

fn failed(error: rcgen::Error) -> InputError {
    InputError::new(format!("cannot make a certificate: {error}"))
}

/// Valid from long ago, so that only the expired certificate depends on a board's clock being right.
fn parameters(common_name: &str, names: &[String]) -> Result<CertificateParams, InputError> {
    let mut parameters = CertificateParams::new(names).map_err(failed)?;
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters.not_before = date_time_ymd(2000, 1, 1);
    parameters.not_after = (SystemTime::now() + Duration::from_secs(365 * 24 * 3600)).into();
    Ok(parameters)
}

impl Authority {
    pub fn generate(name: &str) -> Result<Self, InputError> {
        let mut parameters = parameters(name, &[])?;
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let key = KeyPair::generate().map_err(failed)?;
        let certificate = parameters.self_signed(&key).map_err(failed)?.into();
        Ok(Self { issuer: Issuer::new(parameters, key), certificate })
    }

    pub fn read(cert: &Path, key: &Path) -> Result<Self, InputError> {
        let certificate = read_certificates(cert)?.swap_remove(0);
        let not_a_key = |error| {
            let error =
                InputError::new(format!("no PKCS#8 private key: {error}")).at(key.display().to_string(), 0);
            error.help("convert it: openssl pkcs8 -topk8 -nocrypt")
        };
        let key = KeyPair::from_pem(&read_text(key)?).map_err(not_a_key)?;
        Ok(Self { issuer: Issuer::from_ca_cert_der(&certificate, key).map_err(failed)?, certificate })
    }

    pub fn pem(&self) -> String {
        pem::encode(&pem::Pem::new("CERTIFICATE", self.certificate.to_vec()))
    }

    /// For host names and IP addresses; the first is also the common name.
    pub fn issue(&self, names: &[String], purpose: Use) -> Result<Identity, InputError> {
        let mut parameters = parameters(names.first().map_or("mqtt-hil", String::as_str), names)?;
        parameters.use_authority_key_identifier_extension = true;
        parameters.extended_key_usages = vec![if purpose == Use::Client {
            ExtendedKeyUsagePurpose::ClientAuth
        } else {
            ExtendedKeyUsagePurpose::ServerAuth
        }];
        if purpose == Use::ExpiredServer {
            parameters.not_after = date_time_ymd(2001, 1, 1);
        }
        let key = KeyPair::generate().map_err(failed)?;
        let certificate = parameters.signed_by(&key, &self.issuer).map_err(failed)?;
        Ok(Identity {
            chain: vec![certificate.into()],
            key: PrivateKeyDer::Pkcs8(key.serialize_der().into()),
        })
    }
}
