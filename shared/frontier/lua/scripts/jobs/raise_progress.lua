-- Raises a number that says how far work on a job has come, and never lowers it.
-- Input: job, field, value.
-- Uses: records

if records.exists(input.job) and records.number(input.job, input.field) < input.value then
  call('HSET', key('job', input.job), input.field, whole(input.value))
end
