-- Takes back expired leases, queues the retries that are due, and offers visits to due domains. This is the one place
-- that lets a domain be visited.
-- Input: id_prefix, terms = { max_offered, lease_ms, visit_ms, visit_urls, known_mark }, suspended_jobs.
-- Output: visits, next_due_ms, capped, mark, has_lost_state.
-- Uses: adaptive_delay, backlog, bulk, cookies, domains, isolation, jobs, leases, pick, queues, refill_check
-- Uses: release, retries, rollbacks, silent_hosts, timers, turns

local AT_ONCE = 256
-- With so many leases on a partition's other domains, a job keeps the fetchers busy without dividing a short queue.
local MANY_LEASES = 32
local SHORT_QUEUE_URLS = 16
local WHAT = 'cannot offer a visit'

local terms = input.terms
local mark = rollbacks.check(terms.known_mark)
local visits = {}
-- The leases of the job that is being served, which are stored together: their ids, and their records by id.
local new_lease_ids = {}
local new_leases = {}
local domain_looks_left = 2 * AT_ONCE

-- Jobs that get no visit from this call, since they have lately had an error.
local is_suspended = {}
for _, job_id in ipairs(input.suspended_jobs) do
  is_suspended[job_id] = true
end

local function take_back_expired(phase)
  for _, lease_id in ipairs(timers.due(phase, AT_ONCE)) do
    if not isolation.try(nil, 'cannot take a lease back', release.take_back, lease_id) then
      call('ZADD', key(phase), now + isolation.PAUSE_MS, lease_id)
    end
  end
end

local function queue_retry(retry)
  if jobs.load(retry.job).mode ~= 'ended' then
    turns.join(retry.job, retry.domain)
    call('ZADD', key('queue', retry.job, retry.domain), retry.rank, retry.url_id)
  end
end

local function queue_due_retries()
  for _, member in ipairs(timers.due('later', AT_ONCE)) do
    local retry = retries.decode(member)
    call('ZREM', key('later'), member)
    if not isolation.try(retry.job, 'cannot queue a retry', queue_retry, retry) then
      call('ZADD', key('later'), now + isolation.PAUSE_MS, member)
    end
  end
end

local function visit_size(job, name, domain, rules, delay)
  if rules.closed then
    return terms.visit_urls
  end
  local size = math.min(terms.visit_urls, math.floor(terms.visit_ms / math.max(delay + domain.pace, 1)))
  if delay == 0 then
    -- Leave work for the domain's other leases.
    local share = math.ceil(queues.length(job.id, name) / (job.concurrency - domain.leases))
    local is_job_busy = job.leases + (job.counts.leases or 0) - domain.leases >= MANY_LEASES
    size = math.min(size, is_job_busy and math.max(share, SHORT_QUEUE_URLS) or share)
  elseif delay > math.max(job.delay, rules.delay) then
    -- The delay is adaptive, and it can shrink only between visits.
    size = math.min(size, adaptive_delay.SUCCESSES_TO_SPEED_UP - domain.slow.successes)
  end
  return math.max(size, 1)
end

