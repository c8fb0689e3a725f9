//! Reading one session.

use interlog_core::access::Horizon;
use interlog_core::model::{
    CheckFormRequest, CheckFormResponse, GetSessionRequest, LookupRequest, LookupResponse, Part,
    ReadEventsRequest, ReadEventsResponse, Result, Tool, View, WaitPartRequest, WatchFrame, WatchRequest,
};
use interlog_core::{Permission, Principal, form};

use super::Engine;
use super::checks::within_horizon;
use crate::streams::FrameStream;

impl Engine {
    /// One page of a session's view, now or as of any event.
    pub async fn get_session(&self, caller: &Principal, request: GetSessionRequest) -> Result<View> {
        self.check_visitor(caller, Permission::Visit, &request.session).await?;
        let mut view = match self.visit(caller, &request.session).await? {
            Some(visit) => visit.page(request).await?,
            None => self.0.views.page(request).await?,
        };
        Horizon::of(caller).view(&mut view);
        Ok(view)
    }

    /// One page of a session's events.
    pub async fn read_events(
        &self,
        caller: &Principal,
        request: ReadEventsRequest,
    ) -> Result<ReadEventsResponse> {
        self.check_visitor(caller, Permission::Visit, &request.session).await?;
        let mut page = match self.visit(caller, &request.session).await? {
            Some(visit) => visit.events(request).await?,
            None => self.0.views.events(request).await?,
        };
        let horizon = Horizon::of(caller);
        page.events.iter_mut().for_each(|event| horizon.event(event));
        Ok(page)
    }

    /// A call of the current turn, and the newest decision on its arguments from any turn.
    pub async fn lookup(&self, caller: &Principal, request: LookupRequest) -> Result<LookupResponse> {
        self.check_visitor(caller, Permission::Read, &request.session).await?;
        self.0.views.lookup(request).await
    }

    /// A part, once it stops waiting for a person or the time is up.
    pub async fn wait_part(&self, caller: &Principal, request: WaitPartRequest) -> Result<Part> {
        self.check_visitor(caller, Permission::Visit, &request.session).await?;
        match self.visit(caller, &request.session).await? {
            Some(visit) => visit.wait_part(request, || self.permit(caller)).await,
            None => self.0.views.wait_part(request, || self.permit(caller)).await,
        }
    }

    /// The built-in tools that a session offers. A session with no event yet has the default settings.
    pub async fn list_tools(&self, caller: &Principal, session: &str) -> Result<Vec<Tool>> {
        self.check_owner(caller, Permission::Read, session).await?;
        self.0.views.tools(session).await
    }

    /// A snapshot or the events after `after_seq`, a caught-up mark, and then each event as it is stored.
    pub async fn watch(&self, caller: &Principal, request: WatchRequest) -> Result<FrameStream<WatchFrame>> {
        self.check_owner(caller, Permission::Visit, &request.session).await?;
        let visit = self.visit(caller, &request.session).await?;
        let frames = self.0.watches.watch(request, self.permit(caller)?, self.sight(caller)).await?;
        Ok(match visit {
            Some(visit) => visit.watch(frames),
            None => within_horizon(caller, frames, Horizon::watch_frame),
        })
    }

    /// Whether the session is closed, and has no event after this seq.
    pub async fn is_over(&self, caller: &Principal, session: &str, seq: u64) -> Result<bool> {
        Ok(self.check_owner(caller, Permission::Visit, session).await?
            && self.0.views.is_over(session, seq).await?)
    }

    /// How a question would be shown, or why it would degrade.
    pub async fn check_form(
        &self,
        caller: &Principal,
        request: CheckFormRequest,
    ) -> Result<CheckFormResponse> {
        caller.may(Permission::Read)?;
        let limits = self.limits().clone();
        self.in_turn(caller, move || form::check(&request, &limits)).await?
    }
}
