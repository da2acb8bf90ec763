//! A certificate authority that issues good certificates, and bad ones on purpose.

use std::path::Path;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, PKCS_ECDSA_P384_SHA384, PKCS_RSA_SHA256, date_time_ymd,
};
use rsa::pkcs8::EncodePrivateKey;
use schemars::JsonSchema;
use serde::Deserialize;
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

/// The kind of key in a certificate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KeyType {
    /// ECDSA on P-256, which even small TLS builds have.
    #[default]
    P256,
    P384,
    Rsa2048,
    Rsa3072,
    Rsa4096,
}

impl KeyType {
    /// An RSA key can take seconds.
    pub fn generate(self) -> Result<KeyPair, InputError> {
        let bits = match self {
            Self::P256 => return KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map_err(failed),
            Self::P384 => return KeyPair::generate_for(&PKCS_ECDSA_P384_SHA384).map_err(failed),
            Self::Rsa2048 => 2048,
            Self::Rsa3072 => 3072,
            Self::Rsa4096 => 4096,
        };
        // ring signs with RSA keys, but cannot make them.
        let key = rsa::PrivateKey::new(&mut getrandom::SysRng, bits).map_err(failed)?;
        let der = key.to_pkcs8_der().map_err(failed)?;
        KeyPair::from_pkcs8_der_and_sign_algo(&der.as_bytes().into(), &PKCS_RSA_SHA256).map_err(failed)
    }
}

fn failed(error: impl std::fmt::Display) -> InputError {
    InputError::new(format!("cannot make a certificate: {error}"))
}

/// Valid from 1970, where a clock that was never set begins.
fn parameters(common_name: &str, names: &[String]) -> Result<CertificateParams, InputError> {
    let mut parameters = CertificateParams::new(names).map_err(failed)?;
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters.not_before = date_time_ymd(1970, 1, 1);
    // The default is longer, and the same for every certificate of one key.
    parameters.serial_number = Some(fastrand::u64(1 << 62..1 << 63).into());
    parameters.not_after = (SystemTime::now() + Duration::from_secs(365 * 24 * 3600)).into();
    Ok(parameters)
}

impl Authority {
    pub fn generate(name: &str, key_type: KeyType) -> Result<Self, InputError> {
        let mut parameters = parameters(name, &[])?;
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let key = key_type.generate()?;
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

    pub fn is_rsa(&self) -> bool {
        self.issuer.key().is_compatible(&PKCS_RSA_SHA256)
    }

    pub fn pem(&self) -> String {
        pem::encode(&pem::Pem::new("CERTIFICATE", self.certificate.to_vec()))
    }

    /// For host names and IP addresses; the first is also the common name.
    pub fn issue(&self, names: &[String], purpose: Use, key: &KeyPair) -> Result<Identity, InputError> {
        let mut parameters = parameters(names.first().map_or("mqtt-hil", String::as_str), names)?;
        parameters.use_authority_key_identifier_extension = true;
        parameters.extended_key_usages = vec![if purpose == Use::Client {
            ExtendedKeyUsagePurpose::ClientAuth
        } else {
            ExtendedKeyUsagePurpose::ServerAuth
        }];
        if purpose == Use::ExpiredServer {
            // Over for every clock, set or not: one that accepts the good certificate must refuse this one.
            parameters.not_before = date_time_ymd(1969, 1, 1);
            parameters.not_after = date_time_ymd(1969, 12, 1);
        }
        let certificate = parameters.signed_by(key, &self.issuer).map_err(failed)?;
        Ok(Identity {
            chain: vec![certificate.into()],
            key: PrivateKeyDer::Pkcs8(key.serialize_der().into()),
        })
    }
}
