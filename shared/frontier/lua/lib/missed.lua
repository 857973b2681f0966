-- Links that a rule has dropped on one page, and that no other page has brought into the job since.

-- The variants of `MissedBy`.
local RULES = { 'nofollow', 'max_depth', 'trap' }
local MOST_LINKS = 1000
-- It stands for the links that there was no room for. No admission removes it.
local OVERFLOW = '*'

function missed.add(job_id, rule, id, example)
  local name = key('missed', job_id, rule)
  call('HSETNX', name, call('HLEN', name) < MOST_LINKS and id or OVERFLOW, example)
end

function missed.remove(job_id, ids)
  for _, rule in ipairs(RULES) do
    call('HDEL', key('missed', job_id, rule), unpack(ids))
  end
end

-- Returns { { rule, example } }, with one link for each rule that has any.
function missed.examples(job_id)
  local found = {}
  for _, rule in ipairs(RULES) do
    local _, example = unpack(call('HRANDFIELD', key('missed', job_id, rule), 1, 'WITHVALUES'))
    if example then
      table.insert(found, { rule = rule, example = example })
    end
  end
  return found
end

function missed.forget(job_id)
  for _, rule in ipairs(RULES) do
    call('UNLINK', key('missed', job_id, rule))
  end
end
