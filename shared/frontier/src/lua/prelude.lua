-- Starts every script. KEYS[1] is the prefix that all keys of one hash slot share, and ARGV[1] is the
-- input as MessagePack. The result is MessagePack too.

local prefix = KEYS[1]
local input = cmsgpack.unpack(ARGV[1])
local call = redis.call

local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Redis would write a number as a float, which is slower.
local function whole(number)
  return string.format('%d', number)
end

local function key(first, second, third)
  return third and prefix .. first .. ':' .. second .. ':' .. third or second and prefix .. first .. ':' .. second
    or prefix .. first
end
