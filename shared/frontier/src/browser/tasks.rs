//! The renders and audits that a job waits for, and which pages need rendering.

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::{BrowserTask, BrowserWork};
use serde::{Deserialize, Serialize};

use crate::script::{JobInput, NoOutput, Results, Script, script};
use crate::{Frontier, boxed};

static ADD_TASKS: Script<AddInput<'static>, Results<Decision>> = script!("browser/add_tasks");
static DECIDE: Script<TaskInput<'static>, DecideOutput> = script!("browser/decide");
static END_TASK: Script<TaskInput<'static>, NoOutput> = script!("browser/end_task");
static LIST_TASKS: Script<JobInput<'static>, Results<PendingTask>> = script!("browser/list_tasks");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// The task has no shapes, and so nothing to be decided by.
    Certain,
    /// It is rendered to learn whether that adds anything to pages of its shape.
    Sample,
    /// Rendering has added to a sample of its shape.
    Learned,
    /// Samples of its shape are being rendered.
    Undecided,
    /// Rendering has added nothing to the samples of its shape.
    Needless,
    /// The task is done, or its job has ended or been rebuilt.
    Unwanted,
}

/// What a task has shown of the pages of its shape.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Lesson {
    Adds,
    InVain,
    /// It was no sample, or could not be rendered whole.
    None,
}

#[derive(Serialize)]
pub struct NewTask {
    name: String,
    url: String,
    is_audit: bool,
    shapes: Vec<String>,
}

#[derive(Deserialize)]
pub struct PendingTask {
    pub name: String,
    pub url: String,
}

impl PendingTask {
    pub fn is_audit(&self) -> bool {
        self.name.starts_with(BrowserTask::AUDIT_PREFIX)
    }
}

#[derive(Serialize)]
struct AddInput<'a> {
    job: &'a JobId,
    items: Vec<&'a NewTask>,
}

#[derive(Serialize)]
struct TaskInput<'a> {
    job: &'a JobId,
    name: &'a str,
    lesson: Lesson,
}

#[derive(Deserialize)]
struct DecideOutput {
    decision: Decision,
}

impl NewTask {
    /// `shapes` go from the finest to the coarsest. With none, the task is certain.
    pub fn new(task: &BrowserTask, shapes: Vec<String>) -> Self {
        Self { name: task.name(), url: task.url.clone(), is_audit: matches!(task.work, BrowserWork::Audit(_)), shapes }
    }
}

impl Frontier {
    /// The job now waits for each task that is neither needless nor unwanted, so the renderer must be sent those.
    #[boxed]
    pub async fn add_browser_tasks(&self, job: &JobId, tasks: &[NewTask]) -> Result<Vec<Decision>> {
        let items: Vec<_> = tasks.iter().map(|task| (self.partition_of_url(&task.url), task)).collect();
        self.scatter(&ADD_TASKS, items, |items| AddInput { job, items }).await
    }

    #[boxed]
    pub async fn decide_browser_task(&self, task: &BrowserTask) -> Result<Decision> {
        let input = TaskInput { job: &task.job, name: &task.name(), lesson: Lesson::None };
        Ok(self.on_partition(&DECIDE, self.partition_of_url(&task.url), &input).await?.decision)
    }

    /// Call this once all that follows from the task is published. Gives the partition, which may now have work.
    #[boxed]
    pub async fn end_browser_task(&self, job: &JobId, name: &str, url: &str, lesson: Lesson) -> Result<u16> {
        let partition = self.partition_of_url(url);
        self.on_partition(&END_TASK, partition, &TaskInput { job, name, lesson }).await?;
        Ok(partition)
    }

    #[boxed]
    pub async fn browser_tasks(&self, job: &JobId) -> Result<Vec<PendingTask>> {
        let partitions = self.on_every_partition(&LIST_TASKS, &JobInput { job }).await?;
        Ok(partitions.into_iter().flat_map(|partition| partition.results).collect())
    }
}
