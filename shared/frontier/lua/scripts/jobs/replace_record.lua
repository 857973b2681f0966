-- Gives a job whose record cannot be read a new one, so that it can be ended.
-- Input: job, record, ran_ms.
-- Uses: isolation, records

call('UNLINK', key('job', input.job))
isolation.discard_unless('set', key('dead', input.job))
-- The old version is lost. The time is above any that a partition can have.
records.store(input.job, input.record, now)
call('HSET', key('job', input.job), 'ran_ms', whole(input.ran_ms))
