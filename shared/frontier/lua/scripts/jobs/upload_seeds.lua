-- Stores one chunk of a job that is being submitted. It expires unless the job is then created.
-- Input: job, chunk = { seeds, scope }.
-- Uses: records

local KEEP_SECONDS = 3600

-- A scheduler can be so slow that another has started its job. The lists are then those of a live job.
if records.exists(input.job) then
  return
end
for _, list in ipairs({ 'seeds', 'scope' }) do
  call('RPUSH', key(list, input.job), input.chunk[list])
  call('EXPIRE', key(list, input.job), KEEP_SECONDS)
end
