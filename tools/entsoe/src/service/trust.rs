//! Which certificate authorities a secure connection trusts, and what to say when none vouches for
//! the service.

use std::sync::Arc;

use rustls::CertificateError;
use rustls::pki_types::CertificateDer;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// The system's root certificates, among which a company puts its proxy's, and Mozilla's, for a
/// system that has none.
pub(super) struct Trust {
    roots: Vec<CertificateDer<'static>>,
    system_count: usize,
    /// Why some of the system's could not be read. That matters only once a certificate is
    /// refused.
    unreadable: Option<String>,
}

impl Trust {
    /// Where `SSL_CERT_FILE` or `SSL_CERT_DIR` is set, it names the system's roots.
    pub fn load() -> Self {
        let system = rustls_native_certs::load_native_certs();
        Self {
            system_count: system.certs.len(),
            unreadable: system.errors.first().map(ToString::to_string),
            roots: [&system.certs, webpki_root_certs::TLS_SERVER_ROOT_CERTS].concat(),
        }
    }

    #[allow(
        deprecated,
        reason = "rustls deprecates ring only for its lack of post-quantum algorithms"
    )]
    pub fn config(&self) -> TlsConfig {
        let roots = self
            .roots
            .iter()
            .map(|root| Certificate::from_der(root).to_owned());
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        TlsConfig::builder()
            .root_certs(RootCerts::from(roots))
            .unversioned_rustls_crypto_provider(cryptography)
            .build()
    }

    /// What went wrong with a handshake, and how to mend it.
    pub fn explain(&self, error: &rustls::Error) -> String {
        let advice = match error {
            // A bad signature comes from an authority that only shares its name with a trusted one.
            rustls::Error::InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::BadSignature,
            ) => self.advice_on_roots(),
            rustls::Error::InvalidCertificate(_) => {
                "check the base URL, and this machine's clock".into()
            }
            _ => "check the base URL".into(),
        };
        format!("no secure connection could be made ({error}); {advice}")
    }

    fn advice_on_roots(&self) -> String {
        let system = self.system_count;
        let built_in = self.roots.len() - system;
        let mut advice = format!(
            "no trusted root signed it ({system} of the system, {built_in} built in). \
             Behind a company proxy, add its root certificate to the system's, \
             or name its PEM file in SSL_CERT_FILE"
        );
        if let Some(cause) = &self.unreadable {
            advice += &format!(". Some roots were not read: {cause}");
        }
        advice
    }
}

/// The TLS error inside a failed request. A handshake's error comes wrapped in an I/O error.
pub(super) fn tls_error(error: &ureq::Error) -> Option<&rustls::Error> {
    match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref()?.downcast_ref(),
        _ => None,
    }
}
