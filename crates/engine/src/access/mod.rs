//! From a credential to a principal, and the calls that make and end credentials.

mod audit;
mod pass;
mod sign_in;
mod tokens;

use std::sync::{Arc, OnceLock};

pub(crate) use audit::Audit;
use interlog_core::access::{Credential, GuestFilter, Invitation, TokenChange, TokenRecord};
use interlog_core::model::{
    CreateGuestRequest, CreateGuestResponse, Error, GetCallerResponse, ListAuditRequest, ListAuditResponse,
    Reason, Result,
};
use interlog_core::{LEDGER_ACTOR, Limits, Permission, Principal};
use interlog_store::backend::Backend;
use interlog_store::secret;
pub use sign_in::{Attempt, IdentityProvider, SignIn, SignInSettings, Vouched};
pub use tokens::Tokens;

use self::pass::{Pass, Signer};
use crate::clock::now;
use crate::errors::OrError;
use crate::policies::Policies;
use crate::tasks::unstalled;

/// Who may reach a ledger. It comes from [`Engine::access`](crate::Engine::access).
pub struct Access {
    ledger: Arc<Shared>,
    limits: Limits,
    sign_in: OnceLock<SignIn>,
}

/// What every kind of credential rests on.
struct Shared {
    store: Arc<dyn Backend>,
    policies: Arc<Policies>,
    signer: Signer,
    audit: Audit,
}

impl Access {
    pub(crate) fn new(store: Arc<dyn Backend>, policies: Arc<Policies>, limits: Limits) -> Arc<Self> {
        let (signer, audit) = (Signer::new(store.clone()), Audit(store.clone()));
        Arc::new(Self {
            ledger: Arc::new(Shared { store, policies, signer, audit }),
            limits,
            sign_in: OnceLock::new(),
        })
    }

    /// Lets people sign in through an identity provider. The ledger is never open again, even without it.
    pub async fn set_up_sign_in(&self, settings: SignInSettings) -> Result<()> {
        if self.is_open().await? {
            self.tokens().edit(LEDGER_ACTOR, TokenChange::Close).await?;
        }
        let is_set_up = |_| Error::new(Reason::InvalidRequest, "the ledger has an identity provider already");
        self.sign_in.set(SignIn::new(self.ledger.clone(), settings)).map_err(is_set_up)
    }

    /// The way in through the identity provider, if there is one.
    pub fn sign_in(&self) -> Option<&SignIn> {
        self.sign_in.get()
    }

