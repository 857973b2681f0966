-- Remembers dropped links that the job does not have.
-- Input: job, links = { { id, rule, example } }.
-- Uses: bloom, isolation, jobs, missed

local function note_missed()
  local job = jobs.load(input.job)
  if job.mode == 'ended' then
    return
  end
  for _, link in ipairs(input.links) do
    if not bloom.has(job, link.id) then
      missed.add(job.id, link.rule, link.id, link.example)
      jobs.count(job, 'missed', 1)
    end
  end
end

isolation.try(input.job, 'cannot note dropped links', note_missed)
