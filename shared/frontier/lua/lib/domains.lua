-- A domain's record, which all jobs share. Its fields:
--
--   jobs        the ids of the jobs that take turns on it, the next one first
--   leases      how many visits are under way
--   exclusive   the visit under way has a delay, so no other may start
--   last_end    when the last visit ended; `last_job` made it, and the site then asked for `site_delay`
--   rest_until  the end of a rest that the site has asked for
--   ready_at    the earliest start of the next visit, or 0 if it was never asked anything
--   pace        the mean time of a response in the last visit
--   parked      job -> how many of its URLs are awaiting robots.txt
--   slow        see adaptive_delay.lua
--   silences    origin -> requests in a row that got no response
--   robots_wait_until, answered_at, put_off   see silent_hosts.lua
--   walls       answers in a row that were grounds for a block
--   audit, next_audit_at   see scripts/browser/audit_lease.lua
-- Uses: bulk

-- An idle domain is remembered this long, so that a new job's delay counts from the last request.
local MEMORY_MS = 3600000

local loaded = {}
-- The domains that are known to have no block.
local unblocked = {}

local function decode(stored)
  if not stored then
    return { jobs = {}, leases = 0, exclusive = false, last_end = 0, ready_at = 0, pace = 0 }
  end
  local domain = cmsgpack.unpack(stored)
  if type(domain) ~= 'table' then
    error("a domain's record is damaged", 0)
  end
  return domain
end

-- The record as it is stored. Changes to it are not saved.
function domains.peek(name)
  return decode(call('GET', key('domain', name)))
end

-- The record, which is saved when the script returns.
function domains.load(name)
  loaded[name] = loaded[name] or domains.peek(name)
  return loaded[name]
end

local function keys_of(kind, names)
  local keys = {}
  for n, name in ipairs(names) do
    keys[n] = key(kind, name)
  end
  return keys
end

local function peek_all(names)
  local records = bulk.get(keys_of('domain', names))
  for n, stored in ipairs(records) do
    records[n] = decode(stored)
  end
  return records
end

-- Loads several with one command.
function domains.preload(names)
  for n, domain in ipairs(peek_all(names)) do
    loaded[names[n]] = loaded[names[n]] or domain
  end
end

-- The last visit's job asks for its delay, and the site for `site_delay` and any rest.
function domains.set_ready_at(domain, job_delay)
  domain.ready_at = math.max(domain.last_end + math.max(job_delay, domain.site_delay), domain.rest_until or 0)
end

-- Why no job may ask the domain, as MessagePack, or false.
function domains.why_blocked(name)
  return not unblocked[name] and call('GET', key('blocked', name))
end

-- It does not read the block, so a damaged one raises no error.
function domains.is_blocked(name)
  return not unblocked[name] and call('EXISTS', key('blocked', name)) == 1
end

-- Blocks are rare, so one command mostly answers for all of these.
function domains.preload_blocks(names)
  if not bulk.any_exists(keys_of('blocked', names)) then
    for _, name in ipairs(names) do
      unblocked[name] = true
    end
  end
end

-- A block that the domain has already stays as it is.
function domains.block_for(name, reason, duration_ms)
  if call('SET', key('blocked', name), cmsgpack.pack(reason), 'PX', duration_ms, 'NX') then
    unblocked[name] = nil
    call('ZREMRANGEBYSCORE', key('blocked'), '-inf', now)
    call('ZADD', key('blocked'), now + duration_ms, name)
  end
end

local function takes_requests(name, domain)
  return (domain.rest_until or 0) <= now and not domains.is_blocked(name)
end

-- Whether the domain lets a visit that is under way make more requests.
function domains.takes_requests(name)
  return takes_requests(name, domains.peek(name))
end

-- The same for several, by their names.
function domains.which_take_requests(names)
  domains.preload_blocks(names)
  local answers = {}
  for n, domain in ipairs(peek_all(names)) do
    answers[names[n]] = takes_requests(names[n], domain)
  end
  return answers
end

function domains.count_awaiting_robots(name, job_id, by)
  local domain = domains.load(name)
  local awaiting = domain.parked or {}
  local urls = (awaiting[job_id] or 0) + by
  awaiting[job_id] = urls > 0 and urls or nil
  domain.parked = next(awaiting) and awaiting or nil
end

table.insert(savers, function()
  local in_use = {}
  for name, domain in pairs(loaded) do
    if domain.leases > 0 or #domain.jobs > 0 then
      in_use[#in_use + 1] = key('domain', name)
      in_use[#in_use + 1] = cmsgpack.pack(domain)
    else
      call('SET', key('domain', name), cmsgpack.pack(domain), 'PXAT', math.max(domain.ready_at, now) + MEMORY_MS)
    end
  end
  bulk.write('MSET', nil, in_use)
end)
