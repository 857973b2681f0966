-- Fetching robots.txt, and the URLs that await it.
-- Uses: domains, entries, jobs, queues, turns

-- A job's pace is chosen for its own site. Other people's sites get checks of links no faster than this.
local OUTSIDE_DELAY_MS = 100

local function least_delay(entry, origin)
  if entry[entries.KIND] ~= 'link' then
    return 0
  end
  local is_on_its_pages_origin = string.sub(entry[entries.SOURCE_URL], 1, #origin + 1) == origin .. '/'
  return is_on_its_pages_origin and entry[entries.HOPS] == 0 and 0 or OUTSIDE_DELAY_MS
end

-- Whether the job may have fetched this robots.txt itself, and then lost its row. A repair begins the job anew.
local function has_lost_its_row(job, origin, stored_at)
  return job.repaired_since
    and stored_at >= job.repaired_since
    and stored_at < job.began_at
    and call('SISMEMBER', key('robots-seen', job.id), origin .. '/robots.txt') == 0
end

-- { edition, delay, closed } of the robots.txt that holds for a URL of the job, or nil if it must be fetched first.
function robots.fresh_for(job, entry)
  local origin = entries.origin(entry)
  -- Whoever starts a job may just have mended the robots.txt, so a seed does not go by one from before that.
  local not_before = entry[entries.DEPTH] == 0 and job.began_at or 0
  local shared = not job.has_own_robots and key('robots', origin) or nil
  for _, name in ipairs({ key('robots', origin, job.id), shared }) do
    local fresh_until, delay, closed, is_suspect, stored_at =
      unpack(call('HMGET', name, 'fresh_until', 'delay', 'closed', 'doubted', 'stored_at'))
    stored_at = tonumber(stored_at) or 0
    if is_suspect or has_lost_its_row(job, origin, stored_at) then
      return nil
    elseif fresh_until and tonumber(fresh_until) > now and stored_at >= not_before then
      delay = math.max(tonumber(delay), least_delay(entry, origin))
      return { edition = tonumber(fresh_until), delay = delay, closed = closed == '1' }
    end
  end
end

-- A robots.txt URL is counted, and gets a row, only the first time that a job asks for it. A TDMRep file never does.
function robots.queue_request(job, name, id, entry, is_for_tdmrep)
  if call('HEXISTS', job.entries_key, id) == 1 then
    return
  end
  -- Only to fail here, before anything is written, if the queue is damaged.
  queues.length(job.id, name)
  turns.join(job.id, name)
  entry[entries.COUNTED] = not is_for_tdmrep and call('SADD', key('robots-seen', job.id), entry[entries.URL]) == 1
  jobs.count(job, 'admitted', entry[entries.COUNTED] and 1 or 0)
  entries.store(job, id, entry)
  call('ZADD', key('queue', job.id, name), queues.ROBOTS_RANK, id)
end

-- The request keeps the lineage of the URL that needs it.
local function turn_into_request(entry, origin)
  entry[entries.URL] = origin .. '/robots.txt'
  entry[entries.KIND] = 'robots'
  entry[entries.ROBOTS_FOR] = origin
  entry[entries.ATTEMPTS] = 0
  entry[entries.CHARGED] = false
  entry[entries.ISOLATE] = false
  entry[entries.HOPS] = 0
  entry[entries.PROBES] = nil
  entry[entries.CHAIN] = nil
  entry[entries.REQUEST] = nil
  entry[entries.FRAMES] = nil
  return entry
end

-- Queues the robots.txt that a URL needs, ahead of it. If that is under way, the URL leaves its queue to await it.
function robots.await(job, name, id, rank, entry)
  local origin = entries.origin(entry)
  if call('HSETNX', key('awaited', job.id), origin, name) == 0 then
    call('ZADD', key('parked', job.id, origin), rank, id)
    domains.count_awaiting_robots(name, job.id, 1)
    call('ZREM', key('queue', job.id, name), id)
    return
  end
  local request = turn_into_request(entry, origin)
  local is_queued, raised = pcall(robots.queue_request, job, name, now .. ' ' .. origin, request)
  if not is_queued then
    -- Otherwise the origin's URLs would await a request that nobody makes.
    call('HDEL', key('awaited', job.id), origin)
    error(raised, 0)
  end
end
