-- Reads stored rules, fresh or not: the shared ones first, and then the job's own.
-- Input: items = { { job, origin } }. Output: results = for each, { { edition, rules } }.
-- Uses: isolation

local function add_if_stored(editions, name)
  local fresh_until, rules = unpack(call('HMGET', name, 'fresh_until', 'rules'))
  if fresh_until then
    table.insert(editions, { edition = tonumber(fresh_until), rules = rules })
  end
end

local results = {}
for n, item in ipairs(input.items) do
  results[n] = {}
  add_if_stored(results[n], key('robots', item.origin))
  isolation.try(item.job, 'cannot read robots.txt', add_if_stored, results[n], key('robots', item.origin, item.job))
end
return { results = results }
