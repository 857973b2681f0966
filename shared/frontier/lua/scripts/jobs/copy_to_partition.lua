-- Copies a job's state into this partition, unless a newer copy is here, and wakes the domains that may go on.
-- Input: job, version, mode, delay, concurrency, domain_cap, max_pages, exclude, repaired_since, has_own_robots.
-- Output: is_done.
-- Uses: allowance, domains, isolation, jobs, turns

local DOMAINS_A_CALL = 1000
-- The sets of domains on which a job gave up its turn, and which it joins again in this mode.
local SETS_TO_WAKE = {
  open = { 'asleep', 'shut' },
  held = { 'asleep' },
  closing = { 'asleep' },
  stopped = { 'asleep' },
}

local name = key('job', input.job)

-- A limit of 0 is none.
local function is_lowered(limit, stored)
  local before = tonumber(stored) or 0
  return limit > 0 and (before == 0 or limit < before)
end

-- Whether a visit that is under way might make a request that the new options forbid. No other change stops a visit,
-- or a slow page would never be fetched in a job that changes often.
local function is_stricter()
  local delay, concurrency, domain_cap, max_pages, exclude =
    unpack(call('HMGET', name, 'delay', 'concurrency', 'domain_cap', 'max_pages', 'exclude'))
  return input.delay > (tonumber(delay) or 0)
    or is_lowered(input.concurrency, concurrency)
    or is_lowered(input.domain_cap, domain_cap)
    or is_lowered(input.max_pages, max_pages)
    or input.exclude ~= exclude
end

-- A job can be cancelled whatever has become of its counters.
if input.mode == 'ended' then
  isolation.discard_unless('hash', name)
end
local version, delay = unpack(call('HMGET', name, 'version', 'delay'))
if not version then
  call('HSET', name, 'began_at', now)
end
if (tonumber(version) or 0) < input.version then
  -- Domains may be waiting out a delay that no longer holds.
  if input.mode ~= 'ended' and input.delay < (tonumber(delay) or 0) then
    call('SUNIONSTORE', key('asleep', input.job), key('asleep', input.job), key('domains', input.job))
  end
  if is_stricter() then
    call('HSET', name, 'stricter_since', whole(input.version))
    -- The free pages may be of a higher limit.
    local own = allowance.load(input.job)
    if own and allowance.give_back(own) then
      allowance.store(own)
    end
  end
  call('HSET', name, 'version', whole(input.version), 'mode', input.mode, 'delay', input.delay,
    'concurrency', input.concurrency, 'domain_cap', input.domain_cap, 'max_pages', whole(input.max_pages),
    'exclude', input.exclude)
  if input.has_own_robots then
    call('HSET', name, 'own_robots', 1)
  end
  if input.repaired_since then
    call('HSET', name, 'repaired_since', whole(input.repaired_since))
  end
end

local job = jobs.load(input.job)
local is_done = true
for _, set in ipairs(SETS_TO_WAKE[job.mode] or {}) do
  for _, domain_name in ipairs(call('SPOP', key(set, job.id), DOMAINS_A_CALL)) do
    local domain = domains.load(domain_name)
    if domain.last_job == job.id then
      domains.set_ready_at(domain, job.delay)
    end
    turns.join(job.id, domain_name)
  end
  is_done = is_done and call('EXISTS', key(set, job.id)) == 0
end
return { is_done = is_done }
