-- Stores one chunk of a job that is being submitted. It expires unless the job is then created.
-- Input: job, chunk = { seeds, scope }.

local KEEP_SECONDS = 3600

for _, list in ipairs({ 'seeds', 'scope' }) do
  call('RPUSH', key(list, input.job), input.chunk[list])
  call('EXPIRE', key(list, input.job), KEEP_SECONDS)
end
