-- The line of jobs that take turns on a domain, and the times at which a domain is worth a look.
-- Only `scripts/lease/offer.lua` decides whether a domain may be visited, so a time here can never break a delay.
-- Uses: domains, isolation, stalled

-- In `due:<job>`, domains that were never asked anything wait below zero, in the order of their coming.
local NEW_DOMAIN_OFFSET = -2 ^ 43

-- For each job, the earliest time that this script has given it in `due`.
local job_due_at = {}

-- Has all the job's domains woken once its due set works again, since the set may have missed some.
function turns.wake_all_when_mended(job_id)
  stalled.keep(job_id, { kind = 'wake_domains', cursor = '0' })
end

-- Has every job in the domain's line look at it no later than `time`.
function turns.look_at(name, time)
  local score = whole(math.ceil(time))
  local due_at = math.max(time, now)
  for _, job_id in ipairs(domains.load(name).jobs) do
    if not isolation.try(job_id, 'cannot make a domain due', call, 'ZADD', key('due', job_id), 'LT', score, name) then
      turns.wake_all_when_mended(job_id)
    elseif due_at < (job_due_at[job_id] or math.huge) then
      job_due_at[job_id] = due_at
      call('ZADD', key('due'), 'LT', due_at, job_id)
    end
  end
end

-- Sets when the job is next looked at, even if that is later than before. With nil, it waits to be woken.
function turns.set_job_due(job_id, time)
  job_due_at[job_id] = nil
  if time then
    call('ZADD', key('due'), time, job_id)
  else
    call('ZREM', key('due'), job_id)
  end
end

-- Has the domain looked at as soon as it is ready.
function turns.wake(name)
  local domain = domains.load(name)
  if domain.ready_at == 0 and domain.leases == 0 then
    turns.look_at(name, now + NEW_DOMAIN_OFFSET)
  elseif domain.ready_at <= now or domains.is_blocked(name) then
    -- Refusing the URLs of a blocked domain need not wait for its delay.
    turns.look_at(name, now)
  else
    turns.look_at(name, domain.ready_at)
  end
end

-- Puts the job in the domain's line, unless it is there, and wakes the domain.
function turns.join(job_id, name)
  local line = domains.load(name).jobs
  local is_in_line = false
  for _, id in ipairs(line) do
    is_in_line = is_in_line or id == job_id
  end
  if not is_in_line then
    call('SADD', key('domains', job_id), name)
    line[#line + 1] = job_id
  end
  turns.wake(name)
end
