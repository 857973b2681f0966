-- Reads the schedules that are due, a page of them in the order of their ids, or the one with an id.
-- Input: which, and `id`, or `after` and `most`. Output: records.
-- Uses: timers

local MOST_DUE = 100

local function page_of_ids()
  local ids = call('HKEYS', key('schedules'))
  table.sort(ids)
  local page = {}
  for _, id in ipairs(ids) do
    if id > input.after and #page < input.most then
      table.insert(page, id)
    end
  end
  return page
end

local function find_ids()
  if input.which == 'due' then
    return timers.due('schedules-due', MOST_DUE)
  elseif input.which == 'page' then
    return page_of_ids()
  end
  return { input.id }
end

local found = {}
for _, id in ipairs(find_ids()) do
  local record = call('HGET', key('schedules'), id)
  if record then
    table.insert(found, record)
  end
end
return { records = found }
