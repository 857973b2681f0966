-- Choosing the URLs of a visit from the head of one queue.
-- Uses: backlog, entries, jobs, leases, robots, silent_hosts

-- How many URLs one script may move out of the way, so that Redis stays responsive.
local moves_left = 2000
-- What one sitemap lists goes before the next sitemap, so few are taken at once.
local SITEMAPS_A_VISIT = 2

-- For URLs that robots.txt has no say on: its own, and those of a blocked domain.
local NO_RULES = { edition = 0, delay = 0 }

local function is_dropped(job, name)
  if job.has_dropped_domains == nil then
    job.has_dropped_domains = call('SCARD', key('dropped', job.id)) > 0
  end
  return job.has_dropped_domains and call('SISMEMBER', key('dropped', job.id), name) == 1
end

-- How many more pages the job may request from this domain.
local function page_room(job, name)
  if is_dropped(job, name) then
    return 0
  elseif job.domain_cap == 0 then
    return math.huge
  end
  return job.domain_cap - (tonumber(call('HGET', key('charged', job.id), name)) or 0)
end

-- Gives ids and ranks in turn. A job past max_pages sees only the URLs that are exempt from it.
local function read_head(job, name, most)
  local worst = job.mode == 'closing' and '(0' or '+inf'
  return call('ZRANGE', key('queue', job.id, name), '-inf', worst, 'BYSCORE', 'LIMIT', 0, most, 'WITHSCORES')
end

local function needs_budget(entry)
  return entry[entries.KIND] == 'page' and not entry[entries.CHARGED]
end

local function takes_no_pages(job)
  return job.mode == 'held' or backlog.is_full(job)
end

local function is_beyond_limit(job, name, entry)
  if entries.is_asset(entry[entries.KIND]) then
    return is_dropped(job, name)
  end
  -- A sitemap that is not counted is a redirect revisit. It is exempt from the limit, and the job waits for it.
  local is_new_sitemap = entry[entries.KIND] == 'sitemap' and entry[entries.COUNTED]
  return (needs_budget(entry) or is_new_sitemap) and page_room(job, name) <= 0
end

local function leave_unvisited(job, name, id, entry)
  call('ZREM', key('queue', job.id, name), id)
  call('HDEL', job.entries_key, id)
  jobs.count(job, 'unvisited', entry[entries.COUNTED] and 1 or 0)
  jobs.count(job, 'owed', entries.is_asset(entry[entries.KIND]) and -1 or 0)
end

-- Moves URLs out of the way until the queue's first can be requested, and returns it as { id, rank, entry, stored,
-- rules }, with the robots.txt that holds for it. Otherwise returns nil and why: 'empty', 'busy' or 'later'.
function pick.prepare_head(job, name, domain, is_blocked)
  while moves_left > 0 do
    local id, rank = unpack(read_head(job, name, 1))
    if not id then
      return nil, 'empty'
    end
    local entry, stored = entries.load(job, id)
    local rules
    if entry[entries.KIND] == 'robots' then
      if not silent_hosts.put_off(job, name, domain, id, rank) then
        rules = NO_RULES
      end
    elseif needs_budget(entry) and takes_no_pages(job) then
      return nil, 'empty'
    elseif is_beyond_limit(job, name, entry) then
      -- A lease that is out may give some of the room back.
      if domain.leases > 0 then
        return nil, 'busy'
      end
      leave_unvisited(job, name, id, entry)
    else
      rules = is_blocked and NO_RULES or robots.fresh_for(job, entry)
      if not rules then
        robots.await(job, name, id, rank, entry)
      end
    end
    if rules then
      return { id = id, rank = rank, entry = entry, stored = stored, rules = rules }
    end
    moves_left = moves_left - 1
  end
  return nil, 'later'
end

-- Takes up to `most` URLs that can share a visit with the prepared head, at a gap of `delay`.
-- Returns them as the lease's items, and as the visit's targets.
function pick.take(job, name, head, delay, most)
  local ids_and_ranks = most == 1 and { head.id, head.rank } or read_head(job, name, most)
  local room = takes_no_pages(job) and 0 or page_room(job, name)
  local ids = {}
  local items = {}
  local targets = {}
  local newly_charged = 0
  local in_flight = 0
  local rules = head.rules
  local last_origin
  local is_for_sitemaps

  for n = 1, #ids_and_ranks / 2 do
    local id = ids_and_ranks[2 * n - 1]
    local rank = tonumber(ids_and_ranks[2 * n])
    local entry = head.entry
    local stored = head.stored
    if n > 1 then
      entry, stored = entries.load(job, id)
    end
    local kind = entry[entries.KIND]
    local origin = entries.origin(entry)
    local goes_alone = entry[entries.ISOLATE] or kind == 'robots'
    local charge = needs_budget(entry) and 1 or 0
    if n == 1 then
      is_for_sitemaps = kind == 'sitemap'
    else
      if origin ~= last_origin and head.rules ~= NO_RULES then
        rules = robots.fresh_for(job, entry)
      end
      local is_like_the_head = not goes_alone and is_for_sitemaps == (kind == 'sitemap')
      local keeps_the_pace = rules and rules.delay <= delay
      local has_budget = charge == 0 or newly_charged < room
      if not (is_like_the_head and keeps_the_pace and has_budget) then
        break
      end
    end
    last_origin = origin

    local counted = entry[entries.COUNTED]
    local is_redirect_revisit = not counted and entry[entries.PROBES] == ''
    ids[n] = id
    items[n] = leases.new_item(id, rank, counted, kind == 'page', entry[entries.CHARGED], entries.is_asset(kind),
      is_redirect_revisit)
    targets[n] = { entry = stored, edition = rules.edition }
    newly_charged = newly_charged + charge
    in_flight = in_flight + (counted and 1 or 0)
    if goes_alone or (is_for_sitemaps and n == SITEMAPS_A_VISIT) then
      break
    end
  end

  -- This write comes first, since it is the only one that can fail.
  if newly_charged > 0 then
    call('HINCRBY', key('charged', job.id), name, newly_charged)
  end
  call('ZREM', key('queue', job.id, name), unpack(ids))
  jobs.count(job, 'in_flight', in_flight)
  return items, targets
end
