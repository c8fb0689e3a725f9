//! `interlog serve`

mod limits;
pub(super) mod logs;
mod notifier;
mod oidc;
mod store;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail};
use interlog_core::model::{PutPolicyRequest, Role};
use interlog_core::{LEDGER_ACTOR, Principal};
use interlog_engine::Ledger;
use interlog_server::{Server, TlsFiles};
use interlog_web::Site;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::notifier::Notifier;
use self::store::Unopened;
use crate::interrupt::Interrupts;
use crate::storage::StorageArgs;
use crate::{flags, output, runtimes, settings_file};

#[derive(clap::Parser)]
pub struct ServeArgs {
    #[command(flatten)]
    storage: StorageArgs,
    /// The address to listen on. Any but loopback needs a token
    #[arg(long, env = "INTERLOG_LISTEN", default_value = "127.0.0.1:7420", value_name = "ADDR", value_parser = address)]
    pub listen: SocketAddr,
    /// Where people reach the ledger, such as https://example.com/interlog/. Pages, cookies and links then work there
    #[arg(long, env = "INTERLOG_PUBLIC_URL", value_name = "URL")]
    public_url: Option<Site>,
    /// Serve TLS with this PEM certificate chain
    #[arg(long, env = "INTERLOG_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, env = "INTERLOG_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A web origin whose pages may call the API. Repeat it, or separate with commas
    #[arg(long, env = "INTERLOG_ALLOW_ORIGIN", value_name = "URL", value_delimiter = ',')]
    allow_origin: Vec<String>,
    /// Let a ledger with no token serve requests that a proxy on this machine passes on
    #[arg(long, env = "INTERLOG_ALLOW_PROXY")]
    allow_proxy: bool,
    /// Close an idle HTTP/1 connection after this long. Keep it above a load balancer's own
    #[arg(long, env = "INTERLOG_IDLE_TIMEOUT", default_value = "11m", value_name = "DURATION", value_parser = period)]
    idle_timeout: Duration,
    /// Put this policy in force at the start, unless it is already
    #[arg(long, env = "INTERLOG_POLICY", value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Send notices by the channels of this file, as `interlog notify` does
    #[arg(long, env = "INTERLOG_NOTIFY", value_name = "FILE")]
    notify: Option<PathBuf>,
    /// Erase each session once it has had no event for this long, such as 90d
    #[arg(long, env = "INTERLOG_RETAIN", value_name = "DURATION", value_parser = retention)]
    retain: Option<Duration>,
    /// How long a stream stays silent
    #[arg(long, env = "INTERLOG_HEARTBEAT", default_value = "15s", value_name = "DURATION", value_parser = period)]
    heartbeat: Duration,
    /// What to log on stderr: off, error, warn, info or debug. Logs never hold payloads
    #[arg(long, env = "INTERLOG_LOG", default_value = "info", value_name = "LEVEL")]
    pub log: tracing::level_filters::LevelFilter,
    #[command(flatten)]
    oidc: oidc::OidcArgs,
    #[command(flatten)]
    database: store::DatabaseArgs,
    #[command(flatten)]
    limits: limits::Limits,
}

/// A ledger that is being served.
pub struct Running {
    url: String,
    ledger: Ledger,
    interrupts: Interrupts,
    stop: CancellationToken,
    serving: JoinHandle<()>,
    notifier: Option<Notifier>,
}

pub async fn run(args: ServeArgs) -> anyhow::Result<()> {
    let running = start(args, runtimes::for_other_cores()?).await?;
    output::line(format_args!("interlog listening on {}", running.url())).or_else(output::unless_closed)?;
    running.run_until_signal().await
}

