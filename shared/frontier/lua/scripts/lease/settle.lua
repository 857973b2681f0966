-- Ends reported leases.
-- Input: bounds,
-- settlements = { { lease, results, touched, hold_ms, pace_ms, signals, reached, seed_error, bot_wall, findings,
-- retrying, cookie_changes } }.
-- Output: needs_scheduler.
-- Uses: adaptive_delay, cookies, domains, findings, host_signals, isolation, jobs, leases, release, turns

local function note_retrying(job, settlement)
  if settlement.retrying then
    call('HSET', key('job', job.id), 'retrying', settlement.retrying)
    job.is_retrying = true
  elseif job.is_retrying and settlement.touched then
    call('HDEL', key('job', job.id), 'retrying')
    job.is_retrying = false
  end
end

-- These decide whether the job ends as completed, failed or blocked, and with which warnings.
local function note_findings(job_id, settlement)
  local job = jobs.load(job_id)
  jobs.count(job, 'reached', settlement.reached)
  findings.count(job, settlement.findings.counts)
  findings.keep_examples(job, settlement.findings.examples)
  note_retrying(job, settlement)
  if settlement.seed_error then
    call('HSET', key('job', job_id), 'problem', settlement.seed_error)
  end
  if settlement.bot_wall then
    call('HSET', key('job', job_id), 'wall', settlement.bot_wall)
  end
end

local function settle(lease, settlement)
  local domain = domains.load(lease.domain)
  local hold_ms
  if settlement.touched then
    domain.pace = settlement.pace_ms
    host_signals.apply(domain, lease, settlement.signals, input.bounds)
    hold_ms = math.max(settlement.hold_ms, settlement.signals.overload and adaptive_delay.current(domain) or 0)
  elseif settlement.hold_ms > 0 then
    domain.ready_at = math.max(domain.ready_at, now + settlement.hold_ms)
  end
  isolation.try(lease.job, 'cannot note what a visit found', note_findings, lease.job, settlement)
  if settlement.cookie_changes then
    isolation.try(lease.job, 'cannot store cookies', cookies.apply, lease.job, lease.domain, settlement.cookie_changes)
  end
  release.end_lease(settlement.lease, lease, settlement.results, hold_ms)
end

-- Every record is read before the first write, so that a damaged one fails the call with nothing changed.
local unsettled = leases.load_all(input.settlements)
local names = {}
for _, lease in pairs(unsettled) do
  names[#names + 1] = lease.domain
end
domains.preload(names)
domains.preload_blocks(names)

for _, settlement in ipairs(input.settlements) do
  local lease = unsettled[settlement.lease]
  if lease then
    -- A report can be in one batch twice.
    unsettled[settlement.lease] = nil
    settle(lease, settlement)
  end
end
return { needs_scheduler = turns.needs_scheduler() }
