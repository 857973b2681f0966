-- Ending a lease: its domain is freed, and each of its URLs goes where its result says.
--
-- A result is { kind, requested, spent, after_ms, capture }, as `UrlResult` in `src/lease/settle.rs` writes it. Its
-- kind is 'back', 'retry', 'probe' or an outcome such as 'fetched'. Only this file makes the kind 'lost'.
-- Uses: domains, entries, isolation, jobs, leases, queues, retries, stalled, turns

local WHAT = 'cannot end a lease'
local UNTOUCHED = { kind = 'back' }

local function is_charged(item, result)
  return item[leases.IS_PAGE] and (item[leases.CHARGED] or result.requested) or false
end

-- Each branch reads first and stores the entry last, so that it can be repeated if it fails.
local function move_url(job, name, item, result)
  local id = item[leases.URL_ID]
  local rank = item[leases.RANK]
  if result.kind == 'back' then
    call('ZADD', key('queue', job.id, name), rank, id)
  elseif result.kind == 'lost' or result.kind == 'retry' then
    local entry = entries.load(job, id)
    entry[entries.ATTEMPTS] = entry[entries.ATTEMPTS] + (result.spent and 1 or 0)
    entry[entries.CHARGED] = is_charged(item, result)
    if result.kind == 'lost' then
      entry[entries.ISOLATE] = true
      call('ZADD', key('queue', job.id, name), entry[entries.CHARGED] and queues.EXEMPT_RANK or rank, id)
    else
      local retry = retries.encode(job.id, name, id, math.min(rank, queues.EXEMPT_RANK))
      call('ZADD', key('later'), now + result.after_ms, retry)
      turns.note_early_work()
    end
    entries.store(job, id, entry)
  elseif result.kind == 'probe' then
    -- The URL has its row. What stays is the second request, which is exempt from the limit and not counted.
    local entry = entries.load(job, id)
    entry[entries.ATTEMPTS] = 0
    entry[entries.CHARGED] = true
    entry[entries.COUNTED] = false
    entry[entries.PROBES] = result.capture
    call('ZADD', key('queue', job.id, name), queues.EXEMPT_RANK, id)
    entries.store(job, id, entry)
  else
    call('HDEL', job.entries_key, id)
  end
end

local function count_url(job, item, result)
  local counted = item[leases.COUNTED] and 1 or 0
  local kind = result.kind
  jobs.count(job, 'in_flight', -counted)
  if kind == 'probe' then
    jobs.count(job, 'fetched', 1)
    jobs.count(job, 'pages', 1)
  elseif kind ~= 'back' and kind ~= 'lost' and kind ~= 'retry' then
    jobs.count(job, kind, counted)
    if kind == 'fetched' and item[leases.IS_PAGE] then
      jobs.count(job, 'pages', counted)
    end
    if item[leases.IS_ASSET] or item[leases.IS_REDIRECT_REVISIT] then
      jobs.count(job, 'owed', -1)
    end
    if is_charged(item, result) and not item[leases.IS_REDIRECT_REVISIT] then
      jobs.count(job, 'charged_done', 1)
    end
  end
end

-- Counts the pages that the lease has requested, against max_pages and the owner's usage.
local function count_pages(job, task)
  local lease = task.lease
  local used = 0
  for n, item in ipairs(lease.items) do
    if not item[leases.CHARGED] and is_charged(item, task.results[n] or UNTOUCHED) then
      used = used + 1
    end
  end
  if lease.version or lease.reserved then
    jobs.count(job, 'pages_used', used)
    jobs.count(job, 'pages_closed', lease.reserved or 0)
  elseif used > 0 then
    -- Seine 0.1.0 has offered it, and has its reservation in the jobs' slot.
    isolation.try(job.id, WHAT, call, 'HSET', key('lost', job.id), task.id, used)
  end
end

-- The task keeps how far it has come, so that it can go on from there after an error.
local function settle_urls(task)
  local name = task.lease.domain
  local items = task.lease.items
  local job = jobs.load(task.lease.job)
  -- A damaged job that has been cancelled needs only its counts, so that it can end.
  local only_counts = task.has_stalled and job.mode == 'ended'

  for n = task.items_done + 1, #items do
    local item = items[n]
    local result = task.results[n] or UNTOUCHED
    if not only_counts then
      move_url(job, name, item, result)
    end
    count_url(job, item, result)
    if item[leases.IS_PAGE] and not is_charged(item, result) then
      task.unused_pages = task.unused_pages + 1
    end
    task.items_done = n
  end

  if not only_counts then
    if task.unused_pages > 0 then
      call('HINCRBY', key('charged', job.id), name, -task.unused_pages)
      task.unused_pages = 0
    end
    if call('EXISTS', key('queue', job.id, name)) == 1 then
      turns.join(job.id, name)
    else
      turns.wake(name)
    end
  end
  count_pages(job, task)
  jobs.count(job, 'leases', -1)
end

-- Does the part of a release that needs the job's own keys. If that fails, other jobs still get the domain.
function release.settle_or_stall(task)
  if not isolation.try(task.lease.job, WHAT, settle_urls, task) then
    task.has_stalled = true
    stalled.keep(task.lease.job, task)
    turns.wake(task.lease.domain)
  end
end

local function free_domain(lease, hold_ms)
  local domain = domains.load(lease.domain)
  domain.leases = domain.leases - 1
  domain.exclusive = false
  if not hold_ms then
    return
  end
  -- `now` is rounded down, and an end must not be.
  domain.last_end = math.max(domain.last_end, (lease.ended or now) + 1)
  domain.last_job = lease.job
  domain.site_delay = lease.site_delay
  local is_readable, job = isolation.try(lease.job, WHAT, jobs.load, lease.job)
  domains.set_ready_at(domain, is_readable and (job.delay or 0) or lease.delay)
  if hold_ms > 0 then
    domain.ready_at = math.max(domain.ready_at, domain.last_end + hold_ms)
    domain.rest_until = domain.ready_at
  end
end

-- `results[n]` says what became of item n. Without one, it goes back untouched.
-- `hold_ms` is given if the site may have been asked anything, and then the domain's delay starts anew.
function release.end_lease(id, lease, results, hold_ms)
  free_domain(lease, hold_ms)
  release.settle_or_stall({
    kind = 'release', id = id, lease = lease, results = results, items_done = 0, unused_pages = 0,
  })
  call('HDEL', key('leases'), id)
  -- Its report has taken it out of both already.
  if lease.phase ~= 'reported' then
    call('ZREM', key('offered'), id)
    call('ZREM', key('claimed'), id)
  end
end

-- Ends a lease without a report. If a fetcher had it, any of its URLs may be what stopped that fetcher, and a request
-- may have ended just now. Each may have been requested, so each stays charged.
function release.take_back(id)
  local lease = leases.load(id)
  if not lease then
    return
  elseif lease.phase == 'offered' then
    return release.end_lease(id, lease, {})
  end
  local results = {}
  for n in ipairs(lease.items) do
    results[n] = { kind = 'lost', requested = lease.granted and lease.granted[n] or false, spent = true }
  end
  release.end_lease(id, lease, results, 0)
end
