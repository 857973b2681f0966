-- A job's hash in the jobs' slot: its record, and the numbers beside it.

-- Reads a stored field. One that is absent is 0.
function records.to_number(stored)
  return tonumber(stored or 0) or error("a number in the job's record is damaged", 0)
end

function records.number(job_id, field)
  return records.to_number(call('HGET', key('job', job_id), field))
end

-- A stage may be late with a job that has been archived or deleted since.
function records.exists(job_id)
  return call('EXISTS', key('job', job_id)) == 1
end

function records.is_active(job_id)
  return call('SISMEMBER', key('active'), job_id) == 1
end

-- Has the schedulers look at the job, even if it was idle.
function records.note_change(job_id)
  call('ZADD', key('changed'), whole(now), job_id)
end

-- max_pages stands beside the record, so that a new limit holds from the very next block of pages.
function records.store(job_id, record, version)
  local max_pages = tonumber(cjson.decode(record).options.max_pages) or 0
  -- Leases from before a first limit have reserved nothing, so no page is granted until they have been counted.
  if max_pages > 0 and call('HGET', key('job', job_id), 'max_pages') == '0' then
    call('HSET', key('job', job_id), 'uncounted_before', whole(version))
  end
  call('HSET', key('job', job_id), 'record', record, 'version', whole(version), 'max_pages', whole(max_pages))
  records.note_change(job_id)
end

-- Each chunk is { list, hosts }.
function records.add_hosts(job_id, chunks)
  for _, chunk in ipairs(chunks) do
    call('RPUSH', key(chunk.list, job_id), chunk.hosts)
  end
end
