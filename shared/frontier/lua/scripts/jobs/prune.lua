-- Frees a part of what a job has in this partition. An ended job keeps its counters. One that is being rebuilt loses
-- them, and keeps what the archive cannot give back.
-- Input: job, is_for_rebuild. Output: is_done.
-- Uses: domains, isolation, jobs, large_robots, missed, turns

local AT_ONCE = 500
local JOB_KEYS = {
  'entries', 'asleep', 'charged', 'lost', 'robots-seen', 'shut', 'long', 'sealed', 'hungry',
  'due', 'stalled', 'examples', 'spilled-assets', 'browser-tasks', 'backlogged', 'shapes',
}
local id = input.job

local function leave_domain(name)
  call('UNLINK', key('queue', id, name), key('blocks', id, name))
  domains.count_awaiting_robots(name, id, -math.huge)
  local line = domains.load(name).jobs
  for n = #line, 1, -1 do
    if line[n] == id then
      table.remove(line, n)
    end
  end
  turns.wake(name)
end

isolation.discard_unless('set', key('domains', id))
isolation.discard_unless('hash', key('awaited', id))
isolation.discard_unless('hash', key('robots-stored', id))
isolation.discard_unless('hash', key('job', id))

-- This caller was frozen, and another scheduler has finished the rebuild.
if input.is_for_rebuild and jobs.RUNS[call('HGET', key('job', id), 'mode')] then
  return { is_done = true }
end

for _, name in ipairs(call('SPOP', key('domains', id), AT_ONCE)) do
  leave_domain(name)
end
for _, origin in ipairs(call('HRANDFIELD', key('awaited', id), AT_ONCE)) do
  call('UNLINK', key('parked', id, origin))
  call('HDEL', key('awaited', id), origin)
end
large_robots.forget(id, AT_ONCE)
if call('EXISTS', key('domains', id), key('awaited', id), key('robots-stored', id)) > 0 then
  return { is_done = false }
end

for layer = 1, tonumber(call('HGET', key('job', id), 'layers')) or 0 do
  call('UNLINK', key('seen', id, layer))
end
local names = {}
for n, kind in ipairs(JOB_KEYS) do
  names[n] = key(kind, id)
end
call('UNLINK', unpack(names))
if input.is_for_rebuild then
  call('UNLINK', key('job', id))
else
  call('UNLINK', key('dropped', id), key('cookies', id))
  call('HDEL', key('job', id), 'pages_epoch', 'pages_granted', 'pages_free', 'pages_closed', 'pages_used')
end
missed.forget(id)
call('ZREM', key('due'), id)
call('ZREM', key('changed'), id)
return { is_done = true }
