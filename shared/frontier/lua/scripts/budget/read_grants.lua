-- The first step of a sweep: reads what each partition has been granted.
-- Input: jobs, partitions.
-- Output: jobs = { { job, epoch, granted = one for each partition, uncounted_before, has_old_reservations } }.
-- Uses: isolation, page_blocks, records

local function read(job_id)
  local shares = page_blocks.shares(job_id)
  local granted = {}
  for partition = 0, input.partitions - 1 do
    granted[partition + 1] = shares[partition] and shares[partition].granted or 0
  end
  return {
    job = job_id,
    epoch = records.number(job_id, 'pages_epoch'),
    granted = granted,
    uncounted_before = records.number(job_id, 'uncounted_before'),
    has_old_reservations = call('EXISTS', key('budget', job_id)) == 1,
  }
end

local found = {}
for _, job_id in ipairs(input.jobs) do
  local is_readable, grants = isolation.try(job_id, 'cannot read the reserved pages', read, job_id)
  if is_readable and records.is_active(job_id) then
    table.insert(found, grants)
  end
end
return { jobs = found }
