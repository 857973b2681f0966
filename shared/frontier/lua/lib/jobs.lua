-- A partition's copy of each job, and the job's counters there.
-- Uses: isolation

-- Whether a job in this mode is offered visits. Past max_pages (closing), only URLs that are exempt from the limit go
-- on. Past a quota (held), so does whatever needs no budget.
jobs.RUNS = { open = true, held = true, closing = true, paused = false, stopped = false, ended = false }

local loaded = {}

-- A job that this partition has no copy of counts as ended.
function jobs.load(id)
  if not loaded[id] then
    local mode, delay, concurrency, domain_cap, admitted, version, began_at, missed, retrying, repaired_since,
      own_robots, renders, lease_count =
      unpack(call('HMGET', key('job', id), 'mode', 'delay', 'concurrency', 'domain_cap', 'admitted', 'version',
        'began_at', 'missed', 'retrying', 'repaired_since', 'own_robots', 'renders', 'leases'))
    local job = {
      id = id,
      has_copy = mode and true,
      mode = mode or 'ended',
      delay = tonumber(delay),
      concurrency = tonumber(concurrency),
      domain_cap = tonumber(domain_cap),
      admitted = tonumber(admitted) or 0,
      version = tonumber(version),
      began_at = tonumber(began_at) or 0,
      repaired_since = tonumber(repaired_since),
      has_missed_links = missed and true,
      is_retrying = retrying and true,
      has_own_robots = own_robots and true,
      renders = tonumber(renders),
      leases = tonumber(lease_count) or 0,
      entries_key = key('entries', id),
      counts = {},
    }
    if mode and (jobs.RUNS[mode] == nil or not (job.delay and job.concurrency and job.domain_cap and job.version)) then
      error("a partition's copy of the job is damaged", 0)
    end
    loaded[id] = job
  end
  return loaded[id]
end

function jobs.count(job, counter, by)
  job.counts[counter] = (job.counts[counter] or 0) + by
end

table.insert(savers, function()
  for id, job in pairs(loaded) do
    if next(job.counts) and job.has_copy then
      jobs.count(job, 'changes', 1)
      -- Schedulers read the counters of an idle job only when this tells them to.
      if job.mode ~= 'ended' then
        isolation.try(nil, 'cannot note a change', call, 'ZADD', key('changed'), whole(now), id)
      end
      local name = key('job', id)
      for counter, by in pairs(job.counts) do
        if by ~= 0 then
          isolation.try(id, 'cannot save a counter', call, 'HINCRBY', name, counter, by)
        end
      end
    end
  end
end)
