-- Says how domains are being treated.
-- Input: items = domains. Output: results = { { slowed_to_ms, due_in_ms, visits, block, block_ends_in_ms } }.
-- Uses: adaptive_delay, domains

local results = {}
for n, name in ipairs(input.items) do
  local domain = domains.peek(name)
  local block = call('GET', key('blocked', name))
  local block_ends_in_ms = call('PTTL', key('blocked', name))
  results[n] = {
    slowed_to_ms = adaptive_delay.current(domain),
    due_in_ms = math.max(domain.ready_at - now, 0),
    visits = domain.leases,
    block = block and cmsgpack.unpack(block) or nil,
    block_ends_in_ms = block_ends_in_ms > 0 and block_ends_in_ms or nil,
  }
end
return { results = results }
