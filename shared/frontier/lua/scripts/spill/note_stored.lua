-- Frees sealed blocks that are in the archive, and keeps where they lie. Only the first to store one counts.
-- Input: job, blocks = { { number, domain, best_rank, location, assets } }.
-- Uses: isolation, jobs, refill_check

local job = jobs.load(input.job)

local function note_stored(block)
  if call('HEXISTS', key('sealed', job.id), block.number) == 1 then
    call('SADD', key('domains', job.id), block.domain)
    if block.assets > 0 then
      call('HSET', key('spilled-assets', job.id), block.location, block.assets)
    end
    call('ZADD', key('blocks', job.id, block.domain), block.best_rank, block.location)
    call('HDEL', key('sealed', job.id), block.number)
    jobs.count(job, 'sealed', -1)
    refill_check.run(job.id, block.domain)
  end
end

for _, block in ipairs(input.blocks) do
  isolation.try(job.id, 'cannot note a spill block', note_stored, block)
end
