-- Turns reservations into pages used, and gives the rest back. A reservation stays, with no pages, until its lease has
-- ended, so that a repeat changes nothing.
-- Input: usages = { { job, lease, used } }, leases_have_ended.
-- Uses: isolation, reservations

local function commit(usage)
  local reservation = reservations.load(usage.job, usage.lease)
  if reservation and reservation.pages > 0 then
    local used = math.min(usage.used, reservation.pages)
    call('HINCRBY', key('job', usage.job), 'pages_used', used)
    call('HINCRBY', key('job', usage.job), 'pages_reserved', -reservation.pages)
    -- This comes before the owner's usage, so that an error there cannot have the job's pages counted again.
    reservations.store(usage.job, usage.lease, { pages = 0 })
    call('HINCRBY', key('usage', reservation.day), 'reserved:' .. reservation.owner, -reservation.pages)
    call('HINCRBY', key('usage', reservation.day), 'used:' .. reservation.owner, used)
  end
  if input.leases_have_ended then
    call('HDEL', key('budget', usage.job), usage.lease)
  end
end

for _, usage in ipairs(input.usages) do
  isolation.try(usage.job, 'cannot count the pages used', commit, usage)
end
