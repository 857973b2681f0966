-- Ids that go into a job's filter without a URL being queued. A mark is { id, counts }.
-- Its counts are added to the job's only if the filter did not have the id yet.
-- Uses: bloom, findings, isolation, jobs, stalled

local function add_marks(task)
  local job = jobs.load(task.job)
  if job.mode == 'ended' then
    return
  end
  for _, mark in ipairs(task.marks) do
    if not bloom.has(job, mark.id) then
      bloom.add(job, mark.id)
      findings.count(job, mark.counts)
    end
  end
  findings.keep_examples(job, task.examples)
end

-- The task has `job`, `marks` and `examples`.
function seen_marks.add_or_stall(task)
  if not isolation.try(task.job, 'cannot mark links as seen', add_marks, task) then
    task.kind = 'mark_seen'
    stalled.keep(task.job, task)
  end
end
