//! One connection to a collector, over any of the three protocols.

use std::time::Duration;

use opentelemetry_otlp::tonic_types::transport::{Certificate, ClientTlsConfig, Identity};
use opentelemetry_otlp::{
    self as otlp, RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig,
};
use opentelemetry_sdk::error::OTelSdkError;
use opentelemetry_sdk::trace::{SpanData, SpanExporter as _};

use super::collector::{Collector, pem};
use super::convert::resource;
use super::http::{Client, Heard, Log};
use crate::error::{Error, Result};
use crate::settings::Protocol;
use crate::sys::net::is_loopback;

pub struct Exporter {
    inner: SpanExporter,
    log: Log,
    timeout: Duration,
}

/// What TLS uses beside the system's roots, as PEM.
struct Keys {
    authority: Option<String>,
    /// A client's certificate and its key.
    identity: Option<(String, String)>,
}

impl Keys {
    fn load() -> Result<Self> {
        let (certificate, key) = (pem("CLIENT_CERTIFICATE")?, pem("CLIENT_KEY")?);
        if certificate.is_some() != key.is_some() {
            return Err(Error::usage("a client certificate and its key go together")
                .hint("set both OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY"));
        }
        Ok(Self {
            authority: pem("CERTIFICATE")?,
            identity: certificate.zip(key),
        })
    }

    fn for_grpc(self) -> ClientTlsConfig {
        let config = match self.authority {
            Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        match self.identity {
            Some((certificate, key)) => config.identity(Identity::from_pem(certificate, key)),
            None => config,
        }
    }

    fn for_http(self, mut client: reqwest::ClientBuilder) -> Result<reqwest::ClientBuilder> {
        if let Some(pem) = self.authority {
            client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(pem.as_bytes())?);
        }
        if let Some((certificate, key)) = self.identity {
            let both = format!("{certificate}\n{key}");
            client = client.identity(reqwest::Identity::from_pem(both.as_bytes())?);
        }
        Ok(client)
    }
}

impl Exporter {
    /// It never repeats a request: what fails stays in the file for later.
    pub fn new(collector: &Collector, timeout: Duration) -> Result<Self> {
        let (url, log) = (&collector.url, Log::default());
        let keys = (url.scheme() == "https").then(Keys::load).transpose()?;
        let mut inner = if collector.protocol == Protocol::Grpc {
            let mut builder = SpanExporter::builder().with_tonic();
            if let Some(keys) = keys {
                builder = builder.with_tls_config(keys.for_grpc());
            }
            let builder = builder.with_retry_policy(RetryPolicy::disabled());
            aim(builder, collector, timeout).build()?
        } else {
            let client = Client(http_client(collector, keys)?, log.clone());
            let builder = SpanExporter::builder().with_http().with_http_client(client);
            let builder = builder.with_retry_policy(RetryPolicy::disabled());
            aim(builder, collector, timeout).build()?
        };
        inner.set_resource(&resource());
        Ok(Self {
            inner,
            log,
            timeout,
        })
    }

    pub async fn export(&self, batch: Vec<SpanData>) -> Heard {
        let outcome = tokio::time::timeout(self.timeout, self.inner.export(batch)).await;
        let mut heard = std::mem::take(&mut *self.log.heard());
        let failure = match outcome {
            Ok(Ok(())) => None,
            Ok(Err(OTelSdkError::InternalFailure(cause))) => Some(Error::new(cause)),
            Ok(Err(other)) => Some(other.into()),
            Err(_) => Some(Error::new(format!("no answer in {:?}", self.timeout))),
        };
        heard.failure = heard.failure.or(failure);
        heard
    }
}

fn aim<B: WithExportConfig>(builder: B, collector: &Collector, timeout: Duration) -> B {
    let protocol = match collector.protocol {
        Protocol::HttpProtobuf => otlp::Protocol::HttpBinary,
        Protocol::HttpJson => otlp::Protocol::HttpJson,
        Protocol::Grpc => otlp::Protocol::Grpc,
    };
    let builder = builder.with_protocol(protocol).with_timeout(timeout);
    builder.with_endpoint(collector.url.as_str())
}

fn http_client(collector: &Collector, keys: Option<Keys>) -> Result<reqwest::Client> {
    // A redirect would carry the headers' keys to another host.
    let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if is_loopback(&collector.url) {
        client = client.no_proxy();
    }
    let client = match keys {
        Some(keys) => keys.for_http(client)?,
        None => client.tls_certs_only([]),
    };
    Ok(client.build()?)
}
