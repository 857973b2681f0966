-- Letting URLs into a job's queues. A URL is { id, domain, rank, entry, conditions }, and few have conditions, which
-- are { duplicate_key, trap_family, trap_limit }.
-- Uses: bloom, domains, entries, isolation, jobs, missed, queues, stalled, trap_limits, turns

local WHAT = 'cannot admit URLs'

-- Besides URLs' ids, the filter holds their duplicate keys and their slots in traps.
local function add_to_filter(plan, id)
  plan.is_new[id] = true
  plan.filter_ids[#plan.filter_ids + 1] = id
end

local function meets_conditions(job, plan, number, conditions)
  local duplicate_key = conditions.duplicate_key
  local family = conditions.trap_family
  if duplicate_key and (plan.is_new[duplicate_key] or bloom.has(job, duplicate_key)) then
    table.insert(plan.refused, { index = number - 1, is_duplicate = true })
    return false
  end
  if family then
    local taken = plan.slots_taken[family] or trap_limits.slots_taken(job, family)
    plan.slots_taken[family] = taken
    if taken >= conditions.trap_limit then
      table.insert(plan.refused, { index = number - 1, is_duplicate = false })
      return false
    end
    plan.slots_taken[family] = taken + 1
    add_to_filter(plan, trap_limits.slot(family, taken + 1))
  end
  if duplicate_key then
    add_to_filter(plan, duplicate_key)
  end
  return true
end

local function plan_new_url(job, plan, url)
  local entry = url.entry
  local new = plan.new + 1
  plan.new = new
  add_to_filter(plan, url.id)
  plan.ids_and_entries[2 * new - 1] = url.id
  plan.ids_and_entries[2 * new] = cmsgpack.pack(entry)

  -- Equal priorities keep the order in which they came. But a redirect's target goes first, as it would in a browser:
  -- it may hold a token that expires, or set a cookie that the others need.
  local arrival = entry[entries.HOPS] > 0 and 0 or (job.admitted + new) % queues.ARRIVALS
  local rank = url.rank * queues.ARRIVALS + arrival
  -- A page that was fetched gets its assets whatever the limit, and so does a chain of redirects get its revisit.
  local is_redirect_revisit = not entry[entries.COUNTED]
  if is_redirect_revisit or entries.is_asset(entry[entries.KIND]) then
    rank = queues.EXEMPT_RANK
    plan.exempt = plan.exempt + 1
    plan.redirect_revisits = plan.redirect_revisits + (is_redirect_revisit and 1 or 0)
  end

  local ranks_and_ids = plan.queues[url.domain]
  if not ranks_and_ids then
    ranks_and_ids = {}
    plan.queues[url.domain] = ranks_and_ids
    plan.domains[#plan.domains + 1] = url.domain
  end
  ranks_and_ids[#ranks_and_ids + 1] = whole(rank)
  ranks_and_ids[#ranks_and_ids + 1] = url.id
end

-- Decides what to write, and touches every key that could be damaged. It queues nothing, so it can be repeated.
local function prepare(job, urls)
  local plan = {
    new = 0,
    exempt = 0,
    redirect_revisits = 0,
    is_new = {},
    filter_ids = {},
    slots_taken = {},
    -- The arguments of one HSET, and by domain those of one ZADD.
    ids_and_entries = {},
    queues = {},
    domains = {},
    repeats = {},
    refused = {},
  }
  for number, url in ipairs(urls) do
    if plan.is_new[url.id] or bloom.has(job, url.id) then
      plan.repeats[#plan.repeats + 1] = url
    elseif not url.conditions or meets_conditions(job, plan, number, url.conditions) then
      plan_new_url(job, plan, url)
    end
  end
  if plan.new > 0 then
    domains.preload(plan.domains)
  end
  for _, name in ipairs(plan.domains) do
    queues.note_length(job.id, name, queues.length(job.id, name) + #plan.queues[name] / 2)
    turns.join(job.id, name)
  end
  return plan
end

-- A URL that is met again while it waits keeps the higher of its priorities.
local function raise_priority(job, url)
  local entry = entries.find(job, url.id)
  local again = url.entry
  if not entry or entry[entries.PRIORITY] >= again[entries.PRIORITY] or entry[entries.KIND] ~= again[entries.KIND] then
    return
  end
  entry[entries.PRIORITY] = again[entries.PRIORITY]
  -- It has been added as a seed.
  if again[entries.DEPTH] == 0 then
    entry[entries.DEPTH] = 0
  end
  entries.store(job, url.id, entry)
  for _, queue in ipairs({ key('queue', job.id, url.domain), key('parked', job.id, entries.origin(entry)) }) do
    local rank = tonumber(call('ZSCORE', queue, url.id))
    if rank and rank >= 0 then
      call('ZADD', queue, url.rank * queues.ARRIVALS + rank % queues.ARRIVALS, url.id)
    end
  end
end

-- A script that fails is not rolled back, so the filter comes after the queues: a URL is never seen but not queued.
local function carry_out(job, plan)
  if plan.new > 0 then
    call('HSET', job.entries_key, unpack(plan.ids_and_entries))
    jobs.count(job, 'admitted', plan.new - plan.redirect_revisits)
    jobs.count(job, 'owed', plan.exempt)
  end
  for _, name in ipairs(plan.domains) do
    call('ZADD', key('queue', job.id, name), unpack(plan.queues[name]))
  end
  for _, id in ipairs(plan.filter_ids) do
    bloom.add(job, id)
  end
  for _, url in ipairs(plan.repeats) do
    raise_priority(job, url)
  end
  if job.has_missed_links and plan.new > 0 then
    missed.remove(job.id, plan.filter_ids)
  end
end

local function prepare_if_there_is_room(task)
  local job = jobs.load(task.job)
  if job.mode == 'ended' then
    return 'ended'
  end
  local is_over_the_mark = call('HLEN', job.entries_key) > (task.high_water_mark or math.huge)
  if is_over_the_mark and call('EXISTS', key('long', job.id)) == 1 then
    call('HSET', key('job', job.id), 'crowded', 1)
    return 'must_wait'
  end
  return prepare(job, task.urls)
end

-- The task has `job`, `urls`, and any `high_water_mark`. Returns the output of `scripts/queue/admit.lua`.
function admission.admit_or_stall(task)
  local is_prepared, plan = isolation.try(task.job, WHAT, prepare_if_there_is_room, task)
  if not is_prepared then
    stalled.keep(task.job, { kind = 'admit', job = task.job, urls = task.urls })
    return {}
  elseif plan == 'ended' then
    return {}
  elseif plan == 'must_wait' then
    return { must_wait = true }
  end
  isolation.try(task.job, WHAT, carry_out, jobs.load(task.job), plan)
  return { needs_scheduler = turns.needs_scheduler(), refused = plan.refused }
end
