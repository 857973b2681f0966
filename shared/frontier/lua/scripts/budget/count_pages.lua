-- The last step of a sweep: counts what the partitions have used and given back.
-- Input: jobs = { { job, owner, shares = { { partition, totals } }, counted_before } }.
-- Uses: isolation, page_blocks, records

local function count(item)
  if not records.is_active(item.job) then
    return
  end
  for _, share in ipairs(item.shares) do
    page_blocks.update(item.job, item.owner, share.partition, share.totals, 0)
  end
  if item.counted_before == records.number(item.job, 'uncounted_before') then
    call('HDEL', key('job', item.job), 'uncounted_before')
  end
end

for _, item in ipairs(input.jobs) do
  isolation.try(item.job, 'cannot count the pages used', count, item)
end
