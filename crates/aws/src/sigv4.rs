//! Signature Version 4.

use std::fmt::{self, Write};

use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use http::header::{AUTHORIZATION, HOST};
use http::{HeaderMap, HeaderName, HeaderValue, Request, Uri};
use jiff::Timestamp;
use jiff::tz::Offset;
use parking_lot::Mutex;
use percent_encoding::{percent_decode_str, percent_encode};
use sha2::{Digest, Sha256};
use stepwell_models::uri::{COMPONENT, escape, escape_path};

use crate::Error;

const DATE: HeaderName = HeaderName::from_static("x-amz-date");
const TOKEN: HeaderName = HeaderName::from_static("x-amz-security-token");
const CONTENT_SHA256: HeaderName = HeaderName::from_static("x-amz-content-sha256");

/// How many signing keys one set of credentials keeps. A key serves one service in one region for a day.
const CACHED_KEYS: usize = 64;

/// What a signature is valid for.
#[derive(Clone, Copy)]
pub struct SigningScope<'a> {
    /// Such as `us-east-1`.
    pub region: &'a str,
    /// The service's signing name.
    pub service: &'a str,
    /// S3 signs the path just as it is sent, and wants the payload's hash in a header.
    pub like_s3: bool,
}

impl SigningScope<'_> {
    /// `20150830/us-east-1/lambda/aws4_request`.
    fn on_day_of(&self, time: &str) -> String {
        [&time[..8], "/", self.region, "/", self.service, "/aws4_request"].concat()
    }
}

/// An access key, and the signing keys derived from it.
pub struct Credentials {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    /// Each is ready to take a message, and is found by its credential scope.
    signing_keys: Mutex<Vec<(String, Hmac<Sha256>)>>,
}

impl Credentials {
    /// A key, which has a session token if it is temporary.
    pub fn new(access_key_id: &str, secret_access_key: &str, session_token: Option<&str>) -> Self {
        Self {
            access_key_id: access_key_id.to_owned(),
            secret_access_key: secret_access_key.to_owned(),
            session_token: session_token.map(str::to_owned),
            signing_keys: Mutex::default(),
        }
    }

    /// The public half of the key.
    pub fn access_key_id(&self) -> &str {
        &self.access_key_id
    }

    /// The secret half of the key.
    pub fn secret_access_key(&self) -> &str {
        &self.secret_access_key
    }

    /// The token of a temporary key.
    pub fn session_token(&self) -> Option<&str> {
        self.session_token.as_deref()
    }

    /// Signs `request`, with every header that it has.
    pub fn sign(&self, request: &mut Request<Bytes>, scope: SigningScope<'_>, now: Timestamp) -> Result<(), Error> {
        let time = basic_format(now);
        let payload_hash = Hex::of(Sha256::digest(request.body()).into());
        let host = request.uri().authority().map_or("", |authority| authority.as_str());
        let host = header_value(host)?;
        let headers = request.headers_mut();
        headers.entry(HOST).or_insert(host);
        headers.insert(DATE, header_value(&time)?);
        if let Some(token) = &self.session_token {
            headers.insert(TOKEN, header_value(token)?);
        }
        if scope.like_s3 {
            headers.insert(CONTENT_SHA256, header_value(payload_hash.as_str())?);
        }

        let credential_scope = scope.on_day_of(&time);
        let (signature, signed_headers) = self.signature(request, scope, &credential_scope, &time, &payload_hash);
        let authorization = [
            "AWS4-HMAC-SHA256 Credential=",
            &self.access_key_id,
            "/",
            &credential_scope,
            ", SignedHeaders=",
            &signed_headers,
            ", Signature=",
            signature.as_str(),
        ];
        request.headers_mut().insert(AUTHORIZATION, header_value(&authorization.concat())?);
        Ok(())
    }

    /// A URL with which anyone can `GET` `url` for a minute, if they send `headers`.
    pub(crate) fn presign(
        &self,
        url: &Uri,
        mut headers: HeaderMap,
        scope: SigningScope<'_>,
        now: Timestamp,
    ) -> Result<String, Error> {
        let time = basic_format(now);
        let credential_scope = scope.on_day_of(&time);
        headers.insert(HOST, header_value(url.authority().map_or("", |authority| authority.as_str()))?);
        let mut url = format!(
            "{url}&X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential={}&X-Amz-Date={time}&X-Amz-Expires=60\
             &X-Amz-SignedHeaders={}",
            escape(&format!("{}/{credential_scope}", self.access_key_id)),
            escape(&sorted_names(&headers).join(";")),
        );
        if let Some(token) = &self.session_token {
            _ = write!(url, "&X-Amz-Security-Token={}", escape(token));
        }
        let mut request = Request::get(&url).body(Bytes::new()).map_err(|error| Error::Invalid(error.to_string()))?;
        *request.headers_mut() = headers;
        let (signature, _) =
            self.signature(&request, scope, &credential_scope, &time, &Hex::of(Sha256::digest([]).into()));
        Ok(format!("{url}&X-Amz-Signature={}", signature.as_str()))
    }

