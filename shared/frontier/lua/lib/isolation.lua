-- Keeps one job's error from stopping a script that serves several jobs.

-- How long something that has failed is left alone.
isolation.PAUSE_MS = 2000

-- `src/failure.rs` says what these are, and a test there keeps the lists alike.
local function outage_of(message)
  local codes = 'ASK BUSY CLUSTERDOWN LOADING MASTERDOWN MISCONF MOVED NOAUTH NOPERM NOREPLICAS NOSCRIPT OOM READONLY '
    .. 'REDIRECT TRYAGAIN UNBLOCKED WRONGPASS'
  for code in string.gmatch(codes, '%u+') do
    if string.find(message, '^' .. code .. ' ') then
      -- Redis 7 puts ERR before whatever a script raises, so the code gets the dash that Redis 6 gives it.
      return '-' .. message
    elseif string.find(' ' .. message, ' -' .. code .. ' ', 1, true) then
      return message
    end
  end
  local phrases = {
    'non local key', 'rehashing of the slot', 'slot not served', 'cluster is down', 'user executing the script',
    'ACL failure',
  }
  for _, phrase in ipairs(phrases) do
    if string.find(message, phrase, 1, true) then
      return message
    end
  end
end

local function note_error(job_id, what, raised)
  local message = type(raised) == 'table' and raised.err or tostring(raised)
  local outage = outage_of(message)
  if outage then
    error(outage, 0)
  end
  caught_errors = caught_errors or {}
  for _, earlier in ipairs(caught_errors) do
    if earlier.job == job_id and earlier.what == what then
      return message
    end
  end
  table.insert(caught_errors, { job = job_id, what = what, message = message })
  return message
end

-- Returns true and the result of `work(...)`, or false and its error, which the reply then names with the job.
-- An outage of Redis is no job's fault, and still fails the whole script.
function isolation.try(job_id, what, work, ...)
  local succeeded, result = pcall(work, ...)
  if succeeded then
    return true, result
  end
  return false, note_error(job_id, what, result)
end

-- Deletes a key of the wrong type. This is only for keys whose contents nobody needs any more.
function isolation.discard_unless(wanted_type, name)
  if call('TYPE', name).ok ~= wanted_type then
    call('UNLINK', name)
  end
end
