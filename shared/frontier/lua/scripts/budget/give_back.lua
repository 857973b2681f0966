-- The second step of a sweep: the partition gives back its free pages, with any block that never reached it.
-- Input: items = { { job, grant, uncounted_before } }.
-- Output: results = { { totals, is_counted = no lease is left from before that version of the job } }.
-- Uses: allowance, isolation

local function has_lease_before(job_id, version)
  for _, stored in ipairs(call('HVALS', key('leases'))) do
    local is_readable, lease = pcall(cmsgpack.unpack, stored)
    if is_readable and type(lease) == 'table' and lease.job == job_id and (lease.version or 0) < version then
      return true
    end
  end
  return false
end

local function give_back(item)
  local own = allowance.load(item.job)
  if not own then
    return { is_counted = false }
  end
  local has_received = allowance.receive(own, item.grant)
  if allowance.give_back(own) or has_received then
    allowance.store(own)
  end
  local version = item.uncounted_before
  return {
    totals = allowance.totals(own),
    is_counted = version > 0 and own.version >= version and not has_lease_before(item.job, version),
  }
end

local results = {}
for n, item in ipairs(input.items) do
  local succeeded, result = isolation.try(item.job, 'cannot give back reserved pages', give_back, item)
  results[n] = succeeded and result or { is_counted = false }
end
return { results = results }
