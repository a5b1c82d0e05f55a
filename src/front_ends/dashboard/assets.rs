//! The script, the style sheet and the icon, which are compiled in.

use std::sync::LazyLock;

use axum::{
    extract::Path,
    http::header,
    response::{IntoResponse, Response},
};

use crate::{failure::Failure, version::version_of};

macro_rules! asset {
    ($name:literal, $kind:literal) => {
        ($name, $kind, include_str!(concat!("../../../templates/dashboard/assets/", $name)))
    };
}

const ASSETS: [(&str, &str, &str); 3] = [
    asset!("dashboard.js", "text/javascript; charset=utf-8"),
    asset!("dashboard.css", "text/css; charset=utf-8"),
    asset!("logo.svg", "image/svg+xml"),
];

/// It is a part of each asset's address, so a browser may keep them for good.
pub(crate) static VERSION: LazyLock<String> = LazyLock::new(|| version_of(ASSETS));

pub(crate) async fn show(Path(name): Path<String>) -> Result<Response, Failure> {
    let (_, kind, text) = ASSETS.into_iter().find(|(own, ..)| *own == name).ok_or_else(Failure::not_found)?;
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000, immutable")], text).into_response())
}
