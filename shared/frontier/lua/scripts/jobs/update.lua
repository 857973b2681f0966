-- The compare-and-set behind every change to a job. It also appends any chunks of new seeds.
-- Input: job, version, next_version, record, chunks = { { seeds, scope } }, host_chunks. Output: is_changed.
-- Uses: records

if records.number(input.job, 'version') ~= input.version then
  return { is_changed = false }
end
for _, chunk in ipairs(input.chunks) do
  call('RPUSH', key('scope', input.job), chunk.scope)
  call('HSET', key('job', input.job), 'seed_chunks', call('RPUSH', key('seeds', input.job), chunk.seeds))
end
records.add_hosts(input.job, input.host_chunks)
records.store(input.job, input.record, input.next_version)
return { is_changed = true }
