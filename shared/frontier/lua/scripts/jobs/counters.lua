-- Reads this partition's share of jobs' counters.
-- Input: jobs, with_examples.
-- Output: next_due_ms,
-- shares = { { fields_and_values, entries, long_queues, refill_candidates, examples, missed, damage } }.
-- Uses: isolation, missed, timers

local function read_examples(job_id)
  local counters_and_lists = call('HGETALL', key('examples', job_id))
  local examples = {}
  for n = 1, #counters_and_lists, 2 do
    table.insert(examples, { counter = counters_and_lists[n], examples = cmsgpack.unpack(counters_and_lists[n + 1]) })
  end
  return examples
end

local function read_share(job_id, share)
  -- A small job is in few partitions.
  if call('HEXISTS', key('job', job_id), 'changes') == 1 then
    share.fields_and_values = call('HGETALL', key('job', job_id))
    share.entries = call('HLEN', key('entries', job_id))
    share.long_queues = call('ZCARD', key('long', job_id))
    share.refill_candidates = call('SCARD', key('hungry', job_id))
    if input.with_examples then
      share.examples = read_examples(job_id)
      share.missed = missed.examples(job_id)
    end
  end
end

local shares = {}
for n, job_id in ipairs(input.jobs) do
  shares[n] = {}
  local is_readable, damage = isolation.try(job_id, 'cannot read the counters', read_share, job_id, shares[n])
  if not is_readable then
    shares[n].damage = damage
  end
end
return { shares = shares, next_due_ms = timers.until_next({ 'due', 'later' }) }
