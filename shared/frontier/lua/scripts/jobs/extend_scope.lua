-- Adds areas to the scope of a job that is still active.
-- Input: job, chunk.
-- Uses: records

if records.is_active(input.job) then
  call('RPUSH', key('scope', input.job), input.chunk)
end
