-- Notes that a scheduler is running, and adds the time since their last note to those of these jobs that run.
-- Input: jobs = { { job, is_running, is_resting, pages } }.
-- Uses: isolation, records

-- A longer gap means that nothing ran.
local LONGEST_GAP_MS = 3000
-- Counters move when visits end, so a rate needs several visits' time. It is taken from the older of two marks.
local MARK_EVERY_MS = 10000
-- After this long it is as good as none.
local KEEP_HEARTBEAT_MS = 60000

local function beat(item)
  local name = key('job', item.job)
  local version, last_beat, new_mark_ms, new_mark_pages =
    unpack(call('HMGET', name, 'version', 'tended_at', 'new_mark_ms', 'new_mark_pages'))
  -- The job may have been archived or deleted since it was read.
  if not version then
    return
  end
  -- A job that rests may get no further note before it runs again, and the time between must not count.
  call('HSET', name, 'tended_at', item.is_resting and 0 or now)
  local gap = now - records.to_number(last_beat)
  if item.is_running and gap > 0 and gap <= LONGEST_GAP_MS then
    local ran_ms = call('HINCRBY', name, 'ran_ms', gap)
    if ran_ms - records.to_number(new_mark_ms) >= MARK_EVERY_MS then
      call('HSET', name, 'mark_ms', new_mark_ms or 0, 'mark_pages', new_mark_pages or 0,
        'new_mark_ms', ran_ms, 'new_mark_pages', item.pages)
    end
  end
end

call('SET', key('heartbeat'), whole(now), 'PX', KEEP_HEARTBEAT_MS)
for _, item in ipairs(input.jobs) do
  isolation.try(item.job, 'cannot keep the running time', beat, item)
end
