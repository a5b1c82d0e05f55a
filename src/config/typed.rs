//! Reads settings into the structs that each crate has for them.
//!
//! A field that is a struct is a section of `config.yaml`, and every other field is one setting. A setting that is
//! missing or blank keeps its default, so each struct needs `#[serde(default)]`. An error names the setting.
//!
//! A section that holds no keys, as in `memory: true`, keeps its defaults. Such a value is refused for a struct that
//! is inside an `Option`, a map or a list.

use std::{
    collections::{BTreeSet, HashMap},
    fmt::Display,
    vec,
};

use anyhow::Result;
use hermes_adapter::{Platform, Vars};
use hermes_types::{API_SERVER, TERMINAL, WEBHOOK};
use serde::{
    Deserialize,
    de::{
        self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Unexpected, Visitor,
        value::{MapAccessDeserializer, SeqDeserializer},
    },
};
use serde_json::Value;

use crate::{
    lenient::{as_bool, as_list, as_number, as_text, is_set},
    wrong_value::{Source, WrongValue},
};

/// The name under which scheduled jobs stand among the platforms.
pub const JOBS: &str = "cron";
/// What is no chat platform, and is named like one in the settings.
pub const OTHER_SOURCES: [&str; 4] = [TERMINAL, JOBS, API_SERVER, WEBHOOK];
pub(crate) const BY_PLATFORM: &str = "ByPlatform";

/// A section with a key for each platform, and for each of [`OTHER_SOURCES`].
#[derive(Clone, Deserialize)]
pub struct ByPlatform<T>(pub HashMap<String, T>);

impl<T> Default for ByPlatform<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

/// Reads variables. `T` has `#[serde(rename_all = "SCREAMING_SNAKE_CASE")]`.
pub fn read_variables<T: DeserializeOwned>(vars: &Vars) -> Result<T> {
    read_prefixed_variables(vars, "")
}

pub(crate) fn read_prefixed_variables<T: DeserializeOwned>(vars: &Vars, prefix: &str) -> Result<T> {
    let fields: Value = vars.iter().filter_map(|(name, value)| Some((name.strip_prefix(prefix)?, value))).collect();
    Reader::new(&fields, prefix, Source::Variables).read()
}

/// Reads a section that may come from another file than `config.yaml`, so an error names no file.
pub fn read_section<T: DeserializeOwned>(section: &Value) -> Result<T> {
    Reader::new(section, "", Source::AnyFile).read()
}

/// Deserializes one setting or section.
#[derive(Clone)]
pub(crate) struct Reader<'a> {
    pub value: &'a Value,
    /// The same section under `gateway:`. Its keys count where `value` lacks them.
    pub under_gateway: &'a Value,
    /// The whole name, for errors.
    pub name: String,
    pub source: Source,
    pub platforms: &'static [Platform],
    /// Whether a struct keeps its defaults if the value holds no keys.
    pub is_section: bool,
}

/// The keys of a struct or a map, with their values.
struct Fields<'a> {
    remaining: vec::IntoIter<(&'a str, Reader<'a>)>,
    current: Option<Reader<'a>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// What is wrong with a value, before it is known whose value that is.
    #[error("{0}")]
    Unnamed(String),
    #[error("{0}")]
    Named(WrongValue),
}

impl de::Error for Error {
    fn custom<T: Display>(complaint: T) -> Self {
        Self::Unnamed(complaint.to_string())
    }

    fn unknown_variant(word: &str, variants: &'static [&'static str]) -> Self {
        // YAML reads a bare `off` as false, so a choice may have these two as aliases.
        let mut choices = variants.to_vec();
        choices.retain(|choice| !["true", "false"].contains(choice));
        let last = choices.pop().unwrap_or_default();
        let others = if choices.is_empty() { String::new() } else { format!("{} or ", choices.join(", ")) };
        Self::Unnamed(format!("`{word}`, expected {others}{last}"))
    }
}

impl<'a> Reader<'a> {
    pub(crate) fn new(value: &'a Value, name: &str, source: Source) -> Self {
        Self { value, under_gateway: &Value::Null, name: name.into(), source, platforms: &[], is_section: true }
    }

    pub(crate) fn read<T: DeserializeOwned>(self) -> Result<T> {
        Ok(T::deserialize(self.clone()).map_err(|error| self.named(error))?)
    }

