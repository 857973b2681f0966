-- Turns reservations of Seine 0.1.0 into pages used, and gives the rest back. One without pages is counted already.
-- Input: items = { { job, lease, used } }.
-- Uses: isolation

local function commit(item)
  local stored = call('HGET', key('budget', item.job), item.lease)
  local pages, day, owner = unpack(stored and cmsgpack.unpack(stored) or { 0 })
  call('HDEL', key('budget', item.job), item.lease)
  if pages > 0 then
    local used = math.min(item.used, pages)
    call('HINCRBY', key('job', item.job), 'pages_used', used)
    call('HINCRBY', key('job', item.job), 'pages_reserved', -pages)
    call('HINCRBY', key('usage', day), 'reserved:' .. owner, -pages)
    call('HINCRBY', key('usage', day), 'used:' .. owner, used)
  end
end

for _, item in ipairs(input.items) do
  isolation.try(item.job, 'cannot count the pages used', commit, item)
end