    /// The signature, and the names of the headers that it covers.
    fn signature(
        &self,
        request: &Request<Bytes>,
        scope: SigningScope<'_>,
        credential_scope: &str,
        time: &str,
        payload_hash: &Hex,
    ) -> (Hex, String) {
        let (canonical, signed_headers) = canonical_request(request, scope, payload_hash.as_str());
        let canonical_hash = Hex::of(Sha256::digest(canonical).into());
        let mut mac = self.signing_key(credential_scope);
        for part in ["AWS4-HMAC-SHA256\n", time, "\n", credential_scope, "\n", canonical_hash.as_str()] {
            mac.update(part.as_bytes());
        }
        (Hex::of(mac.finalize().into_bytes().into()), signed_headers)
    }

    fn signing_key(&self, credential_scope: &str) -> Hmac<Sha256> {
        let mut cached = self.signing_keys.lock();
        if let Some((_, key)) = cached.iter().find(|(scope, _)| scope == credential_scope) {
            return key.clone();
        }
        let mut key = keyed(format!("AWS4{}", self.secret_access_key).as_bytes());
        for part in credential_scope.split('/') {
            key = keyed(&key.chain_update(part).finalize().into_bytes());
        }
        if cached.len() == CACHED_KEYS {
            cached.remove(0);
        }
        cached.push((credential_scope.to_owned(), key.clone()));
        key
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Credentials").field("access_key_id", &self.access_key_id).finish_non_exhaustive()
    }
}

/// The canonical request, and the names of the headers in it.
fn canonical_request(request: &Request<Bytes>, scope: SigningScope<'_>, payload_hash: &str) -> (Vec<u8>, String) {
    let mut target = String::with_capacity(512);
    target.push_str(request.method().as_str());
    target.push('\n');
    if scope.like_s3 {
        target.push_str(request.uri().path());
    } else {
        push_normalized_path(&mut target, request.uri().path());
    }
    target.push('\n');
    push_sorted_query(&mut target, request.uri().query().unwrap_or_default());
    target.push('\n');

    let mut canonical = target.into_bytes();
    let names = sorted_names(request.headers());
    for name in &names {
        canonical.extend_from_slice(name.as_bytes());
        for (index, value) in request.headers().get_all(*name).iter().enumerate() {
            canonical.push(if index == 0 { b':' } else { b',' });
            let words = value.as_bytes().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            for (index, word) in words.enumerate() {
                canonical.extend_from_slice(if index == 0 { b"" } else { b" " });
                canonical.extend_from_slice(word);
            }
        }
        canonical.push(b'\n');
    }
    let signed_headers = names.join(";");
    for part in ["\n", &signed_headers, "\n", payload_hash] {
        canonical.extend_from_slice(part.as_bytes());
    }
    (canonical, signed_headers)
}

fn sorted_names(headers: &HeaderMap) -> Vec<&str> {
    let mut names: Vec<&str> = headers.keys().map(HeaderName::as_str).collect();
    names.sort_unstable();
    names
}

/// Drops empty and dot segments, and escapes the already escaped path once more.
fn push_normalized_path(out: &mut String, path: &str) {
    let start = out.len();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => out.truncate(out[start..].rfind('/').map_or(start, |slash| start + slash)),
            _ => _ = write!(out, "/{}", escape_path(segment)),
        }
    }
    if out.len() == start || path.ends_with('/') {
        out.push('/');
    }
}

fn push_sorted_query(out: &mut String, query: &str) {
    let escape = |text| percent_encode(&percent_decode_str(text).collect::<Vec<_>>(), COMPONENT).to_string();
    let mut pairs = Vec::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        pairs.push((escape(key), escape(value)));
    }
    pairs.sort_unstable();
    for (index, (key, value)) in pairs.iter().enumerate() {
        _ = write!(out, "{}{key}={value}", if index == 0 { "" } else { "&" });
    }
}

/// `20150830T123600Z`.
fn basic_format(now: Timestamp) -> String {
    let now = Offset::UTC.to_datetime(now);
    let date = i32::from(now.year()) * 10_000 + i32::from(now.month()) * 100 + i32::from(now.day());
    let time = i32::from(now.hour()) * 10_000 + i32::from(now.minute()) * 100 + i32::from(now.second());
    let mut text = String::with_capacity("20150830T123600Z".len());
    _ = write!(text, "{date:08}T{time:06}Z");
    text
}

fn keyed(key: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(key).expect("HMAC takes a key of any length")
}

fn header_value(text: &str) -> Result<HeaderValue, Error> {
    HeaderValue::from_str(text)
        .map_err(|_| Error::Credentials("the access key, session token or region holds a control character".into()))
}

/// A digest in hexadecimal, on the stack.
struct Hex([u8; 64]);

impl Hex {
    fn of(digest: [u8; 32]) -> Self {
        let mut digits = [0; 64];
        hex::encode_to_slice(digest, &mut digits).expect("32 bytes are 64 digits");
        Self(digits)
    }

    fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("hexadecimal digits are ASCII")
    }
}
