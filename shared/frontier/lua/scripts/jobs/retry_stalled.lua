-- Tries some of the work again that has failed on a damaged key of the job. What fails again is kept again.
-- Input: job. Output: has_tried, has_failed.
-- Uses: admission, isolation, jobs, release, robots_results, seen_marks, stalled, turns

local TASKS_A_CALL = 8
local DOMAINS_A_TASK = 1000

local function wake_domains(cursor)
  -- Only to fail here, once, while the due set is still damaged.
  call('ZCARD', key('due', input.job))
  local next_cursor, names = unpack(call('SSCAN', key('domains', input.job), cursor, 'COUNT', DOMAINS_A_TASK))
  for _, name in ipairs(names) do
    turns.wake(name)
  end
  if next_cursor ~= '0' then
    stalled.keep(input.job, { kind = 'wake_domains', cursor = next_cursor })
  end
end

local function wake_domains_or_stall(task)
  if not isolation.try(input.job, 'cannot make a domain due', wake_domains, task.cursor) then
    turns.wake_all_when_mended(input.job)
  end
end

local RETRY_BY_KIND = {
  admit = admission.admit_or_stall,
  mark_seen = seen_marks.add_or_stall,
  release = release.settle_or_stall,
  requeue_awaiting = robots_results.requeue_or_stall,
  robots_hop = robots_results.queue_hop_or_stall,
  wake_domains = wake_domains_or_stall,
}

local function retry(stored)
  local task = cmsgpack.unpack(stored)
  -- An ended job needs only its leases counted off.
  local is_readable, job = pcall(jobs.load, input.job)
  if task.kind == 'release' or not (is_readable and job.mode == 'ended') then
    RETRY_BY_KIND[task.kind](task)
  end
end

local tasks = call('SRANDMEMBER', key('stalled', input.job), TASKS_A_CALL)
for _, stored in ipairs(tasks) do
  isolation.try(input.job, 'cannot read stalled work', retry, stored)
  -- A task is removed only afterwards, so that an outage in the middle of it does not lose it.
  if not stalled.kept_now[stored] then
    call('SREM', key('stalled', input.job), stored)
  end
end
return { has_tried = #tasks > 0, has_failed = caught_errors ~= nil }
