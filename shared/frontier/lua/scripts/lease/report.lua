-- Marks leases whose report is durable. From here on they never expire: only settling ends them.
-- Input: items = { { lease, claimed } }. Output: results = { { is_accepted, counted } }.
-- Uses: bulk, leases

local live_leases = leases.load_all(input.items)
-- The ids of the leases that this call takes out of each phase.
local leaving = { offered = {}, claimed = {} }

local function report(lease_id, claimed)
  local lease = live_leases[lease_id]
  -- A visit that is delivered twice can be both claimed and declined. The first of the two wins.
  local phase_before = claimed and 'claimed' or 'offered'
  local phase_after = claimed and 'reported' or 'declined'
  if lease and lease.phase == phase_before then
    lease.phase = phase_after
    lease.ended = now
    table.insert(leaving[phase_before], lease_id)
  end
  if not lease or lease.phase ~= phase_after then
    return { is_accepted = false, counted = {} }
  end
  local counted = {}
  for n, item in ipairs(lease.items) do
    counted[n] = item[leases.COUNTED]
  end
  return { is_accepted = true, counted = counted }
end

local results = {}
for n, item in ipairs(input.items) do
  results[n] = report(item.lease, item.claimed)
end
for phase, ids in pairs(leaving) do
  leases.store_all(ids, live_leases)
  bulk.write('ZREM', key(phase), ids)
end
return { results = results }
