//! Reads the fields of the Python release's records, whose types vary between its versions.

use jiff::Timestamp;
use serde_json::Value;
use sha2::{Digest, Sha256};

pub(super) fn fingerprint(text: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(text)[..12])
}

/// The fingerprints that are stored were made with sorted keys, and another order is no change.
pub(super) fn fingerprint_of_json(mut record: Value) -> String {
    record.sort_all_objects();
    fingerprint(record.to_string())
}

/// A field that holds a text or, as ids sometimes do, a number. An empty one holds nothing.
pub(super) fn text(field: &Value) -> Option<String> {
    match field {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// A column that holds JSON.
pub(super) fn parse_json(field: &Value) -> Value {
    field.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// A column that holds seconds since 1970.
pub(super) fn time(field: &Value) -> Option<Timestamp> {
    Timestamp::from_millisecond((field.as_f64()? * 1000.0) as i64).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_has_the_fingerprint_that_earlier_versions_stored() {
        let route = json!(["s", false, {"provider": "p", "model": "m"}]);
        assert_eq!(fingerprint_of_json(route), fingerprint(r#"["s",false,{"model":"m","provider":"p"}]"#));
    }
}
