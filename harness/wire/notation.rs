//! What the way in which a scalar was written says about its type, and so about what it equals.

use bytes::Bytes;

use super::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// A number or a truth, written without quotes.
    Bare,
    /// What would be one, written in quotes.
    Quoted,
    JsonString,
    /// A JSON number, `true` or `false`.
    JsonLiteral,
}

/// What a scalar is where types count.
#[derive(Clone, Copy)]
enum Literal {
    Truth(bool),
    Whole(i128),
    Fraction(f64),
}

impl Literal {
    /// A truth, or a number in hex, in binary or as JSON writes it. So `007` is none.
    fn of(text: &str) -> Option<Self> {
        match text {
            "true" | "True" | "TRUE" => Some(Self::Truth(true)),
            "false" | "False" | "FALSE" => Some(Self::Truth(false)),
            _ if is_radix(text) => Value::text(text).as_int().map(|number| Self::Whole(number.into())),
            _ if is_json_number(text) => {
                text.parse().map(Self::Whole).or_else(|_| text.parse().map(Self::Fraction)).ok()
            }
            _ => None,
        }
    }

    fn equals(self, other: Self) -> bool {
        match (self, other) {
            (Self::Truth(a), Self::Truth(b)) => a == b,
            (Self::Whole(a), Self::Whole(b)) => a == b,
            (Self::Fraction(a), Self::Fraction(b)) => a == b,
            (Self::Whole(a), Self::Fraction(b)) | (Self::Fraction(b), Self::Whole(a)) => a as f64 == b,
            _ => false,
        }
    }
}

fn is_radix(text: &str) -> bool {
    ["0x", "0X", "0b"].iter().any(|prefix| text.starts_with(prefix))
}

fn is_json_number(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        && text.ends_with(|last: char| last.is_ascii_digit())
        && text.parse::<serde_json::Number>().is_ok()
}

impl Value {
    /// A scalar of a user's file. Only text that reads as a number or a truth remembers whether it had quotes.
    pub fn written(text: &str, quoted: bool) -> Self {
        let bytes = Bytes::copy_from_slice(text.as_bytes());
        match Literal::of(text) {
            None => Self::Bytes(bytes),
            Some(_) => Self::Spelled(bytes, if quoted { Notation::Quoted } else { Notation::Bare }),
        }
    }

    pub fn notation(&self) -> Option<Notation> {
        if let Self::Spelled(_, notation) = self { Some(*notation) } else { None }
    }

    pub fn is_from_json(&self) -> bool {
        matches!(self.notation(), Some(Notation::JsonString | Notation::JsonLiteral))
    }

    /// A JSON string or truth is none, whatever it reads as.
    pub fn as_number(&self) -> Option<f64> {
        match (self.notation(), self.literal()) {
            (Some(Notation::JsonString), _) | (Some(Notation::JsonLiteral), Some(Literal::Truth(_))) => None,
            _ => self.as_int().map(|number| number as f64).or_else(|| self.as_str()?.parse().ok()),
        }
    }

    fn literal(&self) -> Option<Literal> {
        match self {
            Self::Bool(truth) => Some(Literal::Truth(*truth)),
            Self::Int(number) => Some(Literal::Whole((*number).into())),
            Self::Spelled(_, Notation::Quoted | Notation::JsonString) => None,
            _ => Literal::of(self.as_str()?),
        }
    }

    /// Whether `self`, as a user wrote it, stands for `seen`, whose type decides how to read it.
    pub fn stands_for(&self, seen: &Value) -> bool {
        match (self, seen) {
            (Self::Digest { .. }, Self::Bytes(_) | Self::Spelled(..)) => seen.stands_for(self),
            (_, Self::Spelled(_, Notation::JsonLiteral)) => {
                self.literal().zip(seen.literal()).is_some_and(|(wanted, seen)| wanted.equals(seen))
            }
            (_, Self::Spelled(text, Notation::JsonString)) => self.as_json_string() == Some(text),
            (_, Self::Int(_) | Self::Bool(_))
            | (Self::Int(_) | Self::Bool(_), Self::Spelled(_, Notation::Bare)) => {
                self.as_int().is_some_and(|number| seen.as_int() == Some(number))
            }
            // A number stands for the bytes that sending it would give.
            (_, Self::Bytes(text) | Self::Spelled(text, _)) => self.as_bytes().as_ref() == Some(text),
            (Self::Bytes(text) | Self::Spelled(text, _), Self::Digest { length, crc }) => {
                text.len() == *length && crc32fast::hash(text) == *crc
            }
            (Self::List(wanted), Self::List(items)) => {
                wanted.len() == items.len()
                    && wanted.iter().zip(items).all(|(wanted, item)| wanted.stands_for(item))
            }
            (Self::Map(wanted), Self::Map(map)) => {
                wanted.len() == map.len()
                    && wanted
                        .iter()
                        .all(|(key, wanted)| map.get(key).is_some_and(|item| wanted.stands_for(item)))
            }
            _ => self == seen,
        }
    }

    /// None for what JSON would take for a number or a truth. It has no hex, so `0x1f` may well mean a string.
    fn as_json_string(&self) -> Option<&Bytes> {
        match self.notation() {
            Some(Notation::Bare) if !self.as_str().is_some_and(is_radix) => None,
            _ => self.as_text(),
        }
    }

    /// `==` in an expression. Two texts are compared as text; as numbers, only if one of them is certainly a number.
    pub fn equals(&self, other: &Value) -> bool {
        let is_bare = |value: &Value| value.notation() == Some(Notation::Bare);
        match (self, other) {
            _ if other.is_from_json() => self.stands_for(other),
            _ if self.is_from_json() => other.stands_for(self),
            (Self::Int(_) | Self::Bool(_), _) => other.stands_for(self),
            _ if is_bare(self) && is_bare(other) && self.as_int().is_some() => {
                self.as_int() == other.as_int()
            }
            (Self::List(left), Self::List(right)) => {
                left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left.equals(right))
            }
            _ => self.stands_for(other),
        }
    }
}
