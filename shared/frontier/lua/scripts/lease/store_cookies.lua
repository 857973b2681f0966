-- Changes a jar before its visit has ended.
-- Input: job, domain, changes.
-- Uses: cookies, isolation, jobs

isolation.try(input.job, 'cannot store cookies', function()
  if jobs.load(input.job).mode ~= 'ended' then
    cookies.apply(input.job, input.domain, input.changes)
  end
end)
