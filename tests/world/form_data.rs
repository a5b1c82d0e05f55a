//! Reads the `multipart/form-data` in which platforms take files.

use regex::bytes::Regex;

pub struct Part {
    pub name: String,
    pub file_name: Option<String>,
    pub bytes: Vec<u8>,
}

/// The body's first line is taken for the boundary.
pub fn parts(body: &[u8]) -> Vec<Part> {
    let boundary = String::from_utf8_lossy(body.split(|byte| *byte == b'\r').next().unwrap());
    let part = Regex::new(r#"(?s-u); name="(.*?)"(?:; filename="(.*?)")?(?:\r\n[^\r]+)*\r\n\r\n(.*)\r\n$"#).unwrap();
    let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
    let boundary = Regex::new(&regex::escape(&boundary)).unwrap();
    let found = boundary.split(body).filter_map(|piece| part.captures(piece));
    found
        .map(|found| Part {
            name: text(&found[1]),
            file_name: found.get(2).map(|name| text(name.as_bytes())),
            bytes: found[3].to_vec(),
        })
        .collect()
}
