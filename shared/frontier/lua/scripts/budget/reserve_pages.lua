-- Reserves pages for leases, of their partition's allowance. Asking again gives the same answer.
-- Input: items = { { job, lease, wanted, grant } }. A lease that comes with a `grant` takes what there is.
-- Output: results = { { pages, short } }, where `short` has the partition's totals if it needs a grant first.
-- Uses: allowance, isolation, leases

local function reserve(item)
  local lease = leases.load(item.lease)
  local own = allowance.load(item.job)
  if not (lease and own) or lease.reserved or lease.phase ~= 'offered' then
    return { pages = lease and lease.reserved or 0 }
  end
  if not item.grant and own.free < item.wanted then
    return { pages = 0, short = allowance.totals(own) }
  end
  local has_received = item.grant and allowance.receive(own, item.grant)
  local pages = math.min(item.wanted, own.free)
  if pages > 0 then
    own.free = own.free - pages
    lease.reserved = pages
    leases.store(item.lease, lease)
  end
  if pages > 0 or has_received then
    allowance.store(own)
  end
  return { pages = pages }
end

local results = {}
for n, item in ipairs(input.items) do
  local succeeded, result = isolation.try(item.job, 'cannot reserve pages', reserve, item)
  results[n] = succeeded and result or { pages = 0 }
end
return { results = results }
