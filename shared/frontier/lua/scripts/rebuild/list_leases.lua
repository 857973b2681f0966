-- Lists this partition's leases.
-- Output: leases = { { lease, job, is_claimed, reported_for_ms } }.

local found = {}
local ids_and_leases = call('HGETALL', key('leases'))
for n = 1, #ids_and_leases, 2 do
  -- Whoever needs a lease that is damaged reports that.
  local is_readable, lease = pcall(cmsgpack.unpack, ids_and_leases[n + 1])
  if is_readable and type(lease) == 'table' then
    table.insert(found, {
      lease = ids_and_leases[n],
      job = lease.job,
      is_claimed = lease.phase == 'claimed',
      reported_for_ms = lease.ended and math.max(now - lease.ended, 0),
    })
  end
end
return { leases = found }
