-- An entry is a queued URL, stored as an array. `src/queue/entry.rs` explains all its fields, and these are the places
-- of those that scripts use.

entries.URL = 1
entries.KIND = 2
entries.ATTEMPTS = 3
entries.CHARGED = 4
entries.ISOLATE = 5
entries.COUNTED = 6
entries.ROBOTS_FOR = 7
entries.HOPS = 9
entries.SOURCE_URL = 11
entries.DEPTH = 12
entries.PRIORITY = 13
entries.PROBES = 14
entries.CHAIN = 15
entries.REQUEST = 16
entries.FRAMES = 17

function entries.decode(stored)
  local entry = stored and cmsgpack.unpack(stored)
  if type(entry) ~= 'table' or type(entry[entries.PRIORITY]) ~= 'number' then
    error("a queued URL's entry is missing or damaged", 0)
  end
  return entry
end

-- For a URL that must have an entry. Returns it, and also as it is stored.
function entries.load(job, id)
  local stored = call('HGET', job.entries_key, id)
  return entries.decode(stored), stored
end

-- Returns nil for a URL that has its verdict, has spilled, or was never admitted.
function entries.find(job, id)
  local stored = call('HGET', job.entries_key, id)
  return stored and entries.decode(stored) or nil
end

function entries.store(job, id, entry)
  call('HSET', job.entries_key, id, cmsgpack.pack(entry))
end

-- A link that is only checked is queued and counted as an asset is: its page gets it whatever the job's limits.
function entries.is_asset(kind)
  return kind == 'asset' or kind == 'link'
end

function entries.origin(entry)
  return string.match(entry[entries.URL], '^%a+://[^/]+')
end
