-- Noticing that this partition has lost writes, before it offers a visit from what is left.
--
-- The partition's mark is the time of a recent offer. A scheduler that remembers a later one has seen a state that is
-- gone. A failover can lose less than that shows, so every failover counts as a loss.

local MARK_EVERY_MS = 250
-- A fetcher hears within this time that Redis has lost its lease, and breaks its request off.
local LOST_LEASE_MS = 1500
local NO_EARLIER_PRIMARY = string.rep('0', 40)

-- The id of this server's history of writes, and that of the one it took over from. Some hosts forbid INFO.
local function replication_ids()
  local info = redis.pcall('INFO', 'replication')
  if type(info) == 'string' then
    return string.match(info, 'master_replid:(%x+)'), string.match(info, 'master_replid2:(%x+)')
  end
end

function rollbacks.note_loss()
  call('HSET', key('mark'), 'is_lost', 1, 'lost_at', now)
end

-- The latest time at which a request can have ended that Redis has forgotten, if there may be any.
function rollbacks.forgotten_until()
  local lost_at = tonumber(call('HGET', key('mark'), 'lost_at'))
  return lost_at and lost_at + LOST_LEASE_MS
end

-- Returns { time, is_lost, forgotten_until }. `is_lost` stays until every job has been told to repair itself.
function rollbacks.check(known_time)
  local time, primary, is_lost, lost_at = unpack(call('HMGET', key('mark'), 'time', 'primary', 'is_lost', 'lost_at'))
  time = tonumber(time) or 0
  local has_rolled_back = time < known_time
  if has_rolled_back or now - time >= MARK_EVERY_MS then
    local present_primary, earlier_primary = replication_ids()
    local has_failed_over = primary and primary == earlier_primary and primary ~= NO_EARLIER_PRIMARY
    if has_rolled_back or has_failed_over then
      rollbacks.note_loss()
      is_lost = true
      lost_at = now
    elseif primary and present_primary and primary ~= present_primary then
      -- Redis has restarted. After a power cut, nobody who is left may know of the last requests that it has forgotten.
      lost_at = now
      call('HSET', key('mark'), 'lost_at', now)
    end
    -- The clock of a new primary may be behind that of the old one.
    time = math.max(now, time, known_time)
    call('HSET', key('mark'), 'time', whole(time), 'primary', present_primary or NO_EARLIER_PRIMARY)
  end
  return { time = time, is_lost = is_lost and true, forgotten_until = lost_at and lost_at + LOST_LEASE_MS }
end
