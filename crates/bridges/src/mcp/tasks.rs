//! Calls that run as MCP tasks: the response is a handle, with which the host fetches the result later.

use std::collections::VecDeque;
use std::time::SystemTime;

use interlog_core::model::Time;
use parking_lot::Mutex;
use rmcp::model::{ErrorData, TaskStatus};

use super::notes::Notes;
use super::wire::{Message, Object, meta, method};

const MOST_KEPT: usize = 1000;

/// The newest tasks that the host was given, by their ids.
#[derive(Default)]
pub struct Tasks(Mutex<VecDeque<(String, Task)>>);

#[derive(Clone)]
enum Task {
    /// The server runs it, and its result is to get these notes.
    Servers(Notes),
    /// The bridge had the result at once, as for a call that a person declined.
    Own { status: Object, result: Object },
}

/// The id in a result that is a task's handle, in the shape of 2025-11-25 or of the later extension.
pub fn id_of(result: &Object) -> Option<String> {
    let is_extension = result.text("resultType").as_deref() == Some("task");
    if is_extension { result.text("taskId") } else { result.object("task").text("taskId") }
}

/// A task's status, with the notes wherever it tells how the call ended.
pub fn with_notes(status: Object, notes: &Notes) -> Object {
    match status.read("status") {
        Some(TaskStatus::Failed | TaskStatus::Cancelled) => {
            notes.add_to_outcome(notes.add_to_text(status, "statusMessage"))
        }
        _ => notes.add_to_outcome(status),
    }
}

impl Tasks {
    fn get(&self, id: &str) -> Option<Task> {
        self.0.lock().iter().rfind(|(known, _)| known == id).map(|(_, task)| task.clone())
    }

    fn keep(&self, id: String, task: Task) {
        let mut tasks = self.0.lock();
        if tasks.len() == MOST_KEPT {
            tasks.pop_front();
        }
        tasks.push_back((id, task));
    }

    /// What the result of one of the server's tasks is to say, if the task is known.
    pub fn notes(&self, id: &str) -> Option<Notes> {
        match self.get(id)? {
            Task::Servers(notes) => Some(notes),
            Task::Own { .. } => None,
        }
    }

    pub fn keep_notes(&self, id: String, notes: Notes) {
        self.keep(id, Task::Servers(notes));
    }

    /// A call's response as the host gets it: with its notes, and as a task if it asked for one.
    pub fn deliver(&self, call: &Message, response: &Message, notes: Notes) -> Message {
        if let Some(id) = id_of(&response.result()) {
            self.keep_notes(id, Notes { is_repeated: false, ..notes });
            return response.clone();
        }
        let response = notes.add_to(response);
        // From 2026-07-28 the server alone chooses, so a host takes a plain result.
        let needs_task = call.params.get("task").is_some() && call.revision().is_none();
        if !needs_task || response.fields.get("result").is_none() {
            return response;
        }
        let (id, now) = (format!("interlog-{}", uuid::Uuid::new_v4()), Time::from(SystemTime::now()));
        // Also for `isError`: the TypeScript SDK fetches no result of a failed task, and the reason would be lost.
        let status = Object::new().with("taskId", &id).with("status", &TaskStatus::Completed);
        let status = status.with("createdAt", &now).with("lastUpdatedAt", &now).with("ttl", &());
        let related = Object::new().with("taskId", &id);
        let result = response.result().edit("_meta", |fields| fields.with(meta::RELATED_TASK, &related));
        let response = response.edit_result(|result| result.with("task", &status));
        self.keep(id, Task::Own { status, result });
        response
    }

    /// The response to a request about one of the bridge's own tasks.
    pub fn answer(&self, request: &Message) -> Option<Message> {
        let Task::Own { status, result } = self.get(&request.params.text("taskId")?)? else { return None };
        match request.method.as_deref().filter(|_| request.is_request())? {
            method::GET_TASK => Some(request.respond(&status)),
            method::TASK_RESULT => Some(request.respond(&result)),
            method::CANCEL_TASK => {
                Some(request.refuse(&ErrorData::invalid_params("this task has already completed", None)))
            }
            _ => None,
        }
    }
}