/// Everything that can fail without the data folder comes first, so that such a failure leaves it untouched.
pub async fn start(args: ServeArgs, helpers: Vec<Handle>) -> anyhow::Result<Running> {
    logs::init(args.log);
    let config =
        interlog_engine::Config { retain: args.retain, heartbeat: args.heartbeat, ..args.limits.engine() };
    let policy = args.policy.as_deref().map(settings_file::policy).transpose()?;
    let notices = args.notify.as_deref().map(settings_file::notifier).transpose()?;
    let has_address = args.public_url.is_some() || !args.listen.ip().is_unspecified();
    if !has_address && notices.as_ref().is_some_and(|notices| !notices.has_public_url()) {
        bail!("--notify needs --public-url, the address to which its links lead");
    }
    let store = Unopened::inspect(args.storage.storage()?, &args.database, &config.limits).await?;
    let has_sign_in = args.oidc.oidc_issuer.is_some();
    let is_open = !has_sign_in && store.is_open().await?;
    if is_open && !args.listen.ip().is_loopback() {
        bail!(
            "a ledger with no token serves loopback only, and {} is not. Make a token first:\n\
             interlog token create {} --name NAME --role admin",
            args.listen.ip(),
            store.flag(),
        );
    }
    let server = Server::bind(interlog_server::Config {
        listen: args.listen,
        tls: args.tls_cert.zip(args.tls_key).map(|(cert, key)| TlsFiles { cert, key }),
        allowed_origins: args.allow_origin.into_iter().filter(|origin| !origin.is_empty()).collect(),
        max_connections: args.limits.connections(),
    })?;
    let site = match args.public_url {
        Some(site) => site,
        None if !has_sign_in => Site::default(),
        None if args.listen.ip().is_loopback() => server.url().parse().map_err(anyhow::Error::msg)?,
        None => {
            bail!("--oidc-issuer needs --public-url, the address to which the provider sends people back")
        }
    };
    let sign_in = args.oidc.settings(&site)?;
    let server =
        server.allowing_proxy(args.allow_proxy).with_idle_timeout(args.idle_timeout).under(site.path());
    let (data, store) = (store.to_string(), store.open().await?);
    let interrupts = Interrupts::catch()?;
    let ledger = Ledger::start(store, config).await;
    ledger.engine().limit_tokens(args.limits.of_tokens());
    if let Some(sign_in) = sign_in {
        ledger.engine().access().set_up_sign_in(sign_in).await.context("sign-in cannot be set up")?;
        tracing::info!(redirect_uri = site.callback(), "people sign in through the identity provider");
    }
    if let Some(policy) = policy {
        let request = PutPolicyRequest::new(policy.describe().text);
        let applied = ledger.engine().put_policy(&Principal::new(LEDGER_ACTOR, Role::Admin), request).await;
        applied.context("the policy cannot be applied")?;
    }

    let url = server.url();
    tracing::info!(%url, %data, "serving");
    if is_open {
        tracing::warn!(
            "this ledger has no token: it is open to every program on this machine, and serves loopback only"
        );
    }
    let notifier = match notices {
        Some(notices) => {
            Some(Notifier::start(notices, ledger.engine().clone(), site.url().unwrap_or(url.clone())).await?)
        }
        None => None,
    };
    let stop = CancellationToken::new();
    let pages = interlog_web::routes_at(ledger.clone(), site);
    let serving =
        tokio::spawn(server.helped_by(helpers).serve(ledger.clone(), pages, stop.clone().cancelled_owned()));
    Ok(Running { url, ledger, interrupts, stop, serving, notifier })
}

impl Running {
    /// Where clients reach it.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The ledger itself.
    pub const fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Serves until Ctrl-C or SIGTERM, and then stops.
    pub async fn run_until_signal(mut self) -> anyhow::Result<()> {
        self.interrupts.next().await;
        self.stop().await
    }

    /// Ends the streams, lets calls finish, and closes the store.
    pub async fn stop(self) -> anyhow::Result<()> {
        if let Some(notifier) = self.notifier {
            notifier.stop().await;
        }
        self.stop.cancel();
        self.serving.await?;
        self.ledger.close().await?;
        tracing::info!("stopped");
        Ok(())
    }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let numeric =
        text.strip_prefix("localhost:").map_or_else(|| text.to_owned(), |port| format!("127.0.0.1:{port}"));
    numeric.parse().map_err(|_| "expected an IP address and a port, such as 127.0.0.1:7420".into())
}

fn period(text: &str) -> Result<Duration, String> {
    Some(flags::duration(text)?)
        .filter(|period| !period.is_zero())
        .ok_or_else(|| "must be more than zero".into())
}

/// Whoever writes `--retain 30` means days, and must not lose everything older than half a minute.
fn retention(text: &str) -> Result<Duration, String> {
    if text.trim().parse::<u64>().is_ok() { Err("needs a unit, as in 30d".into()) } else { period(text) }
}
