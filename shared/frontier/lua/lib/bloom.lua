-- A job's growing, blocked Bloom filter over ids. An id is 20 characters of 6 bits each: the last four choose a 64-byte
-- block, and each of the first 16 one bit in one of the block's 16 words.
--
-- At 10 ids a block, a layer gives about one false positive in ten million. The layers' rates add up, so the small
-- ones, where memory costs nothing, take 5, and give fewer than one in a billion.
-- Uses: jobs

local BLOCK_BYTES = 64
local FIRST_BLOCKS = 256
local MOST_BLOCKS = 4194304
local SMALL_LAYERS = 4
local WORDS = '<' .. string.rep('i4', 16)
local BIT_VALUES = { [0] = 1, 2, 4, 8, 16, 32, 64, 128 }

local byte = string.byte
local band = bit.band
local bor = bit.bor
local lshift = bit.lshift
local rshift = bit.rshift

-- Fourfold up to 4 MiB, and then twofold. One block short, so that Redis's own header fits in the same allocation.
local function blocks_of_layer(number)
  local fourfold = math.min(number - 1, SMALL_LAYERS)
  return math.min(FIRST_BLOCKS * 4 ^ fourfold * 2 ^ (number - 1 - fourfold), MOST_BLOCKS) - 1
end

local function capacity_of(layer)
  return layer.blocks * (layer.blocks <= blocks_of_layer(SMALL_LAYERS) and 5 or 10)
end

local function open_layer(job, number)
  return { key = key('seen', job.id, number), blocks = blocks_of_layer(number), cache = {} }
end

local function load_filter(job)
  if not job.filter then
    local layers, room = unpack(call('HMGET', key('job', job.id), 'layers', 'layer_room'))
    if (layers and not tonumber(layers)) or (room and not tonumber(room)) then
      error("the size of the job's filter is damaged", 0)
    end
    job.filter = { layers = {}, room = tonumber(room) or 0 }
    for number = 1, tonumber(layers) or 0 do
      job.filter.layers[number] = open_layer(job, number)
    end
  end
  return job.filter
end

local function grow(job, filter)
  local number = #filter.layers + 1
  local layer = open_layer(job, number)
  call('SETRANGE', layer.key, layer.blocks * BLOCK_BYTES - 1, '\0')
  filter.layers[number] = layer
  filter.room = capacity_of(layer)
  jobs.count(job, 'layers', 1)
  jobs.count(job, 'layer_room', filter.room)
end

local function block_hash(id)
  local a, b, c, d = byte(id, 17, 20)
  return (((a % 64) * 64 + b % 64) * 64 + c % 64) * 64 + d % 64
end

-- Returns the block and its offset. A script reads each block once.
local function read_block(layer, hash)
  local offset = hash % layer.blocks * BLOCK_BYTES
  local block = layer.cache[offset]
  if not block then
    block = call('GETRANGE', layer.key, whole(offset), whole(offset + BLOCK_BYTES - 1))
    if #block < BLOCK_BYTES then
      error("a layer of the job's filter is missing or damaged", 0)
    end
    layer.cache[offset] = block
  end
  return block, offset
end

-- Byte by byte, since the first or second word mostly says no.
local function has_bits(block, id)
  for word = 1, 16 do
    local position = byte(id, word) % 32
    if band(byte(block, 4 * word - 3 + rshift(position, 3)), BIT_VALUES[position % 8]) == 0 then
      return false
    end
  end
  return true
end

function bloom.has(job, id)
  local hash = block_hash(id)
  for _, layer in ipairs(load_filter(job).layers) do
    if has_bits(read_block(layer, hash), id) then
      return true
    end
  end
  return false
end

function bloom.add(job, id)
  local filter = load_filter(job)
  if filter.room == 0 then
    grow(job, filter)
  end
  local layer = filter.layers[#filter.layers]
  local block, offset = read_block(layer, block_hash(id))
  local words = { struct.unpack(WORDS, block) }
  local positions = { byte(id, 1, 16) }
  for word = 1, 16 do
    words[word] = bor(words[word], lshift(1, positions[word] % 32))
  end
  layer.cache[offset] = struct.pack(WORDS, unpack(words, 1, 16))
  call('SETRANGE', layer.key, whole(offset), layer.cache[offset])
  filter.room = filter.room - 1
  jobs.count(job, 'layer_room', -1)
end

function bloom.stats(job)
  local filter = load_filter(job)
  local stats = { capacity = 0, bytes = 0 }
  for _, layer in ipairs(filter.layers) do
    stats.capacity = stats.capacity + capacity_of(layer)
    stats.bytes = stats.bytes + layer.blocks * BLOCK_BYTES
  end
  stats.entries = stats.capacity - filter.room
  return stats
end
