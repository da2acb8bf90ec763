//! From a secret to the key of one direction, and from a record to what it holds.

use aes::cipher::block_padding::NoPadding;
use aes::cipher::{BlockCipherDecrypt, BlockModeDecrypt, InnerIvInit};
use aes::{Aes128, Aes256};
use ccm::consts::{U8, U12, U16};
use ccm::{AeadInOut, Ccm, KeyInit};
use ring::{aead, hkdf, hmac};
use tls_parser::{TlsCipherEnc, TlsCipherEncMode, TlsCipherMac, TlsCipherSuite};

use super::hello::ServerHello;
use super::{APPLICATION_DATA, HEADER};
use crate::capture::shortfall::Shortfall;
use crate::wire::Side;

const BLOCK: usize = 16;

#[derive(Clone, Copy)]
pub struct Suite {
    mode: Mode,
    key_size: usize,
    hash: hkdf::Algorithm,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Gcm,
    ChaCha,
    Ccm { short_tag: bool },
    Cbc { mac: hmac::Algorithm },
}

/// Takes the nonce, the associated data, and the ciphertext with its tag, in whose place it leaves the plaintext.
type Unseal = Box<dyn Fn([u8; 12], &[u8], &mut Vec<u8>) -> Option<()>>;
/// Takes the IV and whole blocks.
type Unchain = Box<dyn Fn(&[u8], &mut [u8]) -> Option<()>>;

pub enum RecordKey {
    Tls13 {
        unseal: Unseal,
        iv: Vec<u8>,
    },
    /// If `iv` is shorter than a nonce, each record begins with the rest.
    Aead {
        unseal: Unseal,
        iv: Vec<u8>,
        tag_size: usize,
    },
    Cbc {
        unchain: Unchain,
        mac: Box<hmac::Key>,
        encrypts_then_macs: bool,
    },
}

impl Suite {
    pub fn by_id(id: u16) -> Result<Self, Shortfall> {
        let suite = TlsCipherSuite::from_id(id).ok_or(Shortfall::Cipher("an unknown cipher suite"))?;
        let mode = match (suite.enc, suite.enc_mode, suite.mac) {
            (TlsCipherEnc::Chacha20_Poly1305, ..) => Mode::ChaCha,
            (TlsCipherEnc::Aes, TlsCipherEncMode::Gcm, _) => Mode::Gcm,
            (TlsCipherEnc::Aes, TlsCipherEncMode::Ccm, _) => {
                Mode::Ccm { short_tag: suite.name.contains("CCM_8") }
            }
            (TlsCipherEnc::Aes, _, TlsCipherMac::HmacSha1) => {
                Mode::Cbc { mac: hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY }
            }
            (TlsCipherEnc::Aes, _, TlsCipherMac::HmacSha256) => Mode::Cbc { mac: hmac::HMAC_SHA256 },
            (TlsCipherEnc::Aes, _, TlsCipherMac::HmacSha384) => Mode::Cbc { mac: hmac::HMAC_SHA384 },
            _ => return Err(Shortfall::Cipher(suite.name)),
        };
        Ok(Self {
            mode,
            key_size: if suite.name.contains("AES_128") { 16 } else { 32 },
            hash: if suite.name.ends_with("SHA384") { hkdf::HKDF_SHA384 } else { hkdf::HKDF_SHA256 },
        })
    }

    /// RFC 5246, section 6.3.
    pub fn tls12_key(
        self,
        master: &[u8],
        client_random: &[u8],
        hello: &ServerHello,
        side: Side,
    ) -> RecordKey {
        let (mac_size, iv_size) = match self.mode {
            Mode::Cbc { mac } => (mac.digest_algorithm().output_len(), 0),
            Mode::ChaCha => (0, 12),
            Mode::Gcm | Mode::Ccm { .. } => (0, 4),
        };
        let master = hmac::Key::new(self.hash.hmac_algorithm(), master);
        let seed = [b"key expansion", &hello.random[..], client_random].concat();
        let (mut block, mut chain) = (Vec::new(), seed.clone());
        while block.len() < 2 * (mac_size + self.key_size + iv_size) {
            chain = hmac::sign(&master, &chain).as_ref().into();
            block.extend(hmac::sign(&master, &[&chain[..], &seed].concat()).as_ref());
        }
        // The client's part of each kind comes before the server's.
        let part = |before: usize, size: usize| &block[2 * before + size * side as usize..][..size];
        let (key, iv) = (part(mac_size, self.key_size), part(mac_size + self.key_size, iv_size).into());
        match self.mode {
            Mode::Cbc { mac } => RecordKey::Cbc {
                unchain: if key.len() == 16 { cbc::<Aes128>(key) } else { cbc::<Aes256>(key) },
                mac: hmac::Key::new(mac, part(0, mac_size)).into(),
                encrypts_then_macs: hello.encrypts_then_macs,
            },
            Mode::Ccm { short_tag: true } => RecordKey::Aead { unseal: self.unseal(key), iv, tag_size: 8 },
            _ => RecordKey::Aead { unseal: self.unseal(key), iv, tag_size: 16 },
        }
    }

    /// RFC 8446, section 7.3.
    pub fn tls13_key(self, secret: &[u8]) -> RecordKey {
        let unseal = self.unseal(&self.expand(secret, b"key", self.key_size));
        RecordKey::Tls13 { unseal, iv: self.expand(secret, b"iv", 12) }
    }

