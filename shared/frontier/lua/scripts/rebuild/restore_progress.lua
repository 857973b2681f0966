-- Sets the numbers beside a job's record as a rebuild leaves them. Its seeds are then sent again.
-- Input: job, pages_used, ran_ms.
-- Uses: page_blocks, records

if records.exists(input.job) then
  local ran_ms = math.max(input.ran_ms, records.number(input.job, 'ran_ms'))
  page_blocks.reset(input.job)
  call('HSET', key('job', input.job), 'pages_used', input.pages_used, 'seed_chunks_sent', 0,
    'ran_ms', ran_ms, 'rebuilt_version', whole(records.number(input.job, 'version')))
end
