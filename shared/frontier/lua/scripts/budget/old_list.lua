-- Lists the leases that have a reservation of Seine 0.1.0.
-- Input: jobs. Output: leases = { { job, lease } }.
-- Uses: isolation

local found = {}
for _, job_id in ipairs(input.jobs) do
  local is_readable, lease_ids = isolation.try(job_id, 'cannot list reservations', call, 'HKEYS', key('budget', job_id))
  for _, lease_id in ipairs(is_readable and lease_ids or {}) do
    table.insert(found, { job = job_id, lease = lease_id })
  end
end
return { leases = found }
