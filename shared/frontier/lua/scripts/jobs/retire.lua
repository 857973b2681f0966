-- Notes that an ended job needs no more looking after.
-- Input: job.

call('UNLINK', key('seeds', input.job), key('scope', input.job), key('budget', input.job))
call('UNLINK', key('timed', input.job), key('audits', input.job))
call('SREM', key('active'), input.job)
call('ZREM', key('changed'), input.job)
