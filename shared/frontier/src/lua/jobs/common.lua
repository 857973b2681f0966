-- What the scripts of the jobs' slot share. Its keys:
--
--   layout         HASH    the format's version, and the number of partitions
--   token          STRING  the API's token, unless the operator has set one
--   webhook-secret STRING  the same for signing events
--   all            ZSET    every job, by id
--   active         SET     jobs that a scheduler must look after
--   names          HASH    a job's name or fingerprint -> its newest id, and of:<job> -> that name or fingerprint
--   job:<job>      HASH    record, version, and the bookkeeping below
--   seeds:<job>    LIST    chunks of seeds
--   scope:<job>    LIST    chunks of the areas that are in scope
--   budget:<job>   HASH    lease token -> { pages reserved, day, owner }, or { 0 } once committed
--   usage:<day>    HASH    used:<owner> and reserved:<owner> -> pages
--   events:<job>   ZSET    event -> its id
--   hooks          ZSET    job -> when its webhook is next due
--   hook:<job>     HASH    url, the id of the last event sent, and attempts on the next
--   schedules      HASH    id -> record
--   schedules-due  ZSET    id -> when a scheduler must look at it
--   dead:<job>     SET     its dead letters
--   suspect:<name> SET     attempts on a message that have begun and not ended
--   note:<name>    STRING  what the API's replicas share for a while: replies to repeat, and lists of seeds

local function number(id, field)
  return tonumber(call('HGET', key('job', id), field)) or 0
end

-- A stage may be late with a job that has been archived or deleted since.
local function exists(id)
  return call('EXISTS', key('job', id)) == 1
end

-- max_pages stands beside the record, so that a new limit holds from the very next reservation.
local function store_record(id, record, version)
  local max_pages = tonumber(cjson.decode(record).options.max_pages) or 0
  call('HSET', key('job', id), 'record', record, 'version', version, 'max_pages', whole(max_pages))
end
