//! Handing pages to the renderer.

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_archive::Archive;
use seine_frontier::{Decision, NewTask};
use seine_model::job::JobId;
use seine_model::message::{BrowserTask, BrowserWork, Page};
use seine_model::row::Rendering;
use seine_runtime::Context;

use crate::purpose::PageOutput;
use crate::render_choice::RenderChoice;

/// Gives each output that has a choice its last word on rendering, or else asks the renderer for that.
pub async fn settle(context: &Context, archive: &Archive, job: &JobId, outputs: &mut [PageOutput]) -> Result<()> {
    let mut candidates = Vec::new();
    let mut new_tasks = Vec::new();
    for output in outputs {
        let Some((page, choice)) = output.render_choice.take().map(|boxed| *boxed) else { continue };
        let (why, shapes) = match choice {
            RenderChoice::Never(why) => {
                skip(output, why);
                continue;
            }
            RenderChoice::Certain(why) => (Some(why.to_owned()), Vec::new()),
            RenderChoice::ByShape(shapes) => (None, shapes),
        };
        let work = BrowserWork::Render { lineage: page.lineage.for_the_archive(), why };
        let task = BrowserTask { job: job.clone(), capture: page.capture.clone(), url: page.url.clone(), work };
        new_tasks.push(NewTask::new(&task, shapes));
        candidates.push((output, page, task));
    }
    if candidates.is_empty() {
        return Ok(());
    }

    let decisions = context.frontier.add_browser_tasks(job, &new_tasks).await?;
    let mut sending = Vec::new();
    for ((output, page, task), decision) in candidates.into_iter().zip(decisions) {
        match decision {
            Decision::Unwanted => {}
            Decision::Needless => skip(output, Rendering::NEEDLESS),
            Decision::Certain | Decision::Sample | Decision::Learned | Decision::Undecided => {
                // The page comes back from the renderer, and only what is wrong with it then is worth a warning.
                output.links.retain(|group| group.finding.is_none());
                sending.push(send(context, archive, page, task));
            }
        }
    }
    try_join_all(sending).await?;
    Ok(())
}

fn skip(output: &mut PageOutput, why: &str) {
    if let Some(result) = &mut output.result {
        result.rendering = Some(Rendering::skipped(why).into());
    }
}

async fn send(context: &Context, archive: &Archive, page: Page, task: BrowserTask) -> Result<()> {
    archive.keep_response(&page, page.lineage.kind).await?;
    context.bus.publish_browser_task(&task).await
}
