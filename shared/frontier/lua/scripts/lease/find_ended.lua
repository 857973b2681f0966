-- Says which leases have ended, and how many pages of each stay charged because a fetcher lost it.
-- Input: items = { { job, lease } }. Output: results = { { has_ended, lost_pages } }.
-- Uses: isolation

local results = {}
for n, item in ipairs(input.items) do
  results[n] = { has_ended = false, lost_pages = 0 }
  if call('HEXISTS', key('leases'), item.lease) == 0 then
    local is_readable, pages =
      isolation.try(item.job, 'cannot read the lost leases', call, 'HGET', key('lost', item.job), item.lease)
    if is_readable then
      results[n] = { has_ended = true, lost_pages = tonumber(pages) or 0 }
    end
  end
end
return { results = results }
