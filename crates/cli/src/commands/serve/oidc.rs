//! The flags for signing in with OpenID Connect.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use interlog_core::access::Grant;
use interlog_engine::access::SignInSettings;
use interlog_oidc::{Provider, Settings};
use interlog_web::Site;

/// It has no flag, which would show it in the list of processes.
const SECRET_VARIABLE: &str = "INTERLOG_OIDC_CLIENT_SECRET";

#[derive(clap::Args)]
#[command(next_help_heading = "Sign-in")]
pub struct OidcArgs {
    /// Let people sign in at this OpenID Connect provider, and take its JWTs
    #[arg(long, env = "INTERLOG_OIDC_ISSUER", value_name = "URL", requires_all = ["oidc_client_id", "oidc_role"])]
    pub oidc_issuer: Option<String>,
    /// The provider's name for this ledger
    #[arg(long, env = "INTERLOG_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// A file with the client's secret. Or set INTERLOG_OIDC_CLIENT_SECRET
    #[arg(long, env = "INTERLOG_OIDC_CLIENT_SECRET_FILE", value_name = "FILE", requires = "oidc_issuer")]
    oidc_client_secret_file: Option<PathBuf>,
    /// Who gets a role: ROLE=group:NAME, ROLE=ADDRESS, ROLE=*@DOMAIN or ROLE=oidc:SUBJECT. Repeat it, or separate with
    /// commas. The first that matches counts, and whoever matches none gets nothing
    #[arg(
        long,
        env = "INTERLOG_OIDC_ROLE",
        value_name = "ROLE=WHO",
        value_delimiter = ',',
        requires = "oidc_issuer"
    )]
    oidc_role: Vec<Grant>,
    /// What to ask the provider for, beside openid. Some need `email,groups`
    #[arg(
        long,
        env = "INTERLOG_OIDC_SCOPES",
        value_name = "NAMES",
        value_delimiter = ',',
        default_value = "email"
    )]
    oidc_scopes: Vec<String>,
    /// The claim with a person's groups, such as realm_access.roles
    #[arg(long, env = "INTERLOG_OIDC_GROUPS_CLAIM", value_name = "NAME", default_value = "groups")]
    oidc_groups_claim: String,
    /// What a JWT for the API must have in `aud` [default: the client's id]
    #[arg(long, env = "INTERLOG_OIDC_AUDIENCE", value_name = "NAME", requires = "oidc_issuer")]
    oidc_audience: Option<String>,
    /// Take an address that comes with no `email_verified`. Only for a provider at which nobody chooses their own
    #[arg(long, env = "INTERLOG_OIDC_TRUST_ADDRESSES")]
    oidc_trust_addresses: bool,
    /// How long a sign-in lasts. The provider is not asked again meanwhile
    #[arg(long, env = "INTERLOG_OIDC_LIFETIME", value_name = "DURATION", default_value = "12h", value_parser = super::period)]
    oidc_lifetime: Duration,
}

impl OidcArgs {
    pub fn settings(self, site: &Site) -> anyhow::Result<Option<SignInSettings>> {
        let client_secret = self.secret()?;
        let Some((issuer, client_id)) = self.oidc_issuer.zip(self.oidc_client_id) else { return Ok(None) };
        let mut settings = Settings::new(issuer.trim().into(), client_id.trim().into(), site.callback());
        settings.client_secret = client_secret;
        settings.audience = self.oidc_audience.unwrap_or(settings.audience);
        (settings.scopes, settings.groups_claim) = (self.oidc_scopes, self.oidc_groups_claim);
        settings.trusts_addresses = self.oidc_trust_addresses;
        let mut sign_in = SignInSettings::new(Provider::new(settings)?, self.oidc_role);
        sign_in.lifetime = self.oidc_lifetime;
        Ok(Some(sign_in))
    }

    fn secret(&self) -> anyhow::Result<Option<String>> {
        let variable =
            std::env::var(SECRET_VARIABLE).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
        let Some(file) = &self.oidc_client_secret_file else { return Ok(variable) };
        ensure!(
            variable.is_none(),
            "give the client's secret in a file or in {SECRET_VARIABLE}, and not both"
        );
        let text =
            std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        let secret = text.trim_start_matches('\u{feff}').trim();
        ensure!(
            secret.lines().count() == 1,
            "{} must hold the client's secret, and nothing else",
            file.display()
        );
        Ok(Some(secret.to_owned()))
    }
}
