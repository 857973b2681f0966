-- The jobs' slot's side of `allowance.lua`: what each partition has been granted, and what it last said of those pages.
-- A share is { granted, closed, used, day, owner }. Its open pages count as reserved, for the job and the owner.
-- Uses: records

local KEEP_USAGE_SECONDS = 35 * 86400

function page_blocks.today()
  return math.floor(now / 86400000)
end

local function count_usage(day, field, by)
  call('HINCRBY', key('usage', day), field, whole(by))
  call('EXPIRE', key('usage', day), KEEP_USAGE_SECONDS)
end

local function decode(stored)
  local granted, closed, used, day, owner = unpack(cmsgpack.unpack(stored))
  return { granted = granted, closed = closed, used = used, day = day, owner = owner }
end

-- Returns the job's shares by partition.
function page_blocks.shares(job_id)
  local partitions_and_shares = call('HGETALL', key('page-blocks', job_id))
  local shares = {}
  for n = 1, #partitions_and_shares, 2 do
    shares[tonumber(partitions_and_shares[n])] = decode(partitions_and_shares[n + 1])
  end
  return shares
end

-- Counts what has changed in a partition's `totals`, and grants it more pages. Returns all that it has been granted.
function page_blocks.update(job_id, owner, partition, totals, more_pages)
  local today = page_blocks.today()
  local stored = call('HGET', key('page-blocks', job_id), partition)
  local old = stored and decode(stored) or { granted = 0, closed = 0, used = 0, day = today, owner = owner }
  local granted, closed, used = old.granted + more_pages, old.closed, old.used
  if totals.epoch == records.number(job_id, 'pages_epoch') then
    closed = math.max(closed, math.min(totals.closed, old.granted))
    used = math.max(used, totals.used)
  end
  local was_open, open = old.granted - old.closed, granted - closed
  if more_pages == 0 and open == was_open and used == old.used and (open == 0 or old.day == today) then
    return granted
  end

  call('HINCRBY', key('job', job_id), 'pages_used', whole(used - old.used))
  call('HINCRBY', key('job', job_id), 'pages_reserved', whole(open - was_open))
  -- This comes before the owner's usage, so that an error there cannot have the job's pages counted again.
  call('HSET', key('page-blocks', job_id), partition, cmsgpack.pack({ granted, closed, used, today, owner }))
  count_usage(old.day, 'reserved:' .. old.owner, -was_open)
  count_usage(today, 'reserved:' .. owner, open)
  count_usage(today, 'used:' .. owner, used - old.used)
  return granted
end

-- Pages that were granted before midnight may be used after it, so yesterday's open ones count too.
function page_blocks.taken_today(owner)
  local today = page_blocks.today()
  local used, reserved = unpack(call('HMGET', key('usage', today), 'used:' .. owner, 'reserved:' .. owner))
  local reserved_yesterday = call('HGET', key('usage', today - 1), 'reserved:' .. owner)
  return (tonumber(used) or 0) + (tonumber(reserved) or 0) + (tonumber(reserved_yesterday) or 0)
end

-- Starts a new epoch, for a job whose partitions have forgotten their allowances.
function page_blocks.reset(job_id)
  local is_readable, shares = pcall(page_blocks.shares, job_id)
  for _, share in pairs(is_readable and shares or {}) do
    count_usage(share.day, 'reserved:' .. share.owner, share.closed - share.granted)
  end
  call('UNLINK', key('page-blocks', job_id))
  local epoch = math.max(now, records.number(job_id, 'pages_epoch') + 1)
  call('HSET', key('job', job_id), 'pages_epoch', whole(epoch), 'pages_reserved', 0)
end
