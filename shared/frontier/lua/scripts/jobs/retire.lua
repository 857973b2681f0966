-- Notes that an ended job needs no more looking after.
-- Input: job.
-- Uses: isolation, page_blocks, records

if records.exists(input.job) then
  isolation.try(input.job, 'cannot give back reserved pages', page_blocks.reset, input.job)
end
call('UNLINK', key('seeds', input.job), key('scope', input.job), key('budget', input.job))
call('UNLINK', key('timed', input.job), key('audits', input.job))
call('SREM', key('active'), input.job)
call('ZREM', key('changed'), input.job)
