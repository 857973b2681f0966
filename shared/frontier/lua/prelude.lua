-- Starts every script. KEYS[1] is the prefix that all keys of one hash slot share, and ARGV[1] is the input as
-- MessagePack. The reply is MessagePack too.

local prefix = KEYS[1]
local input = cmsgpack.unpack(ARGV[1])
local call = redis.call

local seconds, microseconds = unpack(call('TIME'))
-- In milliseconds, as every time and duration is.
local now = seconds * 1000 + math.floor(microseconds / 1000)

-- Redis would write a number as a float, which is slower.
local function whole(number)
  return string.format('%d', number)
end

local function key(kind, first, second)
  if second then
    return prefix .. kind .. ':' .. first .. ':' .. second
  elseif first then
    return prefix .. kind .. ':' .. first
  end
  return prefix .. kind
end

-- At `maxmemory`, Redis lets a script finish once it has written anything, and it never refuses a deletion.
-- `src/script/call.rs` says which scripts are given this argument.
if ARGV[2] then
  call('DEL', key('probe'))
end

-- The lowest score of a sorted set, or nil if it is empty.
local function lowest_score(name)
  local _, score = unpack(call('ZRANGE', name, 0, 0, 'WITHSCORES'))
  return tonumber(score)
end

-- A library that keeps changes in memory adds a function here, which writes them back when the script has returned.
local savers = {}
-- The errors that `isolation.try` has caught.
local caught_errors

local function reply(output)
  for _, save in ipairs(savers) do
    save()
  end
  return cmsgpack.pack({ output = output or {}, errors = caught_errors })
end
