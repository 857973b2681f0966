-- Counts a dead letter on its job, once, or takes it off.
-- Input: job, name, is_dead.
-- Uses: records

if records.exists(input.job) then
  call(input.is_dead and 'SADD' or 'SREM', key('dead', input.job), input.name)
end
