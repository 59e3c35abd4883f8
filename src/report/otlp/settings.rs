//! Reads an export's settings from the standard `OTEL_*` variables. No error repeats a header or an address,
//! since either may hold a key.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use opentelemetry_proto::tonic::common::v1::KeyValue;
use percent_encoding::percent_decode_str;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::encoding::{OtlpEncoding, attribute};
use crate::report::fields::FieldValue;

const TRACES_PATH: &str = "/v1/traces";
const TRACES_ENDPOINT: &str = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";
const DEFAULT_TIMEOUT_MS: u64 = 10_000;
const DEFAULT_BATCH_SIZE: usize = 512;

/// Where and how spans are sent.
pub struct ExportSettings {
    /// The whole address to which batches are posted.
    pub url: Url,
    pub headers: HeaderMap,
    /// The time allowed for each request, or `None` for no limit.
    pub timeout: Option<Duration>,
    /// The encoding that the user chose, or `None` to find out which one the collector takes.
    pub encoding: Option<OtlpEncoding>,
    pub gzip: bool,
    pub batch_size: usize,
    /// The attributes that describe the sender of all the spans, such as `service.name`.
    pub resource: Vec<KeyValue>,
}

/// The environment, as a function that gives a variable's value unless it is unset or blank.
pub struct OtelVariables<'a>(pub &'a dyn Fn(&str) -> Option<String>);

/// A variable that is set. Its name is kept so that an error can point to it.
struct OtelVariable {
    name: String,
    value: String,
}

impl OtelVariables<'_> {
    /// Reads all the settings. `flag` is the value of `--otlp`, which wins over any variable for the address.
    pub fn settings(&self, flag: Option<&str>) -> Result<ExportSettings> {
        if let Some(OtelVariable { name, .. }) =
            self.exporter_option("CLIENT_CERTIFICATE").or(self.exporter_option("CLIENT_KEY"))
        {
            bail!("{name} is set, but client certificates are not supported; unset it, and send to a local collector");
        }
        Ok(ExportSettings {
            url: self.url(flag)?,
            headers: self.headers()?,
            timeout: self.timeout()?,
            encoding: self.encoding()?,
            gzip: self.gzip()?,
            batch_size: self.batch_size()?,
            resource: self.resource()?,
        })
    }

    /// The address to post to. The endpoint for traces is used as it is, and any other is made to end in `/v1/traces`.
    fn url(&self, flag: Option<&str>) -> Result<Url> {
        let given = flag.map(|value| OtelVariable { name: "--otlp".into(), value: value.into() });
        let OtelVariable { name, value } = given.or_else(|| self.exporter_option("ENDPOINT")).context(
            "say where to send: route-codex report export --otlp http://localhost:4318, or set \
             OTEL_EXPORTER_OTLP_ENDPOINT",
        )?;
        let url = Url::parse(value.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.with_context(|| format!("{name} is not an address such as http://localhost:4318"))?;
        if name != TRACES_ENDPOINT {
            let path = url.path().trim_end_matches('/');
            let path = format!("{}{TRACES_PATH}", path.strip_suffix(TRACES_PATH).unwrap_or(path));
            url.set_path(&path);
        }
        Ok(url)
    }

    fn headers(&self) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        let Some(variable) = self.exporter_option("HEADERS") else { return Ok(headers) };
        for (place, (name, value)) in (1..).zip(variable.pairs()?) {
            let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                bail!("entry {place} of {} has a character that a header cannot hold; remove it", variable.name);
            };
            value.set_sensitive(true);
            headers.append(name, value);
        }
        Ok(headers)
    }

    fn timeout(&self) -> Result<Option<Duration>> {
        let timeout = self.exporter_option("TIMEOUT").map(|timeout| timeout.parse("milliseconds, such as 10000"));
        let milliseconds = timeout.transpose()?.unwrap_or(DEFAULT_TIMEOUT_MS);
        Ok((milliseconds > 0).then(|| Duration::from_millis(milliseconds)))
    }

    fn encoding(&self) -> Result<Option<OtlpEncoding>> {
        let Some(OtelVariable { name, value }) = self.exporter_option("PROTOCOL") else { return Ok(None) };
        match value.to_lowercase().as_str() {
            "http/json" => Ok(Some(OtlpEncoding::Json)),
            "http/protobuf" => Ok(Some(OtlpEncoding::Protobuf)),
            _ => bail!(
                "{name} is {value:?}; set it to http/protobuf or http/json, and use the collector's HTTP port, \
                 usually 4318"
            ),
        }
    }

    fn gzip(&self) -> Result<bool> {
        let Some(OtelVariable { name, value }) = self.exporter_option("COMPRESSION") else { return Ok(false) };
        match value.to_lowercase().as_str() {
            "gzip" => Ok(true),
            "none" => Ok(false),
            _ => bail!("{name} is {value:?}; set it to gzip or none"),
        }
    }

    fn batch_size(&self) -> Result<usize> {
        let size = self.get("OTEL_BSP_MAX_EXPORT_BATCH_SIZE").map(|size| size.parse("a number of spans, such as 512"));
        Ok(size.transpose()?.map_or(DEFAULT_BATCH_SIZE, NonZeroUsize::get))
    }

    fn resource(&self) -> Result<Vec<KeyValue>> {
        let mut resource = BTreeMap::from([("service.name".to_owned(), env!("CARGO_PKG_NAME").to_owned())]);
        if let Some(variable) = self.get("OTEL_RESOURCE_ATTRIBUTES") {
            resource.extend(variable.pairs()?);
        }
        if let Some(service) = self.get("OTEL_SERVICE_NAME") {
            resource.insert("service.name".into(), service.value);
        }
        Ok(resource.into_iter().map(|(key, value)| attribute(&key, FieldValue::Text(value))).collect())
    }

    /// Looks up an option of the exporter. Its variable for traces wins over the general one.
    fn exporter_option(&self, option: &str) -> Option<OtelVariable> {
        self.get(&format!("OTEL_EXPORTER_OTLP_TRACES_{option}"))
            .or_else(|| self.get(&format!("OTEL_EXPORTER_OTLP_{option}")))
    }

    fn get(&self, name: &str) -> Option<OtelVariable> {
        Some(OtelVariable { name: name.into(), value: self.0(name)? })
    }
}

