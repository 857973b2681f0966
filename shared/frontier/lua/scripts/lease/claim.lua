-- A fetcher takes offered leases. `holder` is new for each call, so that only a repeat of it succeeds twice.
-- Input: holder, lease_ms, items = { { lease, granted } }. Output: results = whether each may be fetched.
-- Uses: domains, isolation, jobs, leases, release

-- Every record is read before the first write, so that a damaged one fails the call with nothing changed.
local live_leases = {}
local takes_requests = {}
for _, item in ipairs(input.items) do
  local lease = leases.load(item.lease)
  live_leases[item.lease] = lease
  if lease and lease.phase == 'offered' then
    takes_requests[lease.domain] = domains.takes_requests(lease.domain)
  end
end

local function claim(lease_id, granted)
  local lease = live_leases[lease_id]
  if not lease then
    return false
  elseif lease.phase == 'offered' then
    local is_readable, job = isolation.try(lease.job, 'cannot claim a lease', jobs.load, lease.job)
    if not (is_readable and jobs.RUNS[job.mode] and takes_requests[lease.domain]) then
      -- A visit can be in one batch twice.
      live_leases[lease_id] = nil
      release.end_lease(lease_id, lease, {})
      return false
    end
    lease.phase = 'claimed'
    lease.holder = input.holder
    lease.granted = granted
    leases.store(lease_id, lease)
    call('ZREM', key('offered'), lease_id)
  elseif lease.phase ~= 'claimed' or lease.holder ~= input.holder then
    return false
  end
  call('ZADD', key('claimed'), now + input.lease_ms, lease_id)
  return true
end

local results = {}
for n, item in ipairs(input.items) do
  results[n] = claim(item.lease, item.granted)
end
return { results = results }
