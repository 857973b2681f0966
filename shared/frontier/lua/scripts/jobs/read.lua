-- Reads the active jobs, the newest one, or those with some ids. Each is packed on its own, so that a damaged one does
-- not keep the others from being decoded.
-- Input: which, jobs. Output: jobs = { { id, errors, and either stored or damage } }.
-- Uses: isolation, records

local function find_ids()
  if input.which == 'active' then
    return call('SMEMBERS', key('active'))
  elseif input.which == 'newest' then
    return call('ZRANGE', key('all'), -1, -1)
  end
  return input.jobs
end

-- Schedulers pass over idle jobs, so any scheduler's heartbeat counts for every job.
local last_heartbeat = tonumber(call('GET', key('heartbeat'))) or 0

local function read_job(id)
  local record, version, copied, seed_chunks, seed_chunks_sent, pages_used, ran_ms, heartbeat_at, mark_ms, mark_pages =
    unpack(call('HMGET', key('job', id), 'record', 'version', 'copied', 'seed_chunks', 'seed_chunks_sent',
      'pages_used', 'ran_ms', 'tended_at', 'mark_ms', 'mark_pages'))
  return record and cmsgpack.pack({
    record = record,
    version = records.to_number(version),
    copied = records.to_number(copied),
    seed_chunks = records.to_number(seed_chunks),
    seed_chunks_sent = records.to_number(seed_chunks_sent),
    pages_used = records.to_number(pages_used),
    ran_ms = records.to_number(ran_ms),
    since_heartbeat_ms = math.max(now - math.max(records.to_number(heartbeat_at), last_heartbeat), 0),
    mark_ms = records.to_number(mark_ms),
    mark_pages = records.to_number(mark_pages),
    dead = call('SCARD', key('dead', id)),
    active = records.is_active(id),
  })
end

local function read_errors(id)
  local count, message, at, recurs_until, suspended_until =
    unpack(call('HMGET', key('errors', id), 'count', 'message', 'at', 'recurs_until', 'suspended_until'))
  return {
    count = tonumber(count) or 0,
    message = message or nil,
    at_ms = tonumber(at),
    is_recurring = (tonumber(recurs_until) or 0) > now,
    is_suspended = (tonumber(suspended_until) or 0) > now,
  }
end

local found = {}
for _, id in ipairs(find_ids()) do
  local is_readable, stored_or_damage = isolation.try(id, 'cannot read the job', read_job, id)
  if stored_or_damage then
    local has_errors, errors = isolation.try(id, "cannot read the job's errors", read_errors, id)
    local job = { id = id, errors = has_errors and errors or nil }
    job[is_readable and 'stored' or 'damage'] = stored_or_damage
    table.insert(found, job)
  end
end
return { jobs = found }
