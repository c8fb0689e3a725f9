//! The way back of a task's result, which must tell of a person's edit as any other result does.

use std::sync::Arc;

use super::{Proxy, Sent};
use crate::mcp::job::{Halt, Job};
use crate::mcp::notes::Notes;
use crate::mcp::tasks;
use crate::mcp::wire::{Message, Object, method};

impl Proxy {
    /// The notes for the task that a message is about, if it has any.
    pub(super) async fn task_notes(&self, message: &Message) -> Option<Notes> {
        let id = message.params.text("taskId")?;
        if self.confirm.is_empty() && !self.bridge.ledger.expects_policy().await {
            return None;
        }
        let notes = match self.bridge.tasks.notes(&id) {
            Some(notes) => notes,
            None => self.recall(id).await?,
        };
        Some(notes).filter(|notes| !notes.is_empty())
    }

    /// A task may outlive the bridge that saw it start. The ledger has its handle, as its call's output.
    async fn recall(&self, id: String) -> Option<Notes> {
        let parts = self.bridge.ledger.parts().await?;
        let call = parts.iter().rfind(|part| {
            let task = part.output.as_ref().and_then(Object::of).and_then(|output| tasks::id_of(&output));
            part.attributes == self.attributes && task.as_ref() == Some(&id)
        });
        let notes = call.map(|call| self.notes_of(call)).unwrap_or_default();
        self.bridge.tasks.keep_notes(id, notes.clone());
        Some(notes)
    }

    /// Passes on a `tasks/get` or a `tasks/result`, and adds the notes to its response.
    pub(super) async fn fetch_task(&self, job: &Arc<Job>, notes: Notes, sent: Sent) -> Result<Message, Halt> {
        let response = self.pass_on(job, sent).await?;
        Ok(match response.fields.get("result") {
            _ if job.request().is(method::TASK_RESULT) => notes.add_to(&response),
            Some(_) => response.edit_result(|status| tasks::with_notes(status, &notes)),
            None => response,
        })
    }
}
