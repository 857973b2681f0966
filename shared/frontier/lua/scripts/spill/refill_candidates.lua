-- Names the next spill block of some domains that want one back.
-- Input: job. Output: blocks = { { domain, location } }.

local DOMAINS_A_CALL = 16

local blocks = {}
for _, name in ipairs(call('SRANDMEMBER', key('hungry', input.job), DOMAINS_A_CALL)) do
  local location = unpack(call('ZRANGE', key('blocks', input.job, name), 0, 0))
  if location then
    table.insert(blocks, { domain = name, location = location })
  else
    call('SREM', key('hungry', input.job), name)
  end
end
return { blocks = blocks }
