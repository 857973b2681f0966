-- Creates a job whose seeds have been uploaded.
-- Input: job, identity, record, host_chunks.
-- Uses: records

if not records.exists(input.job) then
  records.store(input.job, input.record, 1)
  records.add_hosts(input.job, input.host_chunks)
  call('HSET', key('job', input.job), 'seed_chunks', call('LLEN', key('seeds', input.job)))
  call('PERSIST', key('seeds', input.job))
  call('PERSIST', key('scope', input.job))
  call('ZADD', key('all'), 0, input.job)
  call('SADD', key('active'), input.job)
  call('HSET', key('names'), input.identity, input.job, 'of:' .. input.job, input.identity)
end
