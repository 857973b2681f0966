-- What a job has learned of rendering, for each shape of page. A shape's record has these fields:
--
--   pages      how many it has had
--   sampling   its samples that are being rendered
--   in_vain    its samples to which rendering has added nothing
--   failed     its samples that could not be rendered whole, and so show nothing
--   adds       rendering has added to one of them

local SAMPLES = 2
-- Further ones count as in vain, or a shape whose renders always lack something would be sampled for ever.
local MOST_FAILED_SAMPLES = 6
-- After the first samples this page is one, and then each that is four times as far on.
local FIRST_LATE_SAMPLE = 16
-- With this many shapes a site's new pages get the next coarser one, and with twice as many the coarsest.
local SHAPES_A_SITE = 32

function shapes.load(job_id, name)
  local stored = call('HGET', key('shapes', job_id), name)
  return stored and cmsgpack.unpack(stored) or { pages = 0, sampling = 0, in_vain = 0, failed = 0 }
end

function shapes.store(job_id, name, shape)
  call('HSET', key('shapes', job_id), name, cmsgpack.pack(shape))
end

-- `names` go from the finest to the coarsest, which stands for the whole site.
function shapes.choose(job_id, names)
  local all = key('shapes', job_id)
  local counter = 'count ' .. names[#names]
  local count = tonumber(call('HGET', all, counter)) or 0
  for n, name in ipairs(names) do
    if call('HEXISTS', all, name) == 1 then
      return name
    elseif count < n * SHAPES_A_SITE or n == #names then
      call('HINCRBY', all, counter, 1)
      return name
    end
  end
end

function shapes.learn(shape, lesson)
  shape.sampling = shape.sampling - 1
  if lesson == 'adds' then
    shape.adds = true
  elseif lesson == 'none' and shape.failed < MOST_FAILED_SAMPLES then
    shape.failed = shape.failed + 1
  else
    shape.in_vain = shape.in_vain + 1
  end
end

local function is_late_sample(number)
  local sample = FIRST_LATE_SAMPLE
  while sample < number do
    sample = sample * 4
  end
  return sample == number
end

-- Returns 'learned', 'sample', 'undecided' or 'needless', and counts the page in `shape`.
function shapes.decide(shape, is_new_page)
  shape.pages = shape.pages + (is_new_page and 1 or 0)
  if shape.adds then
    return 'learned'
  elseif shape.in_vain + shape.sampling < SAMPLES or (is_new_page and is_late_sample(shape.pages)) then
    shape.sampling = shape.sampling + 1
    return 'sample'
  end
  return shape.sampling > 0 and 'undecided' or 'needless'
end
