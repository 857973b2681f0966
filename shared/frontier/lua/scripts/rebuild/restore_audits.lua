-- Leaves the job with the audits that the archive has. The others are chosen again.
-- Input: job, audits = { { url, capture, band } }.

local audits = key('audits', input.job)
call('UNLINK', audits, key('timed', input.job))
for _, audit in ipairs(input.audits) do
  audit.is_sent = true
  call('HSET', audits, audit.url, cmsgpack.pack(audit))
end
