-- Grants partitions blocks of pages, of their jobs' max_pages and of their owners' quotas for today.
-- Input: partitions, requests = { { job, partition, totals, wanted, owner, quota } }.
-- Output: results = { { epoch, granted } }.
-- Uses: isolation, page_blocks, records

local LARGEST_BLOCK = 1000
-- Blocks shrink towards a limit, so that partitions without work never hold more than this share of what is left.
local IDLE_SHARE = 0.25

local function pages_left(request)
  if records.number(request.job, 'uncounted_before') > 0 then
    return 0
  end
  local left = math.huge
  local max_pages = records.number(request.job, 'max_pages')
  if max_pages > 0 then
    left = max_pages - records.number(request.job, 'pages_used') - records.number(request.job, 'pages_reserved')
  end
  if request.quota then
    left = math.min(left, request.quota - page_blocks.taken_today(request.owner))
  end
  return math.max(left, 0)
end

local function grant(request)
  if not records.is_active(request.job) then
    return { epoch = 0, granted = 0 }
  end
  page_blocks.update(request.job, request.owner, request.partition, request.totals, 0)
  local left = pages_left(request)
  local block = math.floor(math.min(LARGEST_BLOCK, left * IDLE_SHARE / input.partitions))
  local pages = math.min(left, math.max(request.wanted, block))
  return {
    epoch = records.number(request.job, 'pages_epoch'),
    granted = page_blocks.update(request.job, request.owner, request.partition, request.totals, pages),
  }
end

local results = {}
for n, request in ipairs(input.requests) do
  local succeeded, result = isolation.try(request.job, 'cannot reserve pages', grant, request)
  results[n] = succeeded and result or { epoch = 0, granted = 0 }
end
return { results = results }
