-- The pages that a partition has been granted of a job's max_pages and of its owner's quota.
--
--   granted  all that the jobs' slot has given it
--   free     those that no lease has reserved yet
--   closed   those that it no longer holds, since their lease has ended or it has given them back
--   used     the pages that the job has requested here, with or without a limit
--   epoch    changes when the job is rebuilt, and the numbers start anew
--
-- All but `free` only rise. So they can be sent between the slots twice, or out of order.

-- Returns nil if the partition has no copy of the job.
function allowance.load(job_id)
  local version, lease_count, epoch, granted, free, closed, used = unpack(call('HMGET', key('job', job_id),
    'version', 'leases', 'pages_epoch', 'pages_granted', 'pages_free', 'pages_closed', 'pages_used'))
  return version and {
    job = job_id,
    version = tonumber(version),
    has_leases = (tonumber(lease_count) or 0) > 0,
    epoch = tonumber(epoch) or 0,
    granted = tonumber(granted) or 0,
    free = tonumber(free) or 0,
    closed = tonumber(closed) or 0,
    used = tonumber(used) or 0,
  } or nil
end

function allowance.store(own)
  call('HSET', key('job', own.job), 'pages_epoch', whole(own.epoch), 'pages_granted', whole(own.granted),
    'pages_free', whole(own.free), 'pages_closed', whole(own.closed))
end

-- `grant` is { epoch, granted }, as the jobs' slot has them. Returns whether that was news.
function allowance.receive(own, grant)
  if grant.epoch > own.epoch then
    own.epoch, own.granted, own.free, own.closed = grant.epoch, 0, 0, 0
  elseif grant.epoch < own.epoch or grant.granted <= own.granted then
    return false
  end
  own.free = own.free + grant.granted - own.granted
  own.granted = grant.granted
  return true
end

-- Returns whether there was anything to give back.
function allowance.give_back(own)
  local pages = own.has_leases and own.free or own.granted - own.closed
  own.free = 0
  own.closed = own.closed + pages
  return pages ~= 0
end

-- What the jobs' slot needs to know.
function allowance.totals(own)
  return { epoch = own.epoch, closed = own.closed, used = own.used }
end
