-- The line of jobs that take turns on a domain, and the times at which a domain is worth a look.
-- Only `scripts/lease/offer.lua` decides whether a domain may be visited, so a time here can never break a delay.
-- Uses: domains, isolation, stalled

-- In `due:<job>`, domains that were never asked anything wait below zero, in the order of their coming.
local NEW_DOMAIN_OFFSET = -2 ^ 43

-- A visit may come this much later than its domain is ready: a 32nd of its wait, and at most so many milliseconds.
local SLACK_PARTS = 32
local MOST_SLACK_MS = 256

-- For each job, the earliest time that this script has given it in `due`.
local job_due_at = {}
local has_early_work = false

-- For work that is due sooner than the schedulers may know.
function turns.note_early_work()
  has_early_work = true
end

-- Whether this script's caller should wake a scheduler. Without that, one still looks every second.
function turns.needs_scheduler()
  return has_early_work
end

-- Domains that are ready at about the same time are looked at together, so that their visits share calls to Redis and
-- NATS all the way. The steps are powers of two, so the rounds of long delays are also rounds of shorter ones.
local function next_round(domain)
  local step = MOST_SLACK_MS
  while step > 1 and step * SLACK_PARTS > domain.ready_at - now do
    step = step / 2
  end
  return math.ceil(domain.ready_at / step) * step
end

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
      local is_sooner = call('ZADD', key('due'), 'LT', 'CH', whole(math.ceil(due_at)), job_id) == 1
      has_early_work = has_early_work or is_sooner or due_at == now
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
  if domain.exclusive then
    -- No other visit can start before the end of that lease, which wakes the domain.
    return
  elseif domain.ready_at == 0 and domain.leases == 0 then
    turns.look_at(name, now + NEW_DOMAIN_OFFSET)
  elseif domain.ready_at <= now or domains.is_blocked(name) then
    -- Refusing the URLs of a blocked domain need not wait for its delay.
    turns.look_at(name, now)
  else
    turns.look_at(name, next_round(domain))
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
