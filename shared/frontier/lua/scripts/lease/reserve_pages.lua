-- Reserves pages for leases, of their jobs' max_pages and of their owners' quotas for today.
-- Input: requests = { { job, lease, wanted, owner, quota } }. Output: grants = the pages that each may request.
-- Uses: isolation, records, reservations

local KEEP_USAGE_SECONDS = 35 * 86400
local day = reservations.today()
local usage = key('usage', day)

local function reserve(request)
  local earlier = reservations.load(request.job, request.lease)
  if earlier then
    return earlier.pages
  end
  local grant = request.wanted
  local max_pages = records.number(request.job, 'max_pages')
  if max_pages > 0 then
    local taken = records.number(request.job, 'pages_used') + records.number(request.job, 'pages_reserved')
    grant = math.min(grant, max_pages - taken)
  end
  if request.quota then
    local used, reserved = unpack(call('HMGET', usage, 'used:' .. request.owner, 'reserved:' .. request.owner))
    grant = math.min(grant, request.quota - (tonumber(used) or 0) - (tonumber(reserved) or 0))
  end
  if grant <= 0 or not records.is_active(request.job) then
    return 0
  end
  call('HINCRBY', key('job', request.job), 'pages_reserved', grant)
  reservations.store(request.job, request.lease, { pages = grant, day = day, owner = request.owner })
  call('HINCRBY', usage, 'reserved:' .. request.owner, grant)
  return grant
end

local grants = {}
for n, request in ipairs(input.requests) do
  local succeeded, grant = isolation.try(request.job, 'cannot reserve pages', reserve, request)
  grants[n] = succeeded and grant or 0
end
call('EXPIRE', usage, KEEP_USAGE_SECONDS)
return { grants = grants }