    /// The calls that make, list and end tokens.
    pub fn tokens(&self) -> Tokens<'_> {
        Tokens { ledger: &self.ledger, has_sign_in: self.sign_in().is_some() }
    }

    /// Whether the ledger has never had a token or an identity provider, and so asks for no credential.
    pub async fn is_open(&self) -> Result<bool> {
        Ok(self.sign_in().is_none() && self.ledger.tokens().await?.is_empty())
    }

    /// Who holds this credential. On an open ledger everyone is [`Principal::local`].
    pub async fn authenticate(self: &Arc<Self>, secret: Option<&str>) -> Result<Principal> {
        let (this, secret) = (self.clone(), secret.map(str::to_owned));
        // Streams check their credentials as they go.
        unstalled(async move { this.principal(secret.as_deref()).await }).await
    }

    /// What a caller is told of themselves.
    pub async fn get_caller(&self, caller: &Principal) -> Result<GetCallerResponse> {
        Ok(caller.describe(self.ledger.policies.current().await?.as_deref()))
    }

    /// Makes a token for one person in one session.
    pub async fn create_guest(
        &self,
        caller: &Principal,
        request: CreateGuestRequest,
    ) -> Result<CreateGuestResponse> {
        let invitation = Invitation::new(caller, request, &self.limits, now())?;
        if caller.credential == Credential::None && self.is_open().await? {
            let message =
                "an open ledger shows everything to everyone, so it has no guests; run `interlog init`";
            return Err(Error::new(Reason::PermissionDenied, message));
        }
        let (expires_at, salt) = (invitation.expires_at, self.salt(&invitation));
        let token = self.ledger.signer.sign(&Pass::Guest(invitation), &salt).await?;
        Ok(CreateGuestResponse { token, expires_at, ..Default::default() })
    }

    /// One page of who has changed what, newest first.
    pub async fn list_audit(
        &self,
        caller: &Principal,
        request: ListAuditRequest,
    ) -> Result<ListAuditResponse> {
        caller.may(Permission::Administer).and(caller.may_reach_all())?;
        self.ledger.audit.list(request.before, self.limits.page_size(request.limit)?).await
    }

    /// Records that someone has opened the pages with their token.
    pub async fn note_sign_in(&self, caller: &Principal) {
        self.ledger.audit.signed_in(caller, "with a token").await;
    }

    pub(crate) fn audit(&self) -> &Audit {
        &self.ledger.audit
    }

    /// `None` for anyone but a guest.
    pub(crate) fn guest_filter(&self, caller: &Principal) -> Option<GuestFilter> {
        let policy = || self.ledger.policies.with(|policy| policy.cloned()).ok().flatten();
        matches!(caller.credential, Credential::Guest(_)).then(|| GuestFilter::of(caller, policy()))?
    }

    async fn principal(&self, secret: Option<&str>) -> Result<Principal> {
        let tokens = self.ledger.tokens().await?;
        let Some(secret) = secret.filter(|_| !tokens.is_empty() || self.sign_in().is_some()) else {
            return match self.sign_in() {
                None if tokens.is_empty() => Ok(Principal::local()),
                None => refuse(
                    "this ledger needs a token; set INTERLOG_TOKEN, or send `Authorization: Bearer TOKEN`",
                ),
                Some(_) => refuse("this ledger needs a token; run `interlog login`, or set INTERLOG_TOKEN"),
            };
        };
        let hash = secret::hash(secret);
        if let Some(token) = tokens.iter().find(|token| token.hash == hash) {
            return check_active(token, "the token").map(|()| token.principal());
        }
        match (Pass::read(secret), self.sign_in()) {
            (Some(Pass::Guest(invitation)), _) => Box::pin(self.guest(secret, invitation, &tokens)).await,
            (Some(Pass::SignIn(signed_in)), Some(sign_in)) => {
                Box::pin(sign_in.resume(secret, signed_in)).await
            }
            (None, Some(sign_in)) if !secret.starts_with(secret::PREFIX) => {
                Box::pin(sign_in.bearer(secret)).await
            }
            _ => refuse(pass::NOT_OURS),
        }
    }

    /// The guests of a maker who has signed in end with any change that could have ended that sign-in.
    fn salt(&self, invitation: &Invitation) -> String {
        self.sign_in().filter(|_| invitation.token.is_none()).map(SignIn::terms).unwrap_or_default()
    }

    async fn guest(&self, secret: &str, invitation: Invitation, tokens: &[TokenRecord]) -> Result<Principal> {
        self.ledger.signer.verify(secret, &self.salt(&invitation)).await?;
        if invitation.expires_at <= now() {
            return refuse("the guest's token has expired; ask for a new one");
        }
        if let Some(number) = invitation.token {
            let maker =
                tokens.iter().find(|token| token.name == invitation.maker && token.number() == number);
            maker.map_or_else(
                || refuse(pass::NOT_OURS),
                |maker| check_active(maker, "the token of this guest's maker"),
            )?;
        }
        self.ledger.policies.current().await.map(|_| invitation.principal())
    }
}

impl Shared {
    async fn tokens(&self) -> Result<Arc<[TokenRecord]>> {
        self.store.token_records().await.or_error()
    }
}

fn check_active(token: &TokenRecord, what: &str) -> Result<()> {
    match token.revoked_at {
        _ if token.is_active(now()) => Ok(()),
        Some(_) => refuse(format!("{what} was revoked; ask for a new one")),
        None => refuse(format!("{what} has expired; ask for a new one")),
    }
}

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(Reason::Unauthenticated, message))
}
