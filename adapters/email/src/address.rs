//! Email addresses, in the one form in which they are compared.

/// The address in lower case, if it is a plain one: ASCII, with no quotes, spaces or routes.
pub(crate) fn normal_address(typed: &str) -> Option<String> {
    let is_plain = typed.chars().all(|c| c.is_ascii_graphic() && !"\"\\:%![]".contains(c));
    if is_plain && typed.parse::<lettre::Address>().is_ok() { Some(typed.to_lowercase()) } else { None }
}

/// What follows the last `@`, or else all of it.
pub(crate) fn domain_of(address: &str) -> &str {
    address.rsplit_once('@').map_or(address, |(_, domain)| domain)
}
