-- Ids that go into a job's filter without a URL being queued. A mark is { id, dropped }.
-- `dropped` maps a reason to a number of links, which are counted only if the filter did not have the id yet.
-- Uses: bloom, isolation, jobs, stalled

local function add_marks(task)
  local job = jobs.load(task.job)
  if job.mode == 'ended' then
    return
  end
  for _, mark in ipairs(task.marks) do
    if not bloom.has(job, mark.id) then
      bloom.add(job, mark.id)
      for reason, links in pairs(mark.dropped) do
        jobs.count(job, 'dropped:' .. reason, links)
      end
    end
  end
end

-- The task has `job` and `marks`.
function seen_marks.add_or_stall(task)
  if not isolation.try(task.job, 'cannot mark links as seen', add_marks, task) then
    task.kind = 'mark_seen'
    stalled.keep(task.job, task)
  end
end
