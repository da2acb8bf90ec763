//! The arguments of a step, written in code much as a file has them.

use crate::scenario::Template;
use crate::wire::Value;

/// A map of fields, in which one that is `None` or an empty map is left out.
macro_rules! fields {
    ($($key:ident: $value:expr),* $(,)?) => {
        $crate::explore::fields::Fields::default()$(.with(stringify!($key), $value))*
    };
}

pub(super) use fields;

#[derive(Clone, Default)]
pub struct Fields(pub Vec<(&'static str, Template)>);

/// In an expectation, a field that must not be there.
pub struct Absent;

pub trait Written {
    fn written(self) -> Option<Template>;
}

impl Fields {
    pub fn with(mut self, key: &'static str, value: impl Written) -> Self {
        if let Some(value) = value.written() {
            self.0.retain(|(known, _)| *known != key);
            self.0.push((key, value));
        }
        self
    }

    /// `{ kind: { … } }`, or the bare word if there are no fields.
    pub fn packet(self, kind: &'static str) -> Template {
        match self.written() {
            Some(fields) => Template::map([(kind, fields)]),
            None => text(kind),
        }
    }
}

/// Text in which `$ns` and other names are filled in.
pub fn text(text: &str) -> Template {
    match text {
        "" => text.into(),
        _ => Template::interpolated(text).expect("the model's own text"),
    }
}

pub fn one_or_list(mut items: Vec<Template>) -> Template {
    if items.len() == 1 { items.remove(0) } else { Template::List(items) }
}

pub fn one_or_all_of(mut items: Vec<Template>) -> Template {
    if items.len() == 1 { items.remove(0) } else { Template::map([("all_of", Template::List(items))]) }
}

impl Written for Fields {
    fn written(self) -> Option<Template> {
        (!self.0.is_empty()).then(|| Template::map(self.0))
    }
}

impl Written for Template {
    fn written(self) -> Option<Template> {
        Some(self)
    }
}

impl Written for Absent {
    fn written(self) -> Option<Template> {
        Some(Template::Constant(Value::Null))
    }
}

impl Written for () {
    fn written(self) -> Option<Template> {
        None
    }
}

impl Written for &str {
    fn written(self) -> Option<Template> {
        Some(text(self))
    }
}

impl<T: Written> Written for Option<T> {
    fn written(self) -> Option<Template> {
        self?.written()
    }
}

impl<T: Written> Written for Vec<T> {
    fn written(self) -> Option<Template> {
        Some(Template::List(self.into_iter().filter_map(Written::written).collect()))
    }
}

macro_rules! written_as_shown {
    ($($type:ty),*) => {$(
        impl Written for $type {
            fn written(self) -> Option<Template> {
                Some(text(&self.to_string()))
            }
        }
    )*};
}

written_as_shown!(bool, u8, u16, u32, i32, usize, String);
