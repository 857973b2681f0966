-- Raises a number that says how far work on a job has come, and never lowers it.
-- Input: job, version, field, value.
-- Uses: records

-- A rebuild undoes the work of a scheduler that read the job before it.
local is_undone = input.version < records.number(input.job, 'rebuilt_version')
if records.exists(input.job) and not is_undone and records.number(input.job, input.field) < input.value then
  call('HSET', key('job', input.job), input.field, whole(input.value))
end
