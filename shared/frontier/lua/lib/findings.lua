-- Counting what a job has met, with a few examples of each kind. `src/jobs/findings.rs` names the counters.
-- Uses: jobs

local MOST_EXAMPLES = 3

-- `counts` maps a counter's name to what is added to it.
function findings.count(job, counts)
  for counter, by in pairs(counts) do
    jobs.count(job, counter, by)
  end
end

local function has_url(examples, url)
  for _, example in ipairs(examples) do
    if example.url == url then
      return true
    end
  end
  return false
end

-- `by_counter` maps a counter's name to { { url, text } }. Only the first few of a job are kept.
function findings.keep_examples(job, by_counter)
  for counter, examples in pairs(by_counter) do
    local stored = call('HGET', key('examples', job.id), counter)
    local kept = stored and cmsgpack.unpack(stored) or {}
    local before = #kept
    for _, example in ipairs(examples) do
      if #kept < MOST_EXAMPLES and not has_url(kept, example.url) then
        kept[#kept + 1] = example
      end
    end
    if #kept > before then
      call('HSET', key('examples', job.id), counter, cmsgpack.pack(kept))
    end
  end
end