    /// The secret after a KeyUpdate.
    pub fn updated(self, secret: &[u8]) -> Vec<u8> {
        self.expand(secret, b"traffic upd", hkdf::KeyType::len(&self.hash))
    }

    fn expand(self, secret: &[u8], label: &[u8], size: usize) -> Vec<u8> {
        struct Size(usize);
        impl hkdf::KeyType for Size {
            fn len(&self) -> usize {
                self.0
            }
        }
        let info: [&[u8]; 4] = [&[0, size as u8, 6 + label.len() as u8], b"tls13 ", label, &[0]];
        let mut out = vec![0; size];
        let secret = hkdf::Prk::new_less_safe(self.hash, secret);
        secret.expand(&info, Size(size)).and_then(|keys| keys.fill(&mut out)).expect("at most one digest");
        out
    }

    fn unseal(self, key: &[u8]) -> Unseal {
        let algorithm = match (self.mode, key.len()) {
            (Mode::Ccm { short_tag: false }, 16) => return ccm::<Ccm<Aes128, U16, U12>>(key),
            (Mode::Ccm { short_tag: false }, _) => return ccm::<Ccm<Aes256, U16, U12>>(key),
            (Mode::Ccm { short_tag: true }, 16) => return ccm::<Ccm<Aes128, U8, U12>>(key),
            (Mode::Ccm { short_tag: true }, _) => return ccm::<Ccm<Aes256, U8, U12>>(key),
            (Mode::ChaCha, _) => &aead::CHACHA20_POLY1305,
            (_, 16) => &aead::AES_128_GCM,
            _ => &aead::AES_256_GCM,
        };
        let key =
            aead::LessSafeKey::new(aead::UnboundKey::new(algorithm, key).expect("the suite's key size"));
        Box::new(move |nonce, associated, data| {
            let nonce = aead::Nonce::assume_unique_for_key(nonce);
            let size = key.open_in_place(nonce, aead::Aad::from(associated), data).ok()?.len();
            data.truncate(size);
            Some(())
        })
    }
}

fn ccm<C: AeadInOut<NonceSize = U12> + KeyInit + 'static>(key: &[u8]) -> Unseal {
    let cipher = C::new_from_slice(key).expect("the suite's key size");
    Box::new(move |nonce, associated, data| cipher.decrypt_in_place(&nonce.into(), associated, data).ok())
}

fn cbc<C: BlockCipherDecrypt + KeyInit + Clone + 'static>(key: &[u8]) -> Unchain {
    let cipher = C::new_from_slice(key).expect("the suite's key size");
    Box::new(move |iv, data| {
        let mode = cbc::Decryptor::inner_iv_slice_init(cipher.clone(), iv).ok()?;
        mode.decrypt_padded::<NoPadding>(data).ok().map(drop)
    })
}

impl RecordKey {
    /// Leaves what the record holds in `plain` and returns its type, if it is the `number`th under this key.
    pub fn open(&self, number: u64, record: &[u8], plain: &mut Vec<u8>) -> Option<u8> {
        let (header, body) = record.split_at(HEADER);
        let associated = |size: usize| {
            let mut bytes = [0; 13];
            bytes[..8].copy_from_slice(&number.to_be_bytes());
            bytes[8..11].copy_from_slice(&header[..3]);
            bytes[11..].copy_from_slice(&(size as u16).to_be_bytes());
            bytes
        };
        plain.clear();
        match self {
            Self::Tls13 { unseal, iv } => {
                plain.extend_from_slice(body);
                unseal(nonce(iv, number.to_be_bytes()), header, plain)
                    .filter(|()| header[0] == APPLICATION_DATA)?;
                plain.truncate(plain.iter().rposition(|&byte| byte != 0)? + 1);
                return plain.pop();
            }
            Self::Aead { unseal, iv, tag_size } => {
                let counter = number.to_be_bytes();
                let (counter, body) =
                    if iv.len() < 12 { body.split_first_chunk()? } else { (&counter, body) };
                plain.extend_from_slice(body);
                unseal(nonce(iv, *counter), &associated(body.len().checked_sub(*tag_size)?), plain)?;
            }
            Self::Cbc { unchain, mac, encrypts_then_macs } => {
                // The size without the tag, if the tag fits.
                let verify = |tagged: &[u8]| {
                    let size = tagged.len().checked_sub(mac.algorithm().digest_algorithm().output_len())?;
                    let mut digest = hmac::Context::with_key(mac);
                    digest.update(&associated(size));
                    digest.update(&tagged[..size]);
                    (digest.sign().as_ref() == &tagged[size..]).then_some(size)
                };
                let body = if *encrypts_then_macs { &body[..verify(body)?] } else { body };
                let (iv, blocks) = body.split_at_checked(BLOCK)?;
                plain.extend_from_slice(blocks);
                unchain(iv, plain)?;
                plain.truncate(plain.len().checked_sub(usize::from(*plain.last()?) + 1)?);
                if !encrypts_then_macs {
                    plain.truncate(verify(plain)?);
                }
            }
        }
        Some(header[0])
    }
}

fn nonce(iv: &[u8], counter: [u8; 8]) -> [u8; 12] {
    let mut nonce = [0; 12];
    nonce[..iv.len()].copy_from_slice(iv);
    nonce[4..].iter_mut().zip(counter).for_each(|(byte, counted)| *byte ^= counted);
    nonce
}