impl OtelVariable {
    /// Parses the value. `wanted` tells the user what to set if that fails.
    fn parse<T: std::str::FromStr>(&self, wanted: &str) -> Result<T> {
        self.value.parse().ok().with_context(|| format!("{} is {:?}; set it to {wanted}", self.name, self.value))
    }

    /// Parses a percent-encoded list such as `name=value,name=value`.
    fn pairs(&self) -> Result<Vec<(String, String)>> {
        let decode = |text: &str| Some(percent_decode_str(text.trim()).decode_utf8().ok()?.into_owned());
        let pair = |entry: &str| {
            let (key, value) = entry.split_once('=')?;
            Some((decode(key).filter(|key| !key.is_empty())?, decode(value)?))
        };
        let advice = "write name=value,name=value, with %2C for a comma in a value";
        (1..)
            .zip(self.value.split(',').filter(|entry| !entry.trim().is_empty()))
            .map(|(place, entry)| {
                pair(entry).with_context(|| format!("cannot read entry {place} of {}; {advice}", self.name))
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLAG: Option<&str> = Some("http://flag");

    fn read(flag: Option<&str>, variables: &[(&str, &str)]) -> Result<ExportSettings> {
        let find = |wanted: &str| {
            let wanted = wanted.trim_start_matches("OTEL_").trim_start_matches("EXPORTER_OTLP_");
            variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.to_string())
        };
        OtelVariables(&find).settings(flag)
    }

    #[test]
    fn the_flag_beats_the_endpoint_for_traces_which_is_used_as_it_is() {
        let both = [("ENDPOINT", "https://all/otel/"), ("TRACES_ENDPOINT", "https://traces/in")];
        for (flag, variables, url) in [
            (None, &both[..1], "https://all/otel/v1/traces"),
            (None, &both[..], "https://traces/in"),
            (Some(" HTTP://flag:4318 "), &both[..], "http://flag:4318/v1/traces"),
            (Some("http://flag/v1/traces/?team=a"), &[][..], "http://flag/v1/traces?team=a"),
        ] {
            assert_eq!(read(flag, variables).unwrap().url.as_str(), url);
        }
        for flag in [None, Some("localhost:4318"), Some("grpc://flag"), Some("")] {
            assert!(read(flag, &[]).err().unwrap().to_string().contains("http://localhost:4318"));
        }
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        let variables = [
            ("HEADERS", " Authorization = Basic%20YQ== , team=a+b%2Cc,"),
            ("RESOURCE_ATTRIBUTES", "service.name=second,team=caf%C3%A9"),
            ("SERVICE_NAME", "first"),
            ("PROTOCOL", "grpc"),
            ("TRACES_PROTOCOL", "HTTP/JSON"),
            ("COMPRESSION", "GZIP"),
            ("TIMEOUT", "0"),
        ];
        let settings = read(FLAG, &variables).unwrap();
        assert_eq!(settings.headers["authorization"], "Basic YQ==");
        assert_eq!(settings.headers["team"], "a+b,c");
        let resource = [("service.name", "first"), ("team", "café")];
        assert_eq!(settings.resource, resource.map(|(key, value)| attribute(key, FieldValue::Text(value.into()))));
        assert_eq!(settings.encoding, Some(OtlpEncoding::Json));
        assert!(settings.gzip);
        assert_eq!(settings.timeout, None);
    }

    #[test]
    fn an_unsupported_value_names_its_variable_and_no_secret() {
        for variable in [
            ("PROTOCOL", "grpc"),
            ("TRACES_PROTOCOL", "protobuf"),
            ("TIMEOUT", "10s"),
            ("COMPRESSION", "zstd"),
            ("CLIENT_KEY", "key.pem"),
            ("BSP_MAX_EXPORT_BATCH_SIZE", "0"),
            ("RESOURCE_ATTRIBUTES", "=a"),
            ("HEADERS", "Authorization: Bearer SECRET"),
            ("HEADERS", "Authorization: Basic SECRET=="),
            ("HEADERS", "key=SECRET%0D%0Aother: header"),
        ] {
            let error = format!("{:#}", read(FLAG, &[variable]).err().unwrap());
            assert!(error.contains(variable.0), "{error}");
            assert!(!error.contains("SECRET"), "{error}");
        }
    }
}