local function offer(job, name, domain, head, delay, block)
  local rules = head.rules
  local jar = cookies.load(job.id, name)
  local items, targets = pick.take(job, name, head, delay, visit_size(job, name, domain, rules, delay))
  local lease_id = input.id_prefix .. #visits
  new_lease_ids[#new_lease_ids + 1] = lease_id
  new_leases[lease_id] = {
    job = job.id,
    domain = name,
    version = job.version,
    delay = delay,
    site_delay = math.max(rules.delay, adaptive_delay.current(domain)),
    phase = 'offered',
    items = items,
  }
  jobs.count(job, 'leases', 1)
  domain.leases = domain.leases + 1
  domain.exclusive = delay > 0
  visits[#visits + 1] = {
    job = job.id,
    lease = lease_id,
    domain = name,
    version = job.version,
    delay_ms = delay,
    blocked = block and cmsgpack.unpack(block) or nil,
    cookies = jar,
    silent_ms = silent_hosts.waited_ms(job, items[1][leases.URL_ID]),
    targets = targets,
  }
  refill_check.run(job.id, name)
end

-- Returns 'offered', 'empty', 'busy', 'later', or a time to wait for.
local function try_to_offer(job, name, domain)
  if not jobs.RUNS[job.mode] then
    return 'empty'
  end
  -- This comes first, since that lease may be fetching the robots.txt that this job needs too.
  if domain.exclusive then
    return 'busy'
  end
  if domain.audit and domain.audit.ends_at > now then
    return domain.audit.ends_at
  end
  local block = domains.why_blocked(name)
  local head, obstacle = pick.prepare_head(job, name, domain, block)
  if not head then
    return obstacle
  end
  -- Politeness refuses a blocked visit whole, so it needs no pacing.
  local delay = block and 0 or math.max(job.delay, head.rules.delay, adaptive_delay.current(domain))
  if domain.leases >= (delay > 0 and 1 or job.concurrency) then
    return 'busy'
  end
  -- ready_at covers the last visit's delay, so between two jobs the larger one holds.
  local start = math.max(domain.ready_at, delay > 0 and domain.last_end + delay or 0)
  if mark.forgotten_until and delay > 0 then
    start = math.max(start, mark.forgotten_until + delay)
  end
  if start > now and not block then
    return start
  end
  offer(job, name, domain, head, delay, block)
  return 'offered'
end

-- Notes what a job leaves behind when it gives up its place in a domain's line.
local function note_leaving(job, name)
  local has_spill_blocks = refill_check.run(job.id, name)
  local has_queue = call('EXISTS', key('queue', job.id, name)) == 1
  if not has_queue and not has_spill_blocks then
    call('SREM', key('domains', job.id), name)
  elseif has_queue and job.mode == 'open' and backlog.is_full(job) then
    backlog.hold(job, name)
  elseif has_queue and job.mode ~= 'ended' then
    call('SADD', key(job.mode == 'paused' and 'asleep' or 'shut', job.id), name)
  end
end

local function take_turn(job_id, name, domain)
  local job = jobs.load(job_id)
  local outcome = try_to_offer(job, name, domain)
  if outcome == 'empty' then
    note_leaving(job, name)
  end
  return outcome
end

-- Gives the jobs in the domain's line their turns, and moves those that are suspended to `passed_over`.
-- Returns when to look at the domain again, or nil if a release or a new URL will wake it.
local function serve_line(name, domain, most_visits, passed_over)
  local line = domain.jobs
  while #line > 0 do
    if #visits >= most_visits then
      return now
    end
    local job_id = line[1]
    local succeeded, outcome
    if not is_suspended[job_id] then
      succeeded, outcome = isolation.try(job_id, WHAT, take_turn, job_id, name, domain)
    end
    if not succeeded then
      is_suspended[job_id] = true
      table.insert(passed_over, table.remove(line, 1))
    elseif outcome == 'offered' then
      table.insert(line, table.remove(line, 1))
    elseif outcome == 'empty' then
      table.remove(line, 1)
    elseif outcome == 'busy' then
      return nil
    elseif outcome == 'later' then
      return now
    else
      return outcome
    end
  end
end

-- Returns the same as `serve_line`.
local function serve_domain(name, most_visits)
  local domain = domains.load(name)
  local passed_over = {}
  local look_again_at = serve_line(name, domain, most_visits, passed_over)
  for _, suspended_id in ipairs(passed_over) do
    table.insert(domain.jobs, suspended_id)
    look_again_at = look_again_at or now + isolation.PAUSE_MS
  end
  return look_again_at
end

-- Serves these of the job's due domains in their order, until there are `most_visits`.
local function serve_domains(job_id, names, most_visits)
  local due = key('due', job_id)
  local likely_served = { unpack(names, 1, math.min(#names, most_visits - #visits)) }
  domains.preload(likely_served)
  domains.preload_blocks(likely_served)
  local awaiting_a_wake = {}
  for _, name in ipairs(names) do
    if #visits >= most_visits or is_suspended[job_id] then
      break
    end
    domain_looks_left = domain_looks_left - 1
    local look_again_at = serve_domain(name, most_visits)
    if look_again_at then
      call('ZREM', due, name)
      turns.look_at(name, look_again_at)
    else
      awaiting_a_wake[#awaiting_a_wake + 1] = name
    end
  end
  bulk.write('ZREM', due, awaiting_a_wake)
end

-- Serves the job's due domains until there are `most_visits`. Returns when its next domain is due, if it has any.
--
-- Begun domains go first, or a million seeds would mean a million robots.txt before the first page. One call in four
-- starts with the new ones, so that they never starve.
local function serve_job(job_id, most_visits)
  local due = key('due', job_id)
  local has_more_to_wake = backlog.wake(job_id)
  local begun = { from = 0, to = now }
  local new = { from = '-inf', to = '(0' }
  for _, range in ipairs(microseconds % 4 == 0 and { new, begun } or { begun, new }) do
    serve_domains(job_id, call('ZRANGE', due, range.from, range.to, 'BYSCORE', 'LIMIT', 0, AT_ONCE), most_visits)
  end
  return has_more_to_wake and now or lowest_score(due)
end

-- Returns the same as `isolation.try`. The visits' URLs have left their queues, so their leases are stored even after
-- an error that ends the script.
local function serve_job_and_store_leases(job_id, most_visits)
  local has_returned, succeeded_or_error, soonest = pcall(isolation.try, job_id, WHAT, serve_job, job_id, most_visits)
  leases.store_all(new_lease_ids, new_leases)
  leases.expire_after('offered', new_lease_ids, terms.lease_ms)
  new_lease_ids = {}
  if not has_returned then
    error(succeeded_or_error, 0)
  end
  return succeeded_or_error, soonest
end

local function serve_job_unless_suspended(job_id, most_visits)
  local succeeded, soonest
  if not is_suspended[job_id] then
    succeeded, soonest = serve_job_and_store_leases(job_id, most_visits)
    if not succeeded then
      is_suspended[job_id] = true
      turns.wake_all_when_mended(job_id)
    end
  end
  if is_suspended[job_id] then
    turns.set_job_due(job_id, now + isolation.PAUSE_MS)
  else
    -- It goes behind every job that is due now.
    turns.set_job_due(job_id, soonest and math.max(soonest, now + 1))
  end
end

if mark.is_lost then
  return { visits = {}, capped = false, mark = mark.time, has_lost_state = true }
end

-- Only to fail here, before any URL has left its queue, if the leases are damaged.
call('HLEN', key('leases'))
take_back_expired('offered')
take_back_expired('claimed')
queue_due_retries()

-- Jobs share the room evenly however many domains each has, and the one that has waited longest goes first.
local room = terms.max_offered - call('ZCARD', key('offered'))
local due_jobs = timers.due('due', AT_ONCE)
for n, job_id in ipairs(due_jobs) do
  if #visits >= room or domain_looks_left <= 0 then
    break
  end
  local jobs_left = #due_jobs - n + 1
  serve_job_unless_suspended(job_id, #visits + math.ceil((room - #visits) / jobs_left))
end

local capped = #visits >= room
local awaited_sets = { 'offered', 'claimed', 'later' }
if not capped then
  table.insert(awaited_sets, 'due')
end
return { visits = visits, next_due_ms = timers.until_next(awaited_sets), capped = capped, mark = mark.time }
