-- Extends claimed leases.
-- Input: lease_ms, items = { { lease, job, domain, version } }. Output: results = 'go', 'stop' or 'lost' for each.
-- Uses: domains, isolation, jobs

local expires_at = whole(now + input.lease_ms)
-- This is asked once for all the leases of one job on one domain.
local is_open = {}

local function may_go_on(item)
  local job = jobs.load(item.job)
  local pair = item.job .. ' ' .. item.domain
  if is_open[pair] == nil then
    is_open[pair] = jobs.RUNS[job.mode]
      and domains.takes_requests(item.domain)
      and call('SISMEMBER', key('dropped', job.id), item.domain) == 0
  end
  if not is_open[pair] or job.version <= item.version then
    return is_open[pair]
  end
  return (tonumber(call('HGET', key('job', job.id), 'stricter_since')) or 0) <= item.version
end

local results = {}
for n, item in ipairs(input.items) do
  if call('ZSCORE', key('claimed'), item.lease) then
    call('ZADD', key('claimed'), expires_at, item.lease)
    local succeeded, goes_on = isolation.try(item.job, 'cannot renew a lease', may_go_on, item)
    results[n] = succeeded and goes_on and 'go' or 'stop'
  else
    results[n] = 'lost'
  end
end
return { results = results }
