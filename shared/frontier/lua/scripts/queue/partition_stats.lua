-- Counts what the partition holds. A domain counts once for each job that has work on it.
-- Output: ready, waiting, leases, retries.
-- Uses: isolation

local stats = { ready = 0, waiting = 0, leases = call('HLEN', key('leases')), retries = call('ZCARD', key('later')) }

local function count_domains(job_id)
  local ready = call('ZCOUNT', key('due', job_id), '-inf', now)
  stats.ready = stats.ready + ready
  stats.waiting = stats.waiting + call('ZCARD', key('due', job_id)) - ready
end

for _, job_id in ipairs(call('ZRANGE', key('due'), 0, -1)) do
  isolation.try(job_id, 'cannot count due domains', count_domains, job_id)
end
return stats
