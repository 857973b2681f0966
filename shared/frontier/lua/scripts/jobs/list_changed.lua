-- Names the jobs that have lately changed in this slot: their records in the jobs' slot, their counters in a partition.
-- Input: within_ms, and in the jobs' slot known_jobs = how many active jobs the caller knows of.
-- Output: changed, and active = all active jobs if their number is another.

local output = { changed = call('ZRANGE', key('changed'), whole(now - input.within_ms), '+inf', 'BYSCORE') }
if input.known_jobs and input.known_jobs ~= call('SCARD', key('active')) then
  output.active = call('SMEMBERS', key('active'))
end
return output
