-- A fetcher takes offered leases. `holder` is new for each call, so that only a repeat of it succeeds twice.
-- Input: holder, lease_ms, items = { { lease, granted } }. Output: results = whether each may be fetched.
-- Uses: bulk, domains, isolation, jobs, leases, release

-- Every record is read before the first write, so that a damaged one fails the call with nothing changed.
local live_leases = leases.load_all(input.items)
local offered_domains = {}
for _, lease in pairs(live_leases) do
  if lease.phase == 'offered' then
    offered_domains[#offered_domains + 1] = lease.domain
  end
end
local takes_requests = domains.which_take_requests(offered_domains)

local function claim(lease_id, granted)
  local lease = live_leases[lease_id]
  if not lease then
    return false
  elseif lease.phase ~= 'offered' then
    return lease.phase == 'claimed' and lease.holder == input.holder
  end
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
  return true
end

local results = {}
local claimed = {}
for n, item in ipairs(input.items) do
  results[n] = claim(item.lease, item.granted)
  if results[n] then
    claimed[#claimed + 1] = item.lease
  end
end
leases.store_all(claimed, live_leases)
leases.expire_after('claimed', claimed, input.lease_ms)
bulk.write('ZREM', key('offered'), claimed)
return { results = results }
