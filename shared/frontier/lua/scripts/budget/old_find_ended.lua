-- Says which leases of Seine 0.1.0 have ended, and how many pages each has used.
-- Input: items = { { job, lease } }. Output: results = { { has_ended, used } }.
-- Uses: isolation

local results = {}
for n, item in ipairs(input.items) do
  results[n] = { has_ended = false, used = 0 }
  if call('HEXISTS', key('leases'), item.lease) == 0 then
    local is_readable, pages =
      isolation.try(item.job, 'cannot read the lost leases', call, 'HGET', key('lost', item.job), item.lease)
    if is_readable then
      results[n] = { has_ended = true, used = tonumber(pages) or 0 }
    end
  end
end
return { results = results }
