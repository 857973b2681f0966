-- Gives the pages that each owner has used in one UTC day.
-- Input: days_ago. Output: day (counted from 1970), owners = { { owner, pages } }.
-- Uses: page_blocks

local day = page_blocks.today() - input.days_ago
local fields_and_values = call('HGETALL', key('usage', day))
local owners = {}
for n = 1, #fields_and_values, 2 do
  local owner = string.match(fields_and_values[n], '^used:(.*)')
  if owner then
    table.insert(owners, { owner = owner, pages = tonumber(fields_and_values[n + 1]) })
  end
end
return { day = day, owners = owners }
