-- Tops the job's audits up to `wanted` in each band, from the fastest and the slowest pages that have none.
-- Input: job, wanted, sent = URLs that the renderer has been asked for.
-- Output: chosen = how many the job has in all, unsent = { { url, capture, band } }.
-- Uses: records

if not records.is_active(input.job) then
  return { chosen = 0, unsent = {} }
end

local audits = key('audits', input.job)
local counts = { fastest = 0, slowest = 0 }
local unsent = {}
local is_sent = {}
for _, url in ipairs(input.sent) do
  is_sent[url] = true
end

for _, stored in ipairs(call('HVALS', audits)) do
  local audit = cmsgpack.unpack(stored)
  counts[audit.band] = counts[audit.band] + 1
  if is_sent[audit.url] then
    audit.is_sent = true
    call('HSET', audits, audit.url, cmsgpack.pack(audit))
  elseif not audit.is_sent then
    table.insert(unsent, audit)
  end
end

local function choose(band, command)
  while true do
    local page = unpack(call(command, key('timed', input.job)))
    if not page then
      return
    end
    local url, capture = unpack(cmsgpack.unpack(page))
    local audit = { url = url, capture = capture, band = band }
    if call('HSETNX', audits, url, cmsgpack.pack(audit)) == 1 then
      table.insert(unsent, audit)
      return
    end
  end
end

-- The bands take turns, so that each gets its share of a few pages.
for number = 1, input.wanted do
  if number > counts.fastest then
    choose('fastest', 'ZPOPMIN')
  end
  if number > counts.slowest then
    choose('slowest', 'ZPOPMAX')
  end
end
return { chosen = call('HLEN', audits), unsent = unsent }
