-- Lists each robots.txt that is stored for a domain's origins. `job` is set where only that job must assume it.
-- Input: domain, jobs, with_rules. Output: known = { { origin, job, rules, delay, fresh_for_ms } }.
-- Uses: isolation, origins

local known = {}

local function add_if_stored(origin, job_id)
  local name = key('robots', origin, job_id)
  local fresh_until, delay = unpack(call('HMGET', name, 'fresh_until', 'delay'))
  if fresh_until then
    table.insert(known, {
      origin = origin,
      job = job_id,
      rules = input.with_rules and call('HGET', name, 'rules') or '',
      delay = tonumber(delay),
      fresh_for_ms = math.max(tonumber(fresh_until) - now, 0),
    })
  end
end

for _, origin in ipairs(origins.list(input.domain)) do
  add_if_stored(origin, nil)
  for _, job_id in ipairs(input.jobs) do
    isolation.try(job_id, 'cannot read robots.txt', add_if_stored, origin, job_id)
  end
end
return { known = known }