    /// A reader for a value that is no section, such as an item of this list.
    fn with_value<'b>(&self, value: &'b Value) -> Reader<'b> {
        Reader { platforms: self.platforms, is_section: false, ..Reader::new(value, &self.name, self.source) }
    }

    fn name_of(&self, key: &str) -> String {
        let has_dot = self.source != Source::Variables && !self.name.is_empty();
        format!("{}{}{key}", self.name, if has_dot { "." } else { "" })
    }

    /// The keys that are set, here or under `gateway:`.
    fn set_fields(&self, is_wanted: impl Fn(&str) -> bool) -> Fields<'a> {
        let sections = [self.value, self.under_gateway].into_iter().filter_map(Value::as_object);
        let keys: BTreeSet<&str> = sections.flat_map(|section| section.keys()).map(String::as_str).collect();
        let mut fields = Vec::new();
        for key in keys {
            let under_gateway = &self.under_gateway[key];
            let value = if is_set(&self.value[key]) { &self.value[key] } else { under_gateway };
            if is_set(value) && is_wanted(key) {
                fields.push((key, Self { value, under_gateway, name: self.name_of(key), ..*self }));
            }
        }
        Fields { remaining: fields.into_iter(), current: None }
    }

    /// The keys as they are written, the blank ones too.
    fn all_fields(&self) -> Fields<'a> {
        let mut fields = Vec::new();
        for (key, value) in self.value.as_object().into_iter().flatten() {
            fields.push((key.as_str(), Reader { name: self.name_of(key), ..self.with_value(value) }));
        }
        Fields { remaining: fields.into_iter(), current: None }
    }

    fn named(&self, error: Error) -> Error {
        let Error::Unnamed(complaint) = error else { return error };
        let is_variable = self.source == Source::Variables;
        let text = if is_variable { Some(self.value.as_str().unwrap_or_default().to_owned()) } else { None };
        Error::Named(WrongValue { name: self.name.clone(), source: self.source, text, complaint })
    }
}

impl<'de> MapAccess<'de> for Fields<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        let Some((key, reader)) = self.remaining.next() else { return Ok(None) };
        self.current = Some(reader);
        seed.deserialize(key.into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let reader = self.current.take().ok_or_else(|| Error::Unnamed("a value has no key".into()))?;
        seed.deserialize(reader.clone()).map_err(|error| reader.named(error))
    }
}

macro_rules! read_numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match as_number(self.value) {
                Some(number) => self.with_value(&number.into()).deserialize_any(visitor),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(truth) => visitor.visit_bool(*truth),
            Value::Number(number) => number.clone().deserialize_any(visitor).map_err(de::Error::custom),
            Value::String(text) => visitor.visit_str(text),
            Value::Array(items) => {
                SeqDeserializer::new(items.iter().map(|item| self.with_value(item))).deserialize_any(visitor)
            }
            Value::Object(_) => visitor.visit_map(self.all_fields()),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match as_bool(self.value) {
            Some(truth) => visitor.visit_bool(truth),
            None => self.deserialize_any(visitor),
        }
    }

    read_numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f32);
    read_numbers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_f64);

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Number(number) => visitor.visit_string(number.to_string()),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(Self { is_section: false, ..self }) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Error> {
        if name != BY_PLATFORM {
            return visitor.visit_newtype_struct(self);
        }
        let is_platform = |key: &str| OTHER_SOURCES.contains(&key) || self.platforms.iter().any(|it| it.name == key);
        visitor.visit_newtype_struct(MapAccessDeserializer::new(self.set_fields(is_platform)))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = match self.value {
            Value::String(text) if self.source == Source::Variables => {
                Some(Vars::items(text).map(Value::from).collect())
            }
            value => as_list(value),
        };
        match items {
            Some(items) => self.with_value(&Value::Array(items)).deserialize_any(visitor),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Array(items) if items.is_empty() => visitor.visit_map(self.all_fields()),
            // The error leaves the text out, because it may be a header or a variable that holds a secret.
            Value::String(_) => Err(de::Error::invalid_type(Unexpected::Other("string"), &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.is_section || self.value.is_object() {
            visitor.visit_map(self.set_fields(|_| true))
        } else {
            self.deserialize_map(visitor)
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let word = as_text(self.value).ok_or_else(|| Error::Unnamed("expected a single value".into()))?;
        visitor.visit_enum(word.trim().to_lowercase().into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i128 u128 char str bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}

impl IntoDeserializer<'_, Error> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
